// Package ollama implements llm.Model for Ollama's native API. Ollama's OpenAI-compatible API cannot set the context
// size, and truncates the start of a prompt that exceeds the default of 4k tokens.
package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// New queries Ollama for the capabilities of opts.Model and returns the model. The context size grows with the
// conversation, up to the model's limit or opts.Context; a longer conversation fails with llm.ErrContextOverflow.
func New(ctx context.Context, opts llm.Options) llm.Model {
	opts.Provider = cmp.Or(opts.Provider, "ollama")
	opts.BaseURL = NormalizeBaseURL(opts.BaseURL)
	// The first chat request reports any error that makes this request fail.
	details, _ := client.FetchJSON[struct {
		Capabilities []string
		Thinking     struct{ Values []any }
		ModelInfo    map[string]int `json:"model_info"`
	}](ctx, opts, "api/show", client.Bearer(opts.APIKey), object{"model": opts.Model})
	for key, length := range details.ModelInfo {
		if strings.HasSuffix(key, ".context_length") && strings.Count(key, ".") == 1 {
			opts.Context = min(length, cmp.Or(opts.Context, length))
		}
	}
	if details.Capabilities != nil && !slices.Contains(details.Capabilities, "vision") {
		opts.TextOnly = true
	}
	format := &chatFormat{opts: opts, thinkingLevels: formatThinkingLevels(details.Thinking.Values)}
	return client.New(opts, client.API{Format: format, Rules: normalize.OpenAI(), HasInlineTags: true})
}

// NormalizeBaseURL removes a trailing /api or /v1 from baseURL, and defaults to the local Ollama.
func NormalizeBaseURL(baseURL string) string {
	baseURL = strings.TrimRight(cmp.Or(baseURL, "http://127.0.0.1:11434"), "/")
	return strings.TrimSuffix(strings.TrimSuffix(baseURL, "/v1"), "/api")
}

type chatFormat struct {
	opts            llm.Options
	thinkingLevels  string
	rejectsMaxLevel atomic.Bool
	// contextSize never decreases, because Ollama reloads the model on each change.
	contextSize atomic.Int64
}

type object = map[string]any

type message struct {
	Role     llm.Role `json:"role"`
	Content  string   `json:"content"`
	Thinking string   `json:"thinking,omitempty"`
	Images   [][]byte `json:"images,omitempty"`
	Calls    []call   `json:"tool_calls,omitempty"`
	ToolName string   `json:"tool_name,omitempty"`
	CallID   string   `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (c *chatFormat) Send(ctx context.Context, req *normalize.Request) (*http.Response, error) {
	contextSize, err := c.computeContextSize(req)
	if err != nil {
		return nil, err
	}
	options := object{"num_ctx": contextSize}
	if req.Temperature != nil {
		options["temperature"] = req.Temperature
	}
	if req.MaxOutputTokens > 0 {
		options["num_predict"] = req.MaxOutputTokens
	}
	body := object{
		"model": c.opts.Model, "messages": encodeMessages(req), "stream": true, "options": options,
		"truncate": false, "shift": false,
	}
	if len(req.Tools) > 0 {
		body["tools"] = client.EncodeFunctionTools(req.Tools)
	}
	if req.ResponseSchema != nil {
		body["format"] = req.ResponseSchema
	}
	if c.opts.Thinking != "" {
		body["think"] = c.encodeThinking()
	}
	return client.Do(ctx, c.opts, "api/chat", client.Bearer(c.opts.APIKey), body)
}

const (
	minContextSize       = 16 << 10
	reservedOutputTokens = 4 << 10
	imageBytes           = 4 << 10 // the length of a text with as many tokens as an image
)

// computeContextSize returns num_ctx for req, assuming 2 bytes per token. It rejects a request that exceeds the limit
// even at 4 bytes per token, because older servers ignore "truncate": false.
func (c *chatFormat) computeContextSize(req *normalize.Request) (int64, error) {
	byteCount := len(req.System)
	for _, tool := range req.Tools {
		byteCount += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, m := range req.Messages {
		byteCount += len(m.Text) + len(m.Images)*imageBytes
		for _, call := range m.Calls {
			byteCount += len(call.Name) + len(call.Arguments)
		}
	}
	contextSize := max(c.contextSize.Load(), minContextSize)
	for contextSize < int64(byteCount/2+reservedOutputTokens) {
		contextSize *= 2
	}
	if limit := c.opts.Context; limit > 0 {
		if byteCount/4 > limit {
			reason := fmt.Sprintf("about %d tokens exceed the context window of %d", byteCount/4, limit)
			return 0, client.NewOverflowError(reason)
		}
		contextSize = min(contextSize, int64(limit))
	}
	c.contextSize.Store(contextSize)
	return contextSize, nil
}

func encodeMessages(req *normalize.Request) []message {
	var out []message
	if req.System != "" {
		out = append(out, message{Role: "system", Content: req.System})
	}
	for _, m := range client.MoveResultImages(req.Messages) {
		encoded := message{
			Role: m.Role, Content: client.FormatResult(m), Thinking: m.Reasoning, ToolName: m.Name, CallID: m.CallID,
		}
		for _, image := range m.Images {
			encoded.Images = append(encoded.Images, image.Data)
		}
		for _, c := range m.Calls {
			encoded.Calls = append(encoded.Calls, call{c.ID, function{c.Name, json.RawMessage(c.Arguments)}})
		}
		out = append(out, encoded)
	}
	return out
}
