//go:build bench

package bench

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/issuertest"
)

// BenchmarkTeamGateway compares the CPU time of a modern call under each team feature with that under a static token.
func BenchmarkTeamGateway(b *testing.B) {
	user, issuer := testutil.NewUser(b), issuertest.New(b)
	config := user.WriteFile("c.json", fmt.Sprintf(`{"mcpServers":{"floor":{"command":%q}},
		"auth":{"issuer":%q,"audience":%q},"roles":[{"claims":{},"rules":[{"allow":"floor"}]}],
		"tokens":{"static":{"token":"made-up-static","rules":[{"allow":"floor"}]},
			"limited":{"token":"made-up-limited","rules":[{"allow":"floor"},{"limit":"floor","perMinute":1000000}]}}}`,
		testutil.Build(b, "./bench/tools/floor"), issuer.URL, issuertest.Audience))
	valkey := testutil.StartValkey(b)
	g := user.Serve("--config", config, "--store", valkey.URL)
	measure := func(token string) func() float64 {
		return measureLoad(b, user, "cpu_us_per_call", "-url", g.URL, "-pid", strconv.Itoa(g.Cmd.Process.Pid),
			"-header", "Authorization: Bearer "+token, "-c", "32", "-n", "20000", "-expect", "40002", "-protocol",
			modernEra)
	}
	medians := interleave(7, measure("made-up-static"), measure(issuer.Sign("ann", nil)))
	printMeasurement("team gateway: CPU per call, static token", "µs", medians[0], 0)
	printMeasurement("team gateway: CPU added by an RS256 access token", "%", 100*(medians[1]/medians[0]-1), 10)
	printMeasurement("team gateway: store trips of those calls", "", float64(valkey.CountCommands()), 1)
	printMeasurement("team gateway: CPU per call, shared rate limit", "µs",
		interleave(1, measure("made-up-limited"))[0], 0)
}
