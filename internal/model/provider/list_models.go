package provider

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/local"
	"github.com/patchbay-mcp/patchbay/llm/anthropic"
	"github.com/patchbay-mcp/patchbay/llm/gemini"
	"github.com/patchbay-mcp/patchbay/llm/ollama"
)

// listModels returns the names of the service's models. The request consumes no tokens.
func (t *target) listModels(ctx context.Context) ([]string, error) {
	opts, header, path := t.Options, client.Bearer(t.APIKey), "models"
	switch t.api {
	case anthropicAPI:
		opts.BaseURL, path = anthropic.NormalizeBaseURL(opts.BaseURL), "v1/models?limit=1000"
		header = http.Header{"X-Api-Key": {t.APIKey}, "Anthropic-Version": {anthropic.APIVersion}}
	case geminiAPI:
		opts.BaseURL, path = gemini.NormalizeBaseURL(opts.BaseURL), "models?pageSize=1000"
		header = http.Header{"X-Goog-Api-Key": {t.APIKey}}
	case ollamaAPI:
		opts.BaseURL, path = ollama.NormalizeBaseURL(opts.BaseURL), "api/tags"
	}
	type modelList struct {
		Data   []struct{ ID string }
		Models []struct{ Name string } // Gemini and Ollama
	}
	list, err := client.FetchJSON[modelList](ctx, opts, path, header, nil)
	if candidates := t.listBaseURLOptions(); len(candidates) > 1 && client.IsMissingEndpoint(err) {
		list, err = client.FetchJSON[modelList](ctx, candidates[1], path, header, nil)
	}
	if err != nil {
		return nil, t.addHint(fmt.Errorf("%s: %w", t.name, err))
	}
	var names []string
	switch t.api {
	case geminiAPI:
		for _, model := range list.Models {
			names = append(names, strings.TrimPrefix(model.Name, "models/"))
		}
	case ollamaAPI:
		for _, model := range list.Models {
			names = append(names, model.Name)
		}
	default:
		for _, model := range list.Data {
			names = append(names, model.ID)
		}
	}
	return names, nil
}

// findDefaultModel returns the first of the server's models that is not known to lack tool calling.
func (t *target) findDefaultModel(ctx context.Context) (string, error) {
	names, err := t.listModels(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if !strings.Contains(name, "embed") && (t.api != ollamaAPI || t.isEligibleOllamaModel(ctx, name)) {
			return name, nil
		}
	}
	return "", newUsageError("%s has no model that calls tools", t.name)
}

// isEligibleOllamaModel reports false for a model that lacks tool calling, and for one that runs in Ollama's cloud,
// which the user of a local server does not expect.
func (t *target) isEligibleOllamaModel(ctx context.Context, name string) bool {
	opts := t.Options
	opts.BaseURL = ollama.NormalizeBaseURL(opts.BaseURL)
	details, _ := client.FetchJSON[struct {
		Capabilities []string
		RemoteHost   string `json:"remote_host"`
	}](ctx, opts, "api/show", client.Bearer(t.APIKey), map[string]string{"model": name})
	return details.RemoteHost == "" && (details.Capabilities == nil || slices.Contains(details.Capabilities, "tools"))
}

// ListModels returns PROVIDER/NAME for each model of provider.
func ListModels(ctx context.Context, provider string, opts Options) ([]string, error) {
	s, ok := findService(provider)
	if !ok {
		return nil, newUsageError("unknown provider %q; providers: %s", provider, strings.Join(Names(), ", "))
	}
	if s.api == llamaServer {
		return []string{"local/" + local.DefaultName}, nil
	}
	t, err := s.newTarget(opts)
	if err != nil {
		return nil, err
	}
	names, err := t.listModels(ctx)
	for i := range names {
		names[i] = provider + "/" + names[i]
	}
	return names, err
}
