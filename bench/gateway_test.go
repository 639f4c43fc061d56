//go:build bench

package bench

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const modernEra, legacyEra = "2026-07-28", "2025-11-25"

// measureLoad returns a measurement that runs mcpload with args and reads field from its report.
func measureLoad(b *testing.B, user *testutil.User, field string, args ...string) func() float64 {
	program := testutil.Build(b, "./bench/tools/mcpload")
	return func() float64 {
		r := user.RunCommand(user.NewProcess(program, args...))
		if r.Status != 0 {
			b.Fatalf("mcpload %q: %s", args, r.Stderr)
		}
		value, _ := strconv.ParseFloat(string(rawjson.Get([]byte(r.Stdout), field)), 64) // 0 if it is omitted
		return value
	}
}

func buildLoadArgs(g *testutil.Gateway, args ...string) []string {
	return append([]string{
		"-url", g.URL, "-pid", strconv.Itoa(g.Cmd.Process.Pid), "-header", "Authorization: Bearer " + testutil.Token,
	}, args...)
}

func startBaseline(b *testing.B, user *testutil.User, floorBinary string) *testutil.Gateway {
	addr := testutil.FreeAddr(b)
	_, port, _ := net.SplitHostPort(addr)
	cmd := user.NewProcess(testutil.Build(b, "./bench/tools/baseline"), "-port", port, floorBinary)
	testutil.StartListener(b, cmd, addr)
	return &testutil.Gateway{URL: "http://" + addr + "/mcp", Cmd: cmd}
}

func BenchmarkGateway(b *testing.B) {
	const cpu = "cpu_us_per_call"
	user, floorBinary := testutil.NewUser(b), testutil.Build(b, "./bench/tools/floor")
	patchbay, baseline := user.Serve("--with", floorBinary), startBaseline(b, user, floorBinary)
	measure := func(label, field string, target float64, rounds int, args ...string) {
		medians := interleave(rounds, measureLoad(b, user, field, buildLoadArgs(patchbay, args...)...),
			measureLoad(b, user, field, buildLoadArgs(baseline, args...)...))
		printComparison("gateway: "+label, "µs", medians[0], "baseline", medians[1], target)
	}
	smallCallArgs := []string{"-c", "32", "-n", "40000", "-expect", "40002"}
	buildBlobArgs := func(bytes, calls, inFlight int) []string {
		return []string{
			"-c", strconv.Itoa(inFlight), "-n", strconv.Itoa(calls), "-tool", "blob", "-args",
			fmt.Sprintf(`{"bytes":%d}`, bytes),
		}
	}
	measure("CPU per call, legacy, 32 in flight", cpu, 3, 5, append(smallCallArgs, "-protocol", legacyEra)...)
	measure("CPU per call, modern, 32 in flight", cpu, 3, 5, append(smallCallArgs, "-protocol", modernEra)...)
	measure("CPU per call, 1 in flight", cpu, 0, 3, "-n", "10000")
	measure("median latency, 1 in flight", "p50_us", 0, 3, "-n", "10000")
	measure("CPU per 1 MB result, 32 in flight", cpu, 8, 3, buildBlobArgs(1_000_000, 128, 32)...)
	printMeasurement("gateway: peak memory after those calls", "MB", readPeakRSSMB(b, patchbay.Cmd.Process.Pid), 60)
	measure("CPU per 10 MB result, 2 in flight", cpu, 0, 1, buildBlobArgs(10_000_000, 10, 2)...)

	measureWithoutPeer := func(label string, args ...string) {
		printMeasurement("gateway: "+label, "µs", interleave(3, measureLoad(b, user, cpu, args...))[0], 0)
	}
	measureWithoutPeer("CPU per call, stdio client",
		append(smallCallArgs, "--", testutil.BinaryPath(b), "serve", "--with", floorBinary)...)
	measureWithoutPeer("CPU per call, built-in upstream (its work included)",
		buildLoadArgs(user.Serve("--with", "demo"), "-c", "32", "-n", "10000")...)
	var upstreamFlags []string
	for i := range 20 {
		upstreamFlags = append(upstreamFlags, "--with", fmt.Sprintf("s%d=%s", i, floorBinary))
	}
	measureWithoutPeer("CPU per call, 20 upstreams",
		buildLoadArgs(user.Serve(upstreamFlags...), append(smallCallArgs, "-tool", "s13__add")...)...)
	measureWithoutPeer("CPU per call, HTTP upstream",
		buildLoadArgs(user.Serve("--with", startFloor(b, user, floorBinary)), smallCallArgs...)...)

	busyGateway := user.Serve("--with", floorBinary)
	for range 1000 {
		b.Cleanup(openIdleClient(b, busyGateway.URL))
	}
	printMeasurement("gateway: memory with 1,000 idle clients", "MB", readRSSMB(b, busyGateway.Cmd.Process.Pid), 0)
	measureWithoutPeer("CPU per call with 1,000 idle clients",
		buildLoadArgs(busyGateway, slices.Clone(smallCallArgs)...)...)
}

func startFloor(b *testing.B, user *testutil.User, floorBinary string) (url string) {
	addr := testutil.FreeAddr(b)
	_, port, _ := net.SplitHostPort(addr)
	testutil.StartListener(b, user.NewProcess(floorBinary, "-port", port), addr)
	return "http://" + addr + "/mcp"
}

// openIdleClient opens a legacy session and its stream.
func openIdleClient(b *testing.B, url string) (disconnect func()) {
	send := func(method, body, session string) *http.Response {
		req, _ := http.NewRequest(method, url, strings.NewReader(body))
		req.Header = http.Header{
			"Content-Type": {"application/json"}, "Authorization": {"Bearer " + testutil.Token},
			"Mcp-Session-Id": {session},
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil || resp.StatusCode != http.StatusOK {
			b.Fatalf("%s: %v, %v", method, resp, err)
		}
		return resp
	}
	opened := send(
		http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"`+legacyEra+`"}}`,
		"")
	opened.Body.Close()
	stream := send(http.MethodGet, "", opened.Header.Get("Mcp-Session-Id"))
	return func() { stream.Body.Close() }
}
