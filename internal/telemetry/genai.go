package telemetry

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// An Inference describes a completed request to a model.
type Inference struct {
	Model                                   string // PROVIDER/NAME
	Start, End                              time.Time
	InputTokens, CachedTokens, OutputTokens int
	Err                                     error
}

// StartAgentSpan starts the span of one task in the conversation with conversationID.
func (p *Provider) StartAgentSpan(ctx context.Context, conversationID string) (context.Context, *Span) {
	s := &Span{provider: p, start: time.Now(), duration: p.agentDuration, dimensions: []attribute.KeyValue{
		attribute.String("gen_ai.operation.name", "invoke_agent"),
		attribute.String("gen_ai.agent.name", "patchbay"),
	}}
	ctx, s.span = p.tracer.Start(ctx, "invoke_agent patchbay",
		trace.WithAttributes(attribute.String("gen_ai.conversation.id", conversationID)))
	return ctx, s
}

// EndTask ends the span of a task that ended with err.
func (s *Span) EndTask(err error) { s.endWithError(err, time.Now()) }

func (s *Span) endWithError(err error, endTime time.Time) {
	var errorType string
	if err != nil {
		errorType = classifyError(err)
	}
	s.end(errorType, err, endTime)
}

// RecordInference records the span and the metrics of a request to a model.
func (p *Provider) RecordInference(ctx context.Context, inference Inference) {
	provider, model, _ := strings.Cut(inference.Model, "/")
	if provider == "gemini" {
		provider = "gcp.gemini"
	}
	s := &Span{provider: p, start: inference.Start, duration: p.inferenceDuration, dimensions: []attribute.KeyValue{
		attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", provider),
		attribute.String("gen_ai.request.model", model),
	}}
	ctx, s.span = p.tracer.Start(ctx, "chat "+model, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithTimestamp(inference.Start), trace.WithAttributes(
			attribute.Int("gen_ai.usage.input_tokens", inference.InputTokens),
			attribute.Int("gen_ai.usage.cache_read.input_tokens", inference.CachedTokens),
			attribute.Int("gen_ai.usage.output_tokens", inference.OutputTokens)))
	modality := metric.WithAttributes(attribute.String("gen_ai.token.modality", "unknown"))
	p.inputTokens.Add(ctx, int64(inference.InputTokens), metric.WithAttributes(s.dimensions...), modality)
	p.outputTokens.Add(ctx, int64(inference.OutputTokens), metric.WithAttributes(s.dimensions...), modality)
	s.endWithError(inference.Err, inference.End)
}
