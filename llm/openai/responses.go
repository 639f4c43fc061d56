package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/model/capability"
	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// New returns a model that uses the Responses API with store:false, so each request contains the entire conversation
// and its encrypted reasoning.
func New(opts llm.Options) llm.Model {
	opts.Provider, opts.BaseURL = cmp.Or(opts.Provider, "openai"), cmp.Or(opts.BaseURL, defaultBaseURL)
	opts.Thinking = capability.Lookup(opts.Model).ClampThinking(opts.Thinking)
	return client.New(opts, client.API{Format: &responsesFormat{opts: opts}, Rules: normalize.OpenAI(), MaxTools: 128})
}

type responsesFormat struct {
	opts                    llm.Options
	rejectsEncryptedContent atomic.Bool
}

type responsesTool struct {
	Type string `json:"type"`
	client.Function
	// Strict is always false. If it is omitted, the service may treat optional parameters as required.
	Strict bool `json:"strict"`
}

type inputItem struct {
	Type      string          `json:"type"`
	Role      llm.Role        `json:"role,omitempty"`
	Content   any             `json:"content,omitempty"`
	Phase     json.RawMessage `json:"phase,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Output    any             `json:"output,omitempty"`
}

func (f *responsesFormat) Send(ctx context.Context, req *normalize.Request) (*http.Response, error) {
	body := object{"model": f.opts.Model, "input": encodeInput(req.Messages), "stream": true, "store": false}
	if !f.rejectsEncryptedContent.Load() {
		body["include"] = []string{"reasoning.encrypted_content"}
	}
	if req.System != "" {
		body["instructions"] = req.System
	}
	if len(req.Tools) > 0 {
		tools := make([]responsesTool, len(req.Tools))
		for i, tool := range req.Tools {
			tools[i] = responsesTool{
				Type: "function", Name: tool.Name, Description: tool.Description, Parameters: tool.Schema,
			}
		}
		body["tools"] = tools
	}
	if req.Temperature != nil {
		body["temperature"] = req.Temperature
	}
	if f.opts.Thinking != "" {
		body["reasoning"] = object{"effort": getEffort(f.opts.Thinking)}
	}
	if req.ResponseSchema != nil {
		format := object{
			"type": "json_schema", "name": responseSchemaName, "schema": req.ResponseSchema, "strict": false,
		}
		body["text"] = object{"format": format}
	}
	if req.MaxOutputTokens > 0 {
		body["max_output_tokens"] = req.MaxOutputTokens
	}
	return client.Do(ctx, f.opts, "responses", client.Bearer(f.opts.APIKey), body)
}

func (f *responsesFormat) Adapt(rejection *client.Error) bool {
	return rejection.ContainsAny("encrypted content is not supported") && !f.rejectsEncryptedContent.Swap(true)
}

func encodeInput(messages []llm.Message) []any {
	out := make([]any, 0, len(messages))
	for _, m := range messages {
		switch m.Role {
		case llm.RoleUser:
			out = append(out, inputItem{Type: "message", Role: m.Role, Content: encodeContent(m.Text, m.Images)})
		case llm.RoleTool:
			output := encodeContent(client.FormatResult(m), m.Images)
			out = append(out, inputItem{Type: "function_call_output", CallID: m.CallID, Output: output})
		case llm.RoleAssistant:
			parts := client.SplitParts(m)
			for len(parts) > 0 && parts[len(parts)-1].Opaque != nil { // the service rejects trailing reasoning
				parts = parts[:len(parts)-1]
			}
			for _, part := range parts {
				switch {
				case part.Opaque != nil:
					out = append(out, part.Opaque)
				case part.Call != nil:
					out = append(out, inputItem{
						Type: "function_call", CallID: part.Call.ID, Name: part.Call.Name,
						Arguments: part.Call.Arguments,
					})
				default:
					out = append(out, inputItem{Type: "message", Role: m.Role, Content: part.Text, Phase: part.Extra})
				}
			}
		}
	}
	return out
}

func encodeContent(text string, images []llm.Image) any {
	if len(images) == 0 {
		return text
	}
	var parts []object
	if text != "" {
		parts = append(parts, object{"type": "input_text", "text": text})
	}
	for _, image := range images {
		parts = append(parts, object{"type": "input_image", "image_url": client.EncodeDataURL(image), "detail": "auto"})
	}
	return parts
}
