// Package telemetry exports OpenTelemetry traces and metrics over OTLP/HTTP, following the MCP and GenAI semantic
// conventions. It has its own exporters, because those of the SDK link gRPC.
package telemetry

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/version"
)

const (
	scopeName        = "github.com/patchbay-mcp/patchbay"
	shutdownTimeout  = 3 * time.Second
	maxContentLength = 16 << 10
)

// Options configure Start. Every field is required.
type Options struct {
	// Redact removes credentials from exported text.
	Redact func(string) string
	// ValidateEndpoint returns an error if headers, which may contain credentials, must not be sent to url.
	ValidateEndpoint func(url string) error
	// Warn receives export errors, without consecutive duplicates.
	Warn func(message string)
}

// A Provider records spans and metrics. It is safe for concurrent use.
type Provider struct {
	tracerProvider  *sdktrace.TracerProvider
	meterProvider   *sdkmetric.MeterProvider
	tracer          trace.Tracer
	redact          func(string) string
	capturesContent bool

	clientDuration, serverDuration, inferenceDuration, agentDuration metric.Float64Histogram
	inputTokens, outputTokens                                        metric.Int64Counter
}

// Start returns the provider that the OTEL_* environment variables describe, or nil if they enable no export.
func Start(opts Options) (*Provider, error) {
	if isEnabled("OTEL_SDK_DISABLED") {
		return nil, nil
	}
	traces, err := newExporter("TRACES", opts.ValidateEndpoint)
	if err != nil {
		return nil, err
	}
	metrics, err := newExporter("METRICS", opts.ValidateEndpoint)
	if err != nil || traces == nil && metrics == nil {
		return nil, err
	}
	otel.SetErrorHandler(newErrorHandler(opts.Warn))
	service, err := resource.New(context.Background(), resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "patchbay"),
			attribute.String("service.version", version.String())),
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	traceOptions := []sdktrace.TracerProviderOption{sdktrace.WithResource(service)}
	if traces != nil {
		traceOptions = append(traceOptions, sdktrace.WithBatcher(spanExporter{traces}))
	}
	metricOptions := []sdkmetric.Option{sdkmetric.WithResource(service)}
	if metrics != nil {
		reader := sdkmetric.NewPeriodicReader(metricExporter{metrics})
		metricOptions = append(metricOptions, sdkmetric.WithReader(reader))
	}
	p := &Provider{
		tracerProvider: sdktrace.NewTracerProvider(traceOptions...),
		meterProvider:  sdkmetric.NewMeterProvider(metricOptions...),
		redact:         opts.Redact,
		capturesContent: slices.Contains([]string{"true", "span_only", "span_and_event"},
			strings.ToLower(os.Getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))),
	}
	p.tracer = p.tracerProvider.Tracer(scopeName)
	p.createInstruments()
	return p, nil
}

func isEnabled(variable string) bool { return strings.EqualFold(os.Getenv(variable), "true") }

func newErrorHandler(warn func(string)) otel.ErrorHandlerFunc {
	var mu sync.Mutex
	var previous string
	return func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if err.Error() != previous {
			previous = err.Error()
			warn("OpenTelemetry: " + previous)
		}
	}
}

// createInstruments ignores errors, which the SDK returns only for invalid names and buckets.
func (p *Provider) createInstruments() {
	meter := p.meterProvider.Meter(scopeName)
	newDuration := func(name string) metric.Float64Histogram {
		histogram, _ := meter.Float64Histogram(name, metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300))
		return histogram
	}
	p.clientDuration = newDuration("mcp.client.operation.duration")
	p.serverDuration = newDuration("mcp.server.operation.duration")
	p.inferenceDuration = newDuration("gen_ai.client.inference.duration")
	p.agentDuration = newDuration("gen_ai.invoke_agent.duration")
	p.inputTokens, _ = meter.Int64Counter("gen_ai.client.inference.usage.input_tokens", metric.WithUnit("{token}"))
	p.outputTokens, _ = meter.Int64Counter("gen_ai.client.inference.usage.output_tokens", metric.WithUnit("{token}"))
}

// Shutdown exports the remaining data, waiting at most shutdownTimeout. p may be nil.
func (p *Provider) Shutdown() {
	if p == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	var exports sync.WaitGroup
	for _, shutdown := range []func(context.Context) error{p.tracerProvider.Shutdown, p.meterProvider.Shutdown} {
		exports.Go(func() {
			if err := shutdown(ctx); err != nil {
				otel.Handle(err)
			}
		})
	}
	exports.Wait()
}

// formatText redacts s and then truncates it, so that truncation cannot split a credential.
func (p *Provider) formatText(s string, maxLength int) string {
	return text.Truncate(p.redact(s), maxLength)
}

// isRetryable reports whether OTLP allows a request to be repeated after status.
func isRetryable(status int) bool {
	return status == http.StatusTooManyRequests || http.StatusBadGateway <= status &&
		status <= http.StatusGatewayTimeout
}
