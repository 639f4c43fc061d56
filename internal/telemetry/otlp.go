package telemetry

// This file converts the SDK's data to the messages of opentelemetry-proto. It covers the attribute and instrument
// types that this package records.

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	statusCodeError       enum = 2
	temporalityCumulative enum = 2
)

// buildRequest returns an export request with one resource and one scope. signal is "Spans" or "Metrics".
func buildRequest(signal, itemsName string, service *resource.Resource, items repeated) message {
	scope := message{{1, "scope", message{{1, "name", scopeName}}}, {2, itemsName, items}}
	return message{{1, "resource" + signal, repeated{message{
		{1, "resource", message{{1, "attributes", convertAttributes(service.Attributes())}}},
		{2, "scope" + signal, repeated{scope}},
	}}}}
}

func convertAttributes(attributes []attribute.KeyValue) repeated {
	return mapRepeated(attributes, func(pair attribute.KeyValue) any {
		return message{{1, "key", string(pair.Key)}, {2, "value", convertValue(pair.Value)}}
	})
}

func convertValue(value attribute.Value) message {
	if value.Type() == attribute.INT64 {
		return message{{3, "intValue", value.AsInt64()}}
	}
	return message{{1, "stringValue", value.AsString()}}
}

func convertTime(t time.Time) uint64 { return uint64(t.UnixNano()) }

type spanExporter struct{ *exporter }

func (e spanExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	return e.export(ctx, buildRequest("Spans", "spans", spans[0].Resource(), mapRepeated(spans, convertSpan)))
}

func convertSpan(span sdktrace.ReadOnlySpan) any {
	traceID, spanID := span.SpanContext().TraceID(), span.SpanContext().SpanID()
	converted := message{
		{1, "traceId", identifier(traceID[:])},
		{2, "spanId", identifier(spanID[:])},
		{3, "traceState", span.SpanContext().TraceState().String()},
		{5, "name", span.Name()},
		{6, "kind", enum(span.SpanKind())},
		{7, "startTimeUnixNano", convertTime(span.StartTime())},
		{8, "endTimeUnixNano", convertTime(span.EndTime())},
		{9, "attributes", convertAttributes(span.Attributes())},
	}
	if parentID := span.Parent().SpanID(); parentID.IsValid() {
		converted = append(converted, field{4, "parentSpanId", identifier(parentID[:])})
	}
	if status := span.Status(); status.Code == codes.Error {
		description := message{{2, "message", status.Description}, {3, "code", statusCodeError}}
		converted = append(converted, field{15, "status", description})
	}
	return converted
}

type metricExporter struct{ *exporter }

func (metricExporter) Temporality(sdkmetric.InstrumentKind) metricdata.Temporality {
	return metricdata.CumulativeTemporality
}

func (metricExporter) Aggregation(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	return sdkmetric.DefaultAggregationSelector(kind)
}

func (metricExporter) ForceFlush(context.Context) error { return nil }

func (e metricExporter) Export(ctx context.Context, data *metricdata.ResourceMetrics) error {
	var metrics repeated
	for _, scope := range data.ScopeMetrics {
		metrics = append(metrics, mapRepeated(scope.Metrics, convertMetric)...)
	}
	if len(metrics) == 0 {
		return nil
	}
	return e.export(ctx, buildRequest("Metrics", "metrics", data.Resource, metrics))
}

func convertMetric(metric metricdata.Metrics) any {
	converted := message{{1, "name", metric.Name}, {3, "unit", metric.Unit}}
	temporality := field{2, "aggregationTemporality", temporalityCumulative}
	switch data := metric.Data.(type) {
	case metricdata.Sum[int64]:
		points := field{1, "dataPoints", mapRepeated(data.DataPoints, convertSumPoint)}
		converted =
			append(converted, field{7, "sum", message{points, temporality, {3, "isMonotonic", data.IsMonotonic}}})
	case metricdata.Histogram[float64]:
		points := field{1, "dataPoints", mapRepeated(data.DataPoints, convertHistogramPoint)}
		converted = append(converted, field{9, "histogram", message{points, temporality}})
	}
	return converted
}

func convertSumPoint(point metricdata.DataPoint[int64]) any {
	return message{
		{2, "startTimeUnixNano", convertTime(point.StartTime)},
		{3, "timeUnixNano", convertTime(point.Time)},
		{6, "asInt", uint64(point.Value)},
		{7, "attributes", convertAttributes(point.Attributes.ToSlice())},
	}
}

func convertHistogramPoint(point metricdata.HistogramDataPoint[float64]) any {
	return message{
		{2, "startTimeUnixNano", convertTime(point.StartTime)},
		{3, "timeUnixNano", convertTime(point.Time)},
		{4, "count", point.Count},
		{5, "sum", point.Sum},
		{6, "bucketCounts", mapRepeated(point.BucketCounts, func(count uint64) any { return count })},
		{7, "explicitBounds", mapRepeated(point.Bounds, func(bound float64) any { return bound })},
		{9, "attributes", convertAttributes(point.Attributes.ToSlice())},
	}
}
