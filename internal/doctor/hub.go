package doctor

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
)

// CheckServers starts the servers of h, and returns a report for each of entries and the tools of all.
func CheckServers(ctx context.Context, h *hub.Hub, entries []config.Server) ([]Report, []hub.Tool) {
	var mu sync.Mutex
	warnings := map[string][]string{} // by server name
	h.Watch(func(event hub.Event) {
		mu.Lock()
		defer mu.Unlock()
		if event.Kind == hub.EventWarning && !slices.Contains(warnings[event.Server], event.Text) {
			warnings[event.Server] = append(warnings[event.Server], event.Text)
		}
	})
	tools, listErr := h.Tools(ctx)
	statuses := map[string]hub.Status{}
	for _, status := range h.Status() {
		statuses[status.Name] = status
	}
	failures := map[string]error{}
	for _, failure := range CollectServerErrors(listErr) {
		failures[failure.Server] = failure
	}
	toolsByServer := map[string][]hub.Tool{}
	for _, tool := range tools {
		toolsByServer[tool.Server] = append(toolsByServer[tool.Server], tool)
	}

	mu.Lock()
	defer mu.Unlock()
	var reports []Report
	for _, entry := range entries {
		report := CheckServer(entry, statuses[entry.Name], toolsByServer[entry.Name], failures[entry.Name])
		for _, warning := range warnings[entry.Name] {
			finding := Finding{Warning, "protocol", warning, "correct it in the server; --trace shows what it sent"}
			report.Findings = append(report.Findings, finding)
		}
		reports = append(reports, report)
	}
	return reports, tools
}

// CollectServerErrors returns every hub.ServerError in err, which may be the result of errors.Join.
func CollectServerErrors(err error) (failures []*hub.ServerError) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			failures = append(failures, CollectServerErrors(err)...)
		}
	} else if failure, ok := errors.AsType[*hub.ServerError](err); ok {
		failures = append(failures, failure)
	}
	return failures
}
