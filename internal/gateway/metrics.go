package gateway

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// An outcome classifies how a relayed request ended.
type outcome int

const (
	outcomeOK outcome = iota
	outcomeToolError
	outcomeRejected
	outcomeCancelled
	outcomeFailed
	outcomeCount
)

// String returns the value used in metric labels and in the audit log.
func (o outcome) String() string {
	return [outcomeCount]string{"ok", "tool_error", "refused", "cancelled", "failed"}[o]
}

// A metricSet contains the gateway's Prometheus metrics.
type metricSet struct {
	*metrics.Set
	rejectedCredentials *metrics.Counter
	byServer            sync.Map // server name -> *serverMetrics
}

type serverMetrics struct {
	requests [outcomeCount]*metrics.Counter
	duration *metrics.PrometheusHistogram
}

func newMetricSet(g *Gateway) *metricSet {
	set := &metricSet{Set: metrics.NewSet()}
	addGauge := func(name string, count func() int) {
		set.NewGauge(name, func() float64 { return float64(count()) })
	}
	addGauge("patchbay_sessions", g.sessions.Len)
	addGauge("patchbay_parked_calls", g.suspended.len)
	addGauge("patchbay_calls_in_flight", g.concurrency.InFlight)
	addGauge("patchbay_request_bytes", g.requestBudget.Used)
	addGauge(`patchbay_unread_response_bytes{location="memory"}`, g.spool.Memory.Used)
	addGauge(`patchbay_unread_response_bytes{location="file"}`, g.spool.Files.Used)
	set.rejectedCredentials = set.NewCounter("patchbay_rejected_credentials_total")
	return set
}

func (m *metricSet) getServerMetrics(server string) *serverMetrics {
	if existing, ok := m.byServer.Load(server); ok {
		return existing.(*serverMetrics)
	}
	label := formatServerLabel(server)
	buckets := []float64{0.001, 0.01, 0.1, 0.5, 1, 5, 30, 120}
	created := &serverMetrics{
		duration: m.GetOrCreatePrometheusHistogramExt("patchbay_request_duration_seconds{"+label+"}", buckets),
	}
	for o := range outcomeCount {
		created.requests[o] = m.GetOrCreateCounter(fmt.Sprintf("patchbay_requests_total{%s,outcome=%q}", label, o))
	}
	m.byServer.Store(server, created)
	return created
}

func formatServerLabel(server string) string {
	return `server="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(server) + `"`
}

// recordCall updates the metrics and the audit log for a request that began at start.
func (g *Gateway) recordCall(r *request, t *target, o outcome, start time.Time) {
	duration := time.Since(start)
	server := g.metrics.getServerMetrics(t.server)
	server.requests[o].Inc()
	server.duration.Update(duration.Seconds())
	if g.opts.Audit != nil {
		g.auditCall(r, t, o, start, duration)
	}
}
