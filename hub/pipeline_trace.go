package hub

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// propagateTraceContext identifies the OpenTelemetry span of ctx, if there is one, in params._meta.
func propagateTraceContext(ctx context.Context, c *call, next handler) ([]byte, error) {
	if trace.SpanContextFromContext(ctx).IsValid() {
		carrier := propagation.MapCarrier{}
		propagation.TraceContext{}.Inject(ctx, carrier)
		meta := rawjson.Members(c.params.Get("_meta"))
		for key, value := range carrier {
			meta = meta.Set(key, rawjson.Quote(value))
		}
		c.params, c.paramsModified = c.params.Set("_meta", meta.JSON()), true
	}
	return next(ctx, c)
}
