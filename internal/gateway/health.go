package gateway

import (
	"fmt"
	"io"
	"net/http"

	"github.com/VictoriaMetrics/metrics"

	"github.com/patchbay-mcp/patchbay/hub"
)

// handleReadiness responds when the servers have been started once. Failed servers and an unavailable store do not
// make a replica unready: they affect all replicas alike, and each replica can still serve other calls.
func (h *httpHandler) handleReadiness(w http.ResponseWriter) {
	h.startServersOnce.Do(func() { h.hub.InitializeAll(h.shutdown, &hub.Caller{Modern: true}) })
	if h.shutdown.Err() != nil {
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func (g *Gateway) handleMetrics(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	g.metrics.WritePrometheus(w)
	writeBoolean := func(name string, isTrue bool) {
		value := uint64(0)
		if isTrue {
			value = 1
		}
		metrics.WriteGaugeUint64(w, name, value)
	}
	for _, status := range g.hub.Status() {
		label := formatServerLabel(status.Name)
		for _, state := range []hub.State{hub.Stopped, hub.Starting, hub.Ready, hub.Failed} {
			writeBoolean(fmt.Sprintf("patchbay_upstream_state{%s,state=%q}", label, state), status.State == state)
		}
		metrics.WriteGaugeUint64(w, "patchbay_upstream_instances{"+label+"}", uint64(status.InstanceCount))
	}
	if g.opts.Store != nil {
		writeBoolean("patchbay_store_up", g.opts.Store.Ping(r.Context()) == nil)
	}
	metrics.WriteProcessMetrics(w)
}
