// Package anthropic implements llm.Model for Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/model/capability"
	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// APIVersion is the value of the anthropic-version header.
const APIVersion = "2023-06-01"

// blockBindingBeta is the anthropic-beta value that enables thinking.block_binding.
const blockBindingBeta = "thinking-binding-controls-2026-08-01"

// defaultOutputTokens is the value of max_tokens for an unknown model.
const defaultOutputTokens = 32_000

// New returns a Claude model. It enables prompt caching and sends thinking blocks back unchanged.
func New(opts llm.Options) llm.Model {
	opts.Provider = cmp.Or(opts.Provider, "anthropic")
	opts.BaseURL = NormalizeBaseURL(opts.BaseURL)
	format := &messagesFormat{opts: opts, model: capability.Lookup(opts.Model)}
	format.dropsStaleThinking.Store(format.model.Has(capability.BoundThinking))
	return client.New(opts, client.API{Format: format, Rules: normalize.Anthropic()})
}

// NormalizeBaseURL removes a trailing /v1 from baseURL, and returns Anthropic's URL if baseURL is empty.
func NormalizeBaseURL(baseURL string) string {
	return strings.TrimSuffix(strings.TrimRight(cmp.Or(baseURL, "https://api.anthropic.com"), "/"), "/v1")
}

type messagesFormat struct {
	opts  llm.Options
	model capability.Model
	// dropsStaleThinking asks the service to drop thinking blocks that a changed tool list or a shortened history has
	// invalidated, instead of rejecting the request.
	dropsStaleThinking  atomic.Bool
	rejectsBlockBinding atomic.Bool
}

type object = map[string]any

type toolDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

func (f *messagesFormat) Send(ctx context.Context, req *normalize.Request) (*http.Response, error) {
	// The top-level cache breakpoint moves with the last message. The system prompt's stays valid after a summary.
	cache := object{"type": "ephemeral"}
	body := object{
		"model": f.opts.Model, "messages": encodeMessages(req.Messages), "stream": true, "cache_control": cache,
	}
	if strings.TrimSpace(req.System) != "" {
		body["system"] = []object{{"type": "text", "text": req.System, "cache_control": cache}}
	}
	if len(req.Tools) > 0 {
		tools := make([]toolDefinition, len(req.Tools))
		for i, tool := range req.Tools {
			tools[i] = toolDefinition{tool.Name, tool.Description, tool.Schema}
		}
		body["tools"] = tools
	}
	if req.Temperature != nil {
		body["temperature"] = req.Temperature
	}
	header := client.Bearer(f.opts.APIKey)
	header.Set("Anthropic-Version", APIVersion)
	outputConfig := object{}
	thinkingBudget := f.setThinking(body, outputConfig, header)
	body["max_tokens"] = cmp.Or(f.model.DefaultOutputTokens, defaultOutputTokens)
	if req.MaxOutputTokens > 0 { // max_tokens must exceed the thinking budget
		body["max_tokens"] = req.MaxOutputTokens + thinkingBudget
	}
	if req.ResponseSchema != nil {
		outputConfig["format"] = object{"type": "json_schema", "schema": req.ResponseSchema}
	}
	if len(outputConfig) > 0 {
		body["output_config"] = outputConfig
	}
	return client.Do(ctx, f.opts, "v1/messages", header, body)
}

// setThinking adds the thinking settings to body, outputConfig and header. It returns budget_tokens, or 0 if unset.
func (f *messagesFormat) setThinking(body, outputConfig object, header http.Header) (budget int) {
	level := f.model.ClampThinking(f.opts.Thinking)
	usesBlockBinding := f.dropsStaleThinking.Load() && !f.rejectsBlockBinding.Load()
	usesBudget := f.model.Has(capability.ThinkingBudget) || f.model.Family != "claude"
	switch {
	case level == llm.ThinkingOff && f.model.Has(capability.BetweenToolsThinking):
		body["thinking"] = object{"type": "between_tools"}
	case level == llm.ThinkingOff:
		body["thinking"] = object{"type": "disabled"}
	case level != "" && usesBudget && !usesBlockBinding:
		budget = capability.GetThinkingBudget(level)
		body["thinking"] = object{"type": "enabled", "budget_tokens": budget}
	case level != "" || usesBlockBinding:
		thinking := object{"type": "adaptive"}
		body["thinking"] = thinking
		if level.Effort() != "" {
			outputConfig["effort"] = strings.Replace(level.Effort(), "minimal", "low", 1)
		}
		if level != "" && f.opts.Thinking != llm.ThinkingOff && f.model.Has(capability.HiddenThinking) {
			thinking["display"] = "summarized"
		}
		if usesBlockBinding {
			thinking["block_binding"] = object{"prefix_mismatch_behavior": "drop_block"}
			header.Set("Anthropic-Beta", blockBindingBeta)
		}
	}
	return budget
}

func (f *messagesFormat) Adapt(rejection *client.Error) bool {
	switch {
	case rejection.ContainsAny("bound to a different conversation"):
		return !f.dropsStaleThinking.Swap(true)
	case f.dropsStaleThinking.Load() && rejection.ContainsAny("block_binding", "adaptive", "anthropic-beta"):
		return !f.rejectsBlockBinding.Swap(true)
	}
	return false
}
