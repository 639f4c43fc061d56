//go:build bench

package bench

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// BenchmarkSandbox measures what the sandbox adds to the start of a minimal server, and to a call.
func BenchmarkSandbox(b *testing.B) {
	floorBinary := testutil.Build(b, "./bench/tools/floor")
	box := &hub.Sandbox{
		Write: []string{b.TempDir()}, Network: []string{"api.example.com"}, Executable: testutil.BinaryPath(b),
	}
	b.Setenv("PATCHBAY_HOME", b.TempDir())
	call := hub.Call{Server: "floor", Tool: "add", Arguments: []byte(`{"a":2}`)}
	callTool := func(h *hub.Hub) {
		if _, err := h.Call(b.Context(), call); err != nil {
			b.Fatal(err)
		}
	}
	startServer := func(box *hub.Sandbox) *hub.Hub {
		h, err := hub.New([]hub.Server{{Name: "floor", Command: floorBinary, Sandbox: box}}, &hub.Options{Yes: true})
		if err != nil {
			b.Fatal(err)
		}
		callTool(h)
		return h
	}
	measureStart := func(box *hub.Sandbox) func() float64 {
		return func() float64 {
			var h *hub.Hub
			defer func() { h.Close() }()
			return measureDuration(func() { h = startServer(box) })()
		}
	}
	starts := interleave(41, measureStart(box), measureStart(nil))
	printMeasurement("sandbox: added to a start", "ms", starts[0]-starts[1], 25)

	measureCall := func(box *hub.Sandbox) func() float64 {
		h := startServer(box)
		b.Cleanup(func() { h.Close() })
		measure := measureDuration(func() { callTool(h) })
		return func() float64 { return measure() * 1000 }
	}
	calls := interleave(10001, measureCall(box), measureCall(nil))
	printComparison("sandbox: a call", "µs", calls[0], "without", calls[1], 0)
}
