// Package gemini implements llm.Model for Google's Gemini API.
//
// Google's SDK converts every number in a schema or a call to float64 and always reads the environment, so this package
// encodes requests itself. An integration test compares them with the SDK's.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/capability"
	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// New returns a Gemini model. It declares tools in JSON Schema and sends thought signatures back unchanged.
func New(opts llm.Options) llm.Model {
	opts.Provider, opts.BaseURL = cmp.Or(opts.Provider, "gemini"), NormalizeBaseURL(opts.BaseURL)
	return client.New(opts, client.API{Format: contentFormat{opts}, Rules: normalize.Gemini(), MaxTools: 512})
}

// NormalizeBaseURL appends /v1beta to a baseURL without an API version, and defaults to Google's URL.
func NormalizeBaseURL(baseURL string) string {
	baseURL = strings.TrimRight(cmp.Or(baseURL, "https://generativelanguage.googleapis.com"), "/")
	for _, version := range []string{"/v1/", "/v1beta", "/v1alpha"} {
		if strings.Contains(baseURL+"/", version) {
			return baseURL
		}
	}
	return baseURL + "/v1beta"
}

type contentFormat struct{ opts llm.Options }

type object = map[string]any

type declaration struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"parametersJsonSchema"`
}

func (f contentFormat) Send(ctx context.Context, req *normalize.Request) (*http.Response, error) {
	body := object{"contents": encodeContents(req.Messages)}
	if req.System != "" {
		body["systemInstruction"] = content{Role: "user", Parts: []any{part{Text: req.System}}}
	}
	if len(req.Tools) > 0 {
		declarations := make([]declaration, len(req.Tools))
		for i, tool := range req.Tools {
			declarations[i] = declaration{tool.Name, tool.Description, tool.Schema}
		}
		body["tools"] = []object{{"functionDeclarations": declarations}}
	}
	config := object{}
	if req.Temperature != nil {
		config["temperature"] = req.Temperature
	}
	if f.opts.Thinking != "" {
		config["thinkingConfig"] = encodeThinking(capability.Lookup(f.opts.Model), f.opts.Thinking)
	}
	if req.ResponseSchema != nil {
		config["responseMimeType"], config["responseJsonSchema"] = "application/json", req.ResponseSchema
	}
	if req.MaxOutputTokens > 0 {
		config["maxOutputTokens"] = req.MaxOutputTokens
	}
	body["generationConfig"] = config
	path := "models/" + url.PathEscape(strings.TrimPrefix(f.opts.Model, "models/")) + ":streamGenerateContent?alt=sse"
	return client.Do(ctx, f.opts, path, http.Header{"X-Goog-Api-Key": {f.opts.APIKey}}, body)
}

func encodeThinking(model capability.Model, requested llm.Thinking) object {
	if model.Levels == "" {
		model.Levels = "off minimal low medium high" // the API has no higher level
	}
	config := object{}
	if requested != llm.ThinkingOff {
		config["includeThoughts"] = true
	}
	switch level := model.ClampThinking(requested); {
	case level == llm.ThinkingOn:
	case level == llm.ThinkingOff:
		config["thinkingBudget"] = 0
	case model.Has(capability.ThinkingBudget):
		config["thinkingBudget"] = capability.GetThinkingBudget(level)
	default:
		config["thinkingLevel"] = strings.ToUpper(string(level))
	}
	return config
}
