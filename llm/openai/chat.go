// Package openai implements llm.Model for two APIs: Responses, which OpenAI's models require, and Chat Completions,
// which DeepSeek and most other services provide.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/model/capability"
	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	defaultBaseURL = "https://api.openai.com/v1"
	// responseSchemaName is the name that both APIs require for a response schema.
	responseSchemaName = "response"
)

// NewChat returns a model that uses the Chat Completions API at opts.BaseURL.
//
// Service-specific rules apply if opts.Provider is deepseek, qwen, kimi, glm, openrouter, vllm or local. Model-specific
// rules apply if opts.Model names a known family, such as deepseek, kimi or claude.
func NewChat(opts llm.Options) llm.Model {
	opts.Provider, opts.BaseURL = cmp.Or(opts.Provider, "compat"), cmp.Or(opts.BaseURL, defaultBaseURL)
	f := &chatFormat{opts: opts, model: capability.Lookup(opts.Model)}
	isUnknownDeepSeek := opts.Provider == "deepseek" && f.model.Family == ""
	f.requiresReasoning.Store(f.model.Has(capability.RequiredReasoning) || isUnknownDeepSeek || opts.Provider == "kimi")
	opts.TextOnly = opts.TextOnly || f.model.Has(capability.TextOnly) || isUnknownDeepSeek
	rules := selectRules(opts.Provider, f.model)
	return client.New(opts, client.API{Format: f, Rules: rules, MaxTools: 128, HasInlineTags: true})
}

type chatFormat struct {
	opts  llm.Options
	model capability.Model

	// Adapt sets these flags after the service rejects a request.
	requiresReasoning         atomic.Bool
	rejectsReasoning          atomic.Bool
	rejectsStreamOptions      atomic.Bool
	rejectsReasoningWithTools atomic.Bool
	usesMaxCompletionTokens   atomic.Bool
}

type chatMessage struct {
	Role    llm.Role `json:"role"`
	Content any      `json:"content"`
	// Reasoning is a pointer because DeepSeek accepts an empty string but rejects a turn without the field.
	Reasoning *string         `json:"reasoning_content,omitempty"`
	Details   json.RawMessage `json:"reasoning_details,omitempty"`
	Calls     []chatCall      `json:"tool_calls,omitempty"`
	CallID    string          `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type object = map[string]any

func (f *chatFormat) Send(ctx context.Context, req *normalize.Request) (*http.Response, error) {
	body := object{"model": f.opts.Model, "messages": f.encodeMessages(req), "stream": true}
	if !f.rejectsStreamOptions.Load() {
		body["stream_options"] = object{"include_usage": true}
	}
	if len(req.Tools) > 0 {
		body["tools"] = client.EncodeFunctionTools(req.Tools)
	}
	if req.Temperature != nil {
		body["temperature"] = req.Temperature
	}
	if req.ResponseSchema != nil {
		schema := object{"name": responseSchemaName, "schema": req.ResponseSchema}
		body["response_format"] = object{"type": "json_schema", "json_schema": schema}
	}
	switch {
	case req.MaxOutputTokens == 0:
	case f.usesMaxCompletionTokens.Load():
		body["max_completion_tokens"] = req.MaxOutputTokens
	default:
		body["max_tokens"] = req.MaxOutputTokens
	}
	f.setServiceOptions(body, len(req.Tools) > 0)
	if f.opts.Thinking != "" {
		f.setThinking(body)
	} else if len(req.Tools) > 0 && f.rejectsReasoningWithTools.Load() {
		body["reasoning_effort"] = getEffort(llm.ThinkingOff)
	}
	return client.Do(ctx, f.opts, "chat/completions", client.Bearer(f.opts.APIKey), body)
}

func (f *chatFormat) encodeMessages(req *normalize.Request) []chatMessage {
	modelName := client.Name(f.opts)
	// A model that has sent reasoning_content requires it in every turn. Other models may reject the field.
	hasReasoned := slices.ContainsFunc(req.Messages, func(m llm.Message) bool {
		return m.Model == modelName && m.Reasoning != ""
	})
	withReasoning := !f.rejectsReasoning.Load() && (f.requiresReasoning.Load() || hasReasoned)

	out := make([]chatMessage, 0, len(req.Messages)+1)
	if req.System != "" {
		out = append(out, chatMessage{Role: "system", Content: req.System})
	}
	history := client.MoveResultImages(req.Messages)
	for i := range history {
		m := &history[i]
		encoded := chatMessage{Role: m.Role, Content: &m.Text}
		switch {
		case m.Role == llm.RoleTool:
			encoded.Content, encoded.CallID = client.FormatResult(*m), m.CallID
		case m.Role == llm.RoleAssistant:
			encoded.addParts(client.SplitParts(*m))
			if withReasoning && encoded.Details == nil {
				encoded.Reasoning = &m.Reasoning
			}
		case len(m.Images) > 0:
			var parts []object
			if m.Text != "" {
				parts = append(parts, object{"type": "text", "text": m.Text})
			}
			for _, image := range m.Images {
				imageURL := object{"url": client.EncodeDataURL(image)}
				parts = append(parts, object{"type": "image_url", "image_url": imageURL})
			}
			encoded.Content = parts
		}
		out = append(out, encoded)
	}
	return out
}

func (m *chatMessage) addParts(parts []client.Part) {
	for _, part := range parts {
		switch {
		case part.Opaque != nil:
			m.Details = part.Opaque
		case part.Call != nil:
			call := chatCall{ID: part.Call.ID, Type: "function", Extra: part.Extra}
			call.Function.Name, call.Function.Arguments = part.Call.Name, part.Call.Arguments
			m.Calls = append(m.Calls, call)
		}
	}
}

func (f *chatFormat) Adapt(rejection *client.Error) bool {
	switch {
	case rejection.ContainsAny("use 'max_completion_tokens'"):
		return !f.usesMaxCompletionTokens.Swap(true)
	case rejection.ContainsAny("stream_options"):
		return !f.rejectsStreamOptions.Swap(true)
	case rejection.ContainsAny("function tools with reasoning_effort"): // OpenAI's models reason by default
		return f.opts.Thinking == "" && !f.rejectsReasoningWithTools.Swap(true)
	case !rejection.ContainsAny("reasoning_content"):
		return false
	case rejection.ContainsAny("passed back", "missing"):
		return !f.requiresReasoning.Swap(true)
	}
	return !f.rejectsReasoning.Swap(true)
}
