//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// BenchmarkDirectCases compares a test file of 100 calls with the same calls through two command-line clients.
// Each peer runs one process per call, so its time for peerCallCount calls is extrapolated.
func BenchmarkDirectCases(b *testing.B) {
	const caseCount, peerCallCount = 100, 5
	user, node, floorBinary := testutil.NewUser(b), testutil.NodePath(b), testutil.Build(b, "./bench/tools/floor")
	config := user.WriteFile("c.json", fmt.Sprintf(`{"mcpServers":{"s":{"command":%q}}}`, floorBinary))
	source := "version: 1\nconfig: c.json\ncases:\n"
	for i := range caseCount {
		source += fmt.Sprintf("  - {call: s.add, arguments: {a: %d}, expect: {contains: %[1]d}}\n", 40002+i)
	}
	path := user.WriteFile("cases.yaml", source)
	medians := interleave(peerCallCount,
		measureCommand(b, "100 passed", func() *exec.Cmd { return user.Command("test", path) }),
		measureCommand(b, "40002", func() *exec.Cmd {
			return user.NewProcess(node, testutil.NPMPath(b, "mcporter"), "--config", config, "call", "s.add",
				"a=40002")
		}),
		measureCommand(b, "40002", func() *exec.Cmd {
			return user.NewProcess(node, testutil.NPMPath(b, "mcp-inspector"), "--cli", floorBinary, "--method",
				"tools/call",
				"--tool-name", "add", "--tool-arg", "a=40002")
		}))
	printComparison("test: 100 direct cases", "ms", medians[0], "mcporter, extrapolated", medians[1]*caseCount, 10)
	printComparison("test: 100 direct cases", "ms", medians[0], "Inspector CLI, extrapolated", medians[2]*caseCount, 10)
}
