//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// BenchmarkConfig compares listing and editing a config with mcporter, which reads the same format. No server starts.
func BenchmarkConfig(b *testing.B) {
	user := testutil.NewUser(b)
	user.Env = append(user.Env, "SHOP_TOKEN=made-up-token")
	preparePatchbay := func(args ...string) func() *exec.Cmd {
		return func() *exec.Cmd { return user.Command(args...) }
	}
	prepareMcporter := func(args ...string) func() *exec.Cmd {
		return func() *exec.Cmd {
			return user.NewProcess(testutil.NodePath(b), append([]string{testutil.NPMPath(b, "mcporter")}, args...)...)
		}
	}
	for _, count := range []int{20, 1000} {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = fmt.Sprintf(
				`"s%d": {"command": "node", "args": ["server-%[1]d.mjs", "--stdio"], "env": {"TOKEN": `+
					`"${SHOP_TOKEN}"}}`, i)
			if i%2 == 1 {
				entries[i] = fmt.Sprintf(
					`"s%d": {"url": "http://127.0.0.1:1/%[1]d/mcp", "headers": {"Authorization": "Bearer `+
						`${SHOP_TOKEN}"}}`, i)
			}
		}
		content := "{\"mcpServers\": {\n  " + strings.Join(entries, ",\n  ") + "\n}}\n"
		path, last := user.WriteFile("servers.json", content), fmt.Sprintf(`"s%d"`, count-1)
		listTimings := interleave(5,
			measureCommand(b, last, preparePatchbay("servers", "--json", "--config", path)),
			measureCommand(b, last, prepareMcporter("--config", path, "config", "list", "--json")))
		printComparison(fmt.Sprintf("servers, %d entries", count), "ms", listTimings[0], "mcporter", listTimings[1], 2)

		withOriginalConfig := func(measure func() float64) func() float64 {
			return func() float64 {
				user.WriteFile("servers.json", content)
				return measure()
			}
		}
		added := interleave(5,
			withOriginalConfig(measureCommand(b, "extra",
				preparePatchbay("add", "--config", path, "extra", "http://127.0.0.1:1/mcp"))),
			withOriginalConfig(measureCommand(b, "extra",
				prepareMcporter("--config", path, "config", "add", "extra", "http://127.0.0.1:1/mcp"))))
		printComparison(fmt.Sprintf("add, to %d entries", count), "ms", added[0], "mcporter", added[1], 2)
	}
}
