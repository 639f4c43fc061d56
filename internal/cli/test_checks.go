package cli

import (
	"context"
	"slices"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testrunner"
)

// checkServers runs the checks that need no test file: in the negotiated era, and then in the other one.
func (t *testCommand) checkServers(ctx context.Context) error {
	snapshot, err := t.loadSnapshot("")
	if err != nil {
		return err
	}
	if snapshot == nil && t.update {
		return newNoSnapshotError()
	}
	var checks []*testrunner.ServerCheck
	err = t.runWithReadOnlyHub(t.baseOptions.Protocol, func(h *hub.Hub) {
		if snapshot != nil {
			result := snapshot.Run(ctx, h, t.update, t.cli.redactor.JSON)
			result.Suite = t.snapshotPath
			t.reportResult(result)
		}
		for _, server := range h.Servers() {
			check := &testrunner.ServerCheck{Server: server, Timeout: t.baseOptions.Timeout}
			check.Run(ctx, h, t.reportResult)
			checks = append(checks, check)
		}
	})
	if err != nil || t.baseOptions.Protocol != "" {
		return err
	}
	for _, era := range []string{"legacy", "modern"} {
		remaining := slices.DeleteFunc(slices.Clone(checks), func(check *testrunner.ServerCheck) bool {
			return check.OtherEra() != era
		})
		if len(remaining) == 0 || ctx.Err() != nil {
			continue
		}
		err := t.runWithReadOnlyHub(era, func(h *hub.Hub) {
			for _, check := range remaining {
				t.reportResult(check.RunInOtherEra(ctx, h))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// runWithReadOnlyHub calls run with a hub that is pinned to protocol, unless that is empty. The hub is in a dry run,
// so it verifies against the live definition that each tool it calls is read-only.
func (t *testCommand) runWithReadOnlyHub(protocol string, run func(*hub.Hub)) error {
	options := t.baseOptions
	options.Protocol, options.DryRun = protocol, true
	t.setOptions(options)
	// Some servers offer a tool only to a client with these capabilities, which a test file's hub declares too.
	h, err := t.cli.openHub(hub.Options{DisableListWatch: true, Elicitation: true, Sampling: true})
	if err != nil {
		return err
	}
	defer h.Close()
	if len(h.Servers()) == 0 {
		return newNoServersError()
	}
	run(h)
	return nil
}
