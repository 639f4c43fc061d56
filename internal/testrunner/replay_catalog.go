package testrunner

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
)

// findRemovedTools returns a Report for each tool that a called server offered in events and no longer has.
// It omits the tools that were called, because their calls report that.
func (r *Replayer) findRemovedTools(ctx context.Context, events []agent.Event) (reports []Report) {
	namesByServer := map[string][]string{}
	for _, event := range events {
		maps.Copy(namesByServer, event.OfferedTools)
	}
	isReplayed := map[[2]string]bool{}
	for _, call := range CollectCalls(events) {
		key := [2]string{call.Server, call.Tool}
		isReplayed[key] = isReplayed[key] || call.Result != nil
	}
	for _, server := range slices.Sorted(maps.Keys(namesByServer)) {
		for _, name := range namesByServer[server] {
			_, err := r.Hub.Tool(ctx, server, name)
			if err != nil && !errors.Is(err, hub.ErrUnknownTool) {
				break // the server's calls report its failure
			}
			if err != nil && !isReplayed[[2]string{server, name}] {
				reports = append(reports, Report{
					Server: server, Tool: name, Verdict: Differs, Reason: "the tool was removed from the server",
				})
			}
		}
	}
	return reports
}
