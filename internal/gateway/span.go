package gateway

import (
	"context"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/telemetry"
)

// startSpan starts the OpenTelemetry server span of r. Its parent is in params._meta or in the HTTP headers.
func (g *Gateway) startSpan(ctx context.Context, r *request) (context.Context, *telemetry.Span) {
	meta := rawjson.Members(r.params.Get("_meta"))
	if parent := rawjson.String(meta.Get("traceparent")); parent != "" {
		ctx = telemetry.WithRemoteParent(ctx, parent, rawjson.String(meta.Get("tracestate")))
	} else {
		ctx = telemetry.WithRemoteParent(ctx, r.header.Get("Traceparent"), r.header.Get("Tracestate"))
	}
	description := telemetry.Request{
		Method: r.Method, Subject: protocol.Subject(r.Method, r.params), Params: r.Params,
		ID: strings.Trim(string(r.ID), `"`), Principal: r.caller.Principal, Transport: "pipe",
		ProtocolVersion: r.header.Get(protocol.HeaderVersion),
	}
	if r.header != nil {
		description.Transport, description.Session = "tcp", r.caller.Session
	}
	if r.caller.Modern {
		description.ProtocolVersion = protocol.Modern
	}
	return g.opts.Telemetry.StartServerSpan(ctx, description)
}
