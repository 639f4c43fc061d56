package openai

import (
	"cmp"

	"github.com/patchbay-mcp/patchbay/internal/model/capability"
	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// selectRules returns the limits on names and schemas for a model on Chat Completions.
func selectRules(provider string, model capability.Model) normalize.Rules {
	rules := normalize.OpenAI()
	switch {
	case provider == "kimi" || model.Family == "kimi":
		return normalize.Kimi()
	case model.Family == "claude":
		return normalize.Anthropic()
	case model.Family == "gemini":
		rules.LetterFirst = true
	}
	return rules
}

// setServiceOptions adds the parameters that a service needs for prompt caching and for streaming tool calls.
func (f *chatFormat) setServiceOptions(body object, hasTools bool) {
	if f.opts.Provider == "openrouter" && f.model.Has(capability.ExplicitCaching) {
		body["cache_control"] = object{"type": "ephemeral"}
	}
	if f.opts.Provider == "glm" && hasTools && (f.model.Has(capability.ToolStreaming) || f.model.Family == "") {
		body["tool_stream"] = true
	}
}

// setThinking adds f.opts.Thinking to body, in the parameter of the service and at a level that the model accepts.
func (f *chatFormat) setThinking(body object) {
	level := f.model.ClampThinking(f.opts.Thinking)
	provider, family := f.opts.Provider, f.model.Family
	isEnabled := f.opts.Thinking != llm.ThinkingOff
	switch {
	case provider == "qwen":
		body["enable_thinking"] = isEnabled
	case provider == "vllm" || provider == "local":
		body["chat_template_kwargs"] = object{"enable_thinking": isEnabled}
	case provider == "openrouter":
		body["reasoning"] = object{"effort": getEffort(level)}
	case (provider == "kimi" || family == "kimi") && level.Effort() != "": // Kimi rejects both parameters together
		body["reasoning_effort"] = level.Effort()
	case provider == "kimi" || provider == "deepseek" || provider == "glm" || family == "kimi" || family == "deepseek":
		if level == llm.ThinkingOff {
			body["thinking"] = object{"type": "disabled"}
		} else if f.model.CanDisableThinking() {
			body["thinking"] = object{"type": "enabled"}
		}
		if level.Effort() != "" {
			body["reasoning_effort"] = level.Effort()
		}
	case family == "gpt" && level == "max": // only the Responses API accepts max
		body["reasoning_effort"] = "xhigh"
	default:
		body["reasoning_effort"] = getEffort(level)
	}
}

func getEffort(level llm.Thinking) string {
	if level == llm.ThinkingOff {
		return "none"
	}
	return cmp.Or(level.Effort(), "medium")
}
