//go:build integration

package conformance

import (
	"regexp"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestOfficialExtensionScenarios(t *testing.T) {
	user := testutil.NewUser(t)
	runSuite := func(t *testing.T, args ...string) testutil.Result {
		preload := testutil.RepoPath("test", "conformance", "loopback.cjs")
		args = append([]string{"--require", preload, testutil.NPMPath(t, "conformance")}, args...)
		return user.RunCommand(user.NewProcess(testutil.NodePath(t), args...))
	}
	first, second := testutil.WithExtensionServer(t, "a"), testutil.WithExtensionServer(t, "b")
	// The task scenarios call tools by fixed names, which requires a single server.
	urlByPrefix := map[string]string{
		"tasks":    user.Serve("--no-auth", "--with", first).URL,
		"sep-2640": user.Serve("--no-auth", "--with", first, "--with", second).URL,
	}
	serverScenarios, _, _ := strings.Cut(runSuite(t, "list").Stdout, "Client scenarios")
	scenarios := regexp.MustCompile(`(tasks|sep-2640)-[\w-]+`).FindAllStringSubmatch(serverScenarios, -1)
	if len(scenarios) < 13 {
		t.Fatalf("found %d scenarios, expected at least 13", len(scenarios))
	}
	for _, scenario := range scenarios {
		t.Run(scenario[0], func(t *testing.T) {
			run := runSuite(t, "server", "--url", urlByPrefix[scenario[1]], "--scenario", scenario[0])
			summary := regexp.MustCompile(`Passed: .*`).FindString(run.Stdout)
			expected := " 0 failed, 0 warnings"
			if scenario[0] == "sep-2640-skills-enumeration" {
				expected = " 0 failed, 1 warnings" // the two servers deliberately have a skill with the same name
			}
			if run.Status != 0 || !strings.Contains(summary, expected) {
				t.Errorf("status %d:\n%s%.2000s", run.Status, run.Stdout, run.Stderr)
			}
			t.Log(summary)
		})
	}
}
