//go:build integration

package main

import (
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestOfficialClientScenarios(t *testing.T) {
	client := testutil.Build(t, "./test/conformance/client")
	for revision, required := range map[string]int{"2025-11-25": 18, "2026-07-28": 32} {
		t.Run(revision, func(t *testing.T) {
			user := testutil.NewUser(t)
			run := user.RunCommand(user.NewProcess(testutil.NodePath(t),
				"--require", testutil.RepoPath("test", "conformance", "loopback.cjs"),
				testutil.NPMPath(t, "conformance"),
				"client", "--command", client, "--requirements", revision, "--timeout", "120000"))
			_, summary, _ := strings.Cut(run.Stdout, "SUITE SUMMARY")
			scoredSection, unscored, _ := strings.Cut(summary, "Not scored")
			// The exit status ignores warnings, so count the check marks too.
			passedCount := strings.Count(scoredSection, "✓") - strings.Count(unscored, "✓")
			if run.Status != 0 || passedCount != required {
				t.Fatalf("status %d, and %d of %d passed:\n%s\n%.4000s", run.Status, passedCount, required, summary,
					run.Stderr)
			}
			testutil.AssertContains(t, unscored, "✓ auth/client-credentials-basic")
			t.Logf("%d of %d", passedCount, required)
		})
	}
}
