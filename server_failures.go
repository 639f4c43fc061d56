package patchbay

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
)

// startupDelay lets the first model request be sent before the required servers compete for the CPU.
const startupDelay = 30 * time.Millisecond

func (t *task) isRequired(server string) bool { return slices.Contains(t.host.opts.Required, server) }

// watchRequiredServers starts the required servers whose tools came from the cache, and cancels the task if one fails.
func (t *task) watchRequiredServers(ctx context.Context) {
	for _, status := range t.host.hub.Status() {
		if !t.isRequired(status.Name) || status.Protocol != "" {
			continue
		}
		t.pendingStarts.Go(func() {
			select {
			case <-time.After(startupDelay):
			case <-ctx.Done():
				return
			}
			if _, err := t.host.hub.Tools(ctx, status.Name); err != nil {
				t.cancel(err)
			}
		})
	}
}

// listFailedStarts yields the failed servers that have never connected. A call restarts any other failed server.
func (t *task) listFailedStarts() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, status := range t.host.hub.Status() {
			if status.State == hub.Failed && status.Protocol == "" && !yield(status.Name, status.Err) {
				return
			}
		}
	}
}

// warnOfLateFailures reports the servers that failed to start during the last request.
func (t *task) warnOfLateFailures() {
	for server, err := range t.listFailedStarts() {
		if !t.isRequired(server) {
			t.warnOnce(server, err)
		}
	}
}

// warnOnce emits a warning, unless err is the last failure that was reported for server.
func (t *task) warnOnce(server string, err error) {
	if t.reportedFailures[server] != err.Error() {
		t.reportedFailures[server] = err.Error()
		t.emit(agent.Event{Type: agent.EventWarning, Server: server, Text: err.Error()})
	}
}
