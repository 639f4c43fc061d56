package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/anthropic"
	"github.com/patchbay-mcp/patchbay/llm/gemini"
	"github.com/patchbay-mcp/patchbay/llm/ollama"
	"github.com/patchbay-mcp/patchbay/llm/openai"
)

// A remoteModel is a model at an HTTP service. It discovers the service's endpoint and adds hints to errors.
type remoteModel struct {
	target      *target
	routes      []route      // to the same model and host, most likely first
	routeNumber atomic.Int32 // 1-based index of the route that succeeded; 0 for none
}

type route struct {
	llm.Model
	name string
}

func newRemoteModel(ctx context.Context, t *target) *remoteModel {
	r := &remoteModel{target: t}
	addRoutes := func(api string, newModel func(llm.Options) llm.Model) {
		for i, opts := range t.listBaseURLOptions() {
			r.routes = append(r.routes, route{newModel(opts), api + []string{"", " under /v1"}[i]})
		}
	}
	switch t.api {
	case anthropicAPI:
		addRoutes("Messages", anthropic.New)
	case geminiAPI:
		addRoutes("Gemini", gemini.New)
	case ollamaAPI:
		addRoutes("Ollama", func(opts llm.Options) llm.Model { return ollama.New(ctx, opts) })
	case responsesAPI:
		addRoutes("Responses", openai.New)
		if t.BaseURL != t.url { // many proxies implement only Chat Completions
			addRoutes("Chat Completions", openai.NewChat)
		}
	default:
		addRoutes("Chat Completions", openai.NewChat)
	}
	return r
}

// listBaseURLOptions returns t.Options and, if the user's base URL has no path, a copy with /v1 appended.
func (t *target) listBaseURLOptions() []llm.Options {
	baseURL, err := url.Parse(t.BaseURL)
	if err != nil || baseURL.Path != "" || t.BaseURL == t.url || t.api != chatAPI && t.api != responsesAPI {
		return []llm.Options{t.Options}
	}
	versioned := t.Options
	versioned.BaseURL = baseURL.JoinPath("v1").String()
	return []llm.Options{t.Options, versioned}
}

func (r *remoteModel) Info() llm.Info { return r.routes[0].Info() }

func (r *remoteModel) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	if routeNumber := r.routeNumber.Load(); routeNumber > 0 {
		reply, err := r.routes[routeNumber-1].Generate(ctx, req, stream)
		return reply, r.target.addHint(err)
	}
	var firstErr error
	for i, route := range r.routes {
		if firstErr != nil && stream != nil {
			stream(llm.Delta{Retry: "endpoint not found; retrying with " + route.name})
		}
		reply, err := route.Generate(ctx, req, stream)
		if err == nil {
			r.routeNumber.Store(int32(i + 1)) //nolint:gosec // at most four routes
		}
		if !client.IsMissingEndpoint(err) {
			return reply, r.target.addHint(err)
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, r.target.addHint(firstErr)
}

func getHTTPStatus(err error) int {
	if failure, ok := errors.AsType[*client.Error](err); ok {
		return failure.Status
	}
	return 0
}

func (t *target) addHint(err error) error {
	switch {
	case errors.Is(err, llm.ErrKeyRejected) && t.APIKey == "":
		return fmt.Errorf("%w\n  set %s", err, t.keyVariable)
	case errors.Is(err, llm.ErrKeyRejected):
		return fmt.Errorf("%w\n  check %s", err, t.keyVariable)
	case getHTTPStatus(err) == http.StatusNotFound && t.Model != "":
		return fmt.Errorf("%w\n  check the base URL and the model name: `patchbay models %s` lists the models",
			err, t.name)
	}
	return err
}
