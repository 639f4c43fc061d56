//go:build integration

// Package conformance runs the official conformance suite against the gateway.
package conformance

import (
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestOfficialServerScenarios(t *testing.T) {
	for _, c := range []struct {
		revision, upstream string
		expected           int
	}{
		{"2025-11-25", "", 30},
		{"2026-07-28", "", 37},
		{"2026-07-28", "legacy", 34}, // docs/gateway.md explains the other three
	} {
		t.Run(c.revision+c.upstream, func(t *testing.T) {
			user := testutil.NewUser(t)
			g := user.Serve("--no-auth", "--with", testutil.BuildEverythingServer(t), "--protocol", c.upstream)
			// Some scenarios time out after 0.5 s, so start the upstream server first.
			user.RunOK("tools", "--with", g.URL, "--protocol", c.revision)
			run := user.RunCommand(user.NewProcess(testutil.NodePath(t),
				"--require", testutil.RepoPath("test", "conformance", "loopback.cjs"),
				testutil.NPMPath(t, "conformance"), "server", "--url", g.URL, "--requirements", c.revision))
			_, summary, _ := strings.Cut(run.Stdout, "=== SUMMARY ===")
			scoredSection, unscored, _ := strings.Cut(summary, "Not scored")
			passedCount := strings.Count(scoredSection, "✓") - strings.Count(unscored, "✓")
			if passedCount < c.expected || c.upstream == "" && run.Status != 0 {
				t.Fatalf("status %d, and %d passed, expected %d:\n%s\n%.4000s",
					run.Status, passedCount, c.expected, summary, run.Stderr)
			}
			t.Logf("%d passed", passedCount)
		})
	}
}
