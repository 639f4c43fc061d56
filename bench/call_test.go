//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// BenchmarkOneShotCall times a command from launch to exit, with a minimal server and with a real one.
func BenchmarkOneShotCall(b *testing.B) {
	user, node, floorBinary := testutil.NewUser(b), testutil.NodePath(b), testutil.Build(b, "./bench/tools/floor")
	for _, c := range []struct{ label, server, tool, argument, expected string }{
		{"a small call", floorBinary, "add", "a=40002", "40002"},
		{"a 10 MB result", floorBinary, "blob", "bytes=10000000", "xxxx"},
		{"npm's everything server", testutil.NPMPath(b, "mcp-server-everything"), "echo", "message=hello", "hello"},
	} {
		config := user.WriteFile("c.json", fmt.Sprintf(`{"mcpServers":{"s":{"command":%q}}}`, c.server))
		medians := interleave(5,
			measureCommand(b, c.expected,
				func() *exec.Cmd { return user.Command("call", "--config", config, "s."+c.tool, c.argument) }),
			measureCommand(b, c.expected, func() *exec.Cmd {
				return user.NewProcess(node, testutil.NPMPath(b, "mcporter"), "--config", config, "call", "s."+c.tool,
					c.argument)
			}),
			measureCommand(b, c.expected, func() *exec.Cmd {
				return user.NewProcess(node, testutil.NPMPath(b, "mcp-inspector"), "--cli", c.server, "--method",
					"tools/call", "--tool-name", c.tool, "--tool-arg", c.argument)
			}))
		printComparison("call: "+c.label, "ms", medians[0], "mcporter", medians[1], 2)
		printComparison("call: "+c.label, "ms", medians[0], "Inspector CLI", medians[2], 2)
	}
	printMeasurement("call: a built-in", "ms",
		interleave(21, measureCommand(b, "5",
			func() *exec.Cmd { return user.Command("call", "--with", "demo", "add", "a=2", "b=3") }))[0], 0)
}

// BenchmarkGoAPI compares hub.Call with the official Go client, with one call in flight on stdio.
func BenchmarkGoAPI(b *testing.B) {
	floorBinary := testutil.Build(b, "./bench/tools/floor")
	h, err := hub.New([]hub.Server{{Name: "floor", Command: floorBinary}}, &hub.Options{Yes: true})
	if err != nil {
		b.Fatal(err)
	}
	defer h.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).Connect(b.Context(),
		&mcp.CommandTransport{Command: exec.Command(floorBinary)}, nil)
	if err != nil {
		b.Fatal(err)
	}
	defer session.Close()
	for _, c := range []struct{ bytes, calls int }{{10, 3000}, {1_000_000, 30}, {10_000_000, 3}} {
		measurePerCall := func(call func() (string, error)) func() float64 {
			measureBatch := measureDuration(func() {
				for range c.calls {
					if text, err := call(); err != nil || len(text) != c.bytes {
						b.Fatalf("%d bytes, %v", len(text), err)
					}
				}
			})
			return func() float64 { return measureBatch() * 1000 / float64(c.calls) }
		}
		medians := interleave(3, measurePerCall(func() (string, error) {
			result, err := h.Call(b.Context(),
				hub.Call{Server: "floor", Tool: "blob", Arguments: fmt.Appendf(nil, `{"bytes":%d}`, c.bytes)})
			return result.Text(), err
		}), measurePerCall(func() (string, error) {
			result, err := session.CallTool(b.Context(),
				&mcp.CallToolParams{Name: "blob", Arguments: map[string]int{"bytes": c.bytes}})
			if err != nil {
				return "", err
			}
			return result.Content[0].(*mcp.TextContent).Text, nil
		}))
		printComparison(fmt.Sprintf("Go API: hub.Call, a text of %d bytes", c.bytes), "µs", medians[0], "go-sdk",
			medians[1], 2)
	}
}
