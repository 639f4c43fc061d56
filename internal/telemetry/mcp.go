package telemetry

import (
	"context"
	"errors"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const maxNameLength = 200

// A Request describes an MCP request. Empty fields are omitted from its span.
type Request struct {
	Method string
	// Subject is the tool name, prompt name or resource URI.
	Subject string
	Params  []byte
	// Server is the configured name of the upstream server.
	Server                                             string
	ID, ProtocolVersion, Session, Transport, Principal string
}

// A Span is an operation in progress.
type Span struct {
	provider   *Provider
	span       trace.Span
	start      time.Time
	duration   metric.Float64Histogram
	dimensions []attribute.KeyValue // the low-cardinality attributes, which metrics have too
	isToolCall bool
}

// WithRemoteParent returns ctx with the span that the W3C Trace Context values identify, if they are valid.
func WithRemoteParent(ctx context.Context, traceparent, tracestate string) context.Context {
	carrier := propagation.MapCarrier{"traceparent": traceparent, "tracestate": tracestate}
	return propagation.TraceContext{}.Extract(ctx, carrier)
}

// StartClientSpan starts the span of a request to an upstream server.
func (p *Provider) StartClientSpan(ctx context.Context, request Request) (context.Context, *Span) {
	return p.startRequestSpan(ctx, request, trace.SpanKindClient, p.clientDuration)
}

// StartServerSpan starts the span of a request from a gateway's client.
func (p *Provider) StartServerSpan(ctx context.Context, request Request) (context.Context, *Span) {
	return p.startRequestSpan(ctx, request, trace.SpanKindServer, p.serverDuration)
}

func (p *Provider) startRequestSpan(
	ctx context.Context, request Request, kind trace.SpanKind, duration metric.Float64Histogram,
) (context.Context, *Span) {
	s := &Span{provider: p, start: time.Now(), duration: duration, isToolCall: request.Method == "tools/call"}
	var details []attribute.KeyValue
	add := func(list *[]attribute.KeyValue, key, value string) {
		if value != "" {
			*list = append(*list, attribute.String(key, p.formatText(value, maxNameLength)))
		}
	}
	name := request.Method
	switch request.Method {
	case "tools/call":
		name += " " + request.Subject
		add(&s.dimensions, "gen_ai.operation.name", "execute_tool")
		add(&s.dimensions, "gen_ai.tool.name", request.Subject)
	case "prompts/get":
		name += " " + request.Subject
		add(&s.dimensions, "gen_ai.prompt.name", request.Subject)
	case "resources/read":
		add(&details, "mcp.resource.uri", request.Subject)
	}
	add(&s.dimensions, "mcp.method.name", request.Method)
	add(&s.dimensions, "mcp.protocol.version", request.ProtocolVersion)
	add(&s.dimensions, "network.transport", request.Transport)
	add(&s.dimensions, "patchbay.server", request.Server)
	add(&details, "jsonrpc.request.id", request.ID)
	add(&details, "mcp.session.id", request.Session)
	add(&details, "enduser.id", request.Principal)
	ctx, s.span = p.tracer.Start(ctx, p.formatText(name, maxNameLength), trace.WithSpanKind(kind),
		trace.WithAttributes(s.dimensions...), trace.WithAttributes(details...))
	if s.isToolCall && p.capturesContent {
		s.addContent("gen_ai.tool.call.arguments", rawjson.Get(request.Params, "arguments"))
	}
	return ctx, s
}

func (s *Span) addContent(key string, content []byte) {
	if content != nil && s.span.IsRecording() {
		s.span.SetAttributes(attribute.String(key, s.provider.formatText(string(content), maxContentLength)))
	}
}

// EndRequest ends the span of a request. errorCode is the JSON-RPC code of err, or 0 if it has none.
func (s *Span) EndRequest(result []byte, errorCode int, err error) {
	var errorType string
	switch {
	case errorCode != 0:
		errorType = strconv.Itoa(errorCode)
		s.dimensions = append(s.dimensions, attribute.String("rpc.status_code", errorType))
	case err != nil:
		errorType = classifyError(err)
	case s.isToolCall && string(rawjson.Get(result, "isError")) == "true":
		errorType = "tool_error"
	}
	if s.isToolCall && s.provider.capturesContent {
		s.addContent("gen_ai.tool.call.result", result)
	}
	s.end(errorType, err, time.Now())
}

func classifyError(err error) string {
	switch {
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	}
	return "_OTHER"
}

// end records the span and its duration. An error message can quote arguments, so it counts as content.
func (s *Span) end(errorType string, err error, endTime time.Time) {
	if errorType != "" {
		s.dimensions = append(s.dimensions, attribute.String("error.type", errorType))
		var description string
		if err != nil && s.provider.capturesContent {
			description = s.provider.formatText(err.Error(), maxContentLength)
		}
		s.span.SetStatus(codes.Error, description)
	}
	s.span.SetAttributes(s.dimensions...)
	s.span.End(trace.WithTimestamp(endTime))
	s.duration.Record(context.Background(), endTime.Sub(s.start).Seconds(), metric.WithAttributes(s.dimensions...))
}
