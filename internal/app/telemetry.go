package app

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"os"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
	"github.com/patchbay-mcp/patchbay/internal/telemetry"
)

// StartTelemetry exports a span for each request of h, if the OTEL_* variables enable that, and otherwise returns nil.
// An invalid setting is a warning. The caller shuts the provider down.
func (r *Runtime) StartTelemetry(h *hub.Hub) *telemetry.Provider {
	provider, err := telemetry.Start(telemetry.Options{
		Redact:           r.options.Redactor.String,
		ValidateEndpoint: func(url string) error { return r.ValidateURL(context.Background(), url) },
		Warn:             func(message string) { r.options.Log("patchbay: " + message) },
	})
	if err != nil {
		r.options.Log("patchbay: OpenTelemetry is disabled: " + err.Error())
	}
	if provider == nil {
		return nil
	}
	h.Observe(func(ctx context.Context, info hub.CallInfo) (context.Context, func(json.RawMessage, error)) {
		ctx, span := provider.StartClientSpan(ctx, telemetry.Request{
			Method: info.Method, Subject: info.Name, Params: info.Params, Server: info.Server,
		})
		return ctx, func(result json.RawMessage, err error) {
			var errorCode int
			if rpcErr, ok := errors.AsType[*hub.RPCError](err); ok {
				errorCode = rpcErr.Code
			}
			span.EndRequest(result, errorCode, err)
		}
	})
	return provider
}

// ValidateURL returns an error if rawURL uses plain HTTP on a public network, and the user has not allowed that.
func (r *Runtime) ValidateURL(ctx context.Context, rawURL string) error {
	target, err := url.Parse(rawURL)
	if err != nil {
		return err
	}
	return plainhttp.Check(ctx, target, r.Getenv)
}

// TraceTask starts the span of a task, as a child of $TRACEPARENT if that is set. It returns the task's context, and an
// event handler that records the task's requests to the model and then calls next. provider may be nil.
func TraceTask(
	ctx context.Context, provider *telemetry.Provider, conversationID string, next func(agent.Event),
) (context.Context, func(agent.Event)) {
	if provider == nil {
		return ctx, next
	}
	ctx = telemetry.WithRemoteParent(ctx, os.Getenv("TRACEPARENT"), os.Getenv("TRACESTATE"))
	ctx, span := provider.StartAgentSpan(ctx, conversationID)
	return ctx, func(event agent.Event) {
		var err error
		if event.Error != "" {
			err = errors.New(event.Error)
		}
		switch {
		case event.Type == agent.EventDone:
			span.EndTask(err)
		case event.Type == agent.EventReply, event.Usage != nil && event.Model != "": // also summaries and sampling
			inference := telemetry.Inference{
				Model: event.Model, Start: event.Time.Add(-event.Duration()), End: event.Time, Err: err,
			}
			if usage := event.Usage; usage != nil {
				inference.InputTokens, inference.CachedTokens = usage.Input, usage.Cached
				inference.OutputTokens = usage.Output
			}
			provider.RecordInference(ctx, inference)
		}
		next(event)
	}
}
