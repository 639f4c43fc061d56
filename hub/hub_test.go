package hub_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func newFaultyServer(t *testing.T, mode string) (*testutil.FaultyServer, hub.Server) {
	faultyServer := testutil.NewFaultyServer(t, mode)
	return faultyServer, hub.Server{Name: "u", Command: faultyServer.Command, Args: faultyServer.Args}
}

func newHub(t *testing.T, opts *hub.Options, servers ...hub.Server) *hub.Hub {
	t.Helper()
	h, err := hub.New(servers, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return h
}

func callTool(t *testing.T, h *hub.Hub, tool, arguments string) (string, error) {
	result, err := h.Call(t.Context(), hub.Call{
		Server: "u", Tool: tool, Arguments: []byte(arguments), Origin: hub.OriginUser,
	})
	return result.Text(), err
}

func mustCall(t *testing.T, h *hub.Hub, tool, arguments string) string {
	t.Helper()
	text, err := callTool(t, h, tool, arguments)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func hasTool(catalog *hub.Catalog, name string) bool {
	return slices.ContainsFunc(catalog.Tools, func(tool hub.Tool) bool { return tool.Name == name })
}

func TestRepeatedKillsLeakNoProcessesGoroutinesOrDescriptors(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("requires /proc")
	}
	faultyServer, server := newFaultyServer(t, "grandchild")
	countDescriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	before, existingGoroutines := countDescriptors(), goleak.IgnoreCurrent()
	h := newHub(t, nil, server)
	for range 200 {
		pid, _ := strconv.Atoi(mustCall(t, h, "pid", ""))
		process, _ := os.FindProcess(pid)
		_, _ = process.Kill(), process.Release()
		testutil.WaitUntil(t, "the status is Failed", func() bool { return h.Status()[0].State == hub.Failed })
	}
	h.Close()
	testutil.WaitUntil(t, "all resources are released", func() bool {
		return faultyServer.RunningProcessIDs() == nil && goleak.Find(existingGoroutines) == nil &&
			countDescriptors() <= before+2
	})
	if len(faultyServer.ProcessIDs()) != 400 {
		t.Errorf("%d processes ran", len(faultyServer.ProcessIDs()))
	}
}

func TestCallReportsCrashWithoutRetrying(t *testing.T) {
	t.Parallel()
	faultyServer, server := newFaultyServer(t, "crash-on-call")
	h := newHub(t, nil, server)
	_, err := callTool(t, h, "add", `{"a":1,"b":2}`)
	serverErr, ok := errors.AsType[*hub.ServerError](err)
	if !ok || !strings.Contains(serverErr.Error(), "database connection lost") {
		t.Fatalf("got %v", err)
	}
	if got := mustCall(t, h, "add", `{"a":2,"b":3}`); got != "5" ||
		strings.Count(faultyServer.Journal(), "tools/call") != 2 {
		t.Errorf("got %q after:\n%s", got, faultyServer.Journal())
	}
}

func TestRestartsBackOff(t *testing.T) {
	t.Parallel()
	faultyServer, server := newFaultyServer(t, "exit-at-start")
	server.Protocol = "legacy"
	h := newHub(t, nil, server)
	startTime := time.Now()
	for range 100 {
		if _, err := callTool(t, h, "add", ""); err == nil || !strings.Contains(err.Error(), "UNRULY_API_KEY") {
			t.Fatalf("got %v", err)
		}
	}
	if starts := len(faultyServer.ProcessIDs()); starts > 6+int(time.Since(startTime).Seconds()) {
		t.Errorf("100 calls made %d starts", starts)
	}
}

func TestCatalogUsesCacheFileAndTracksListChanges(t *testing.T) {
	t.Parallel()
	faultyServer, server := newFaultyServer(t, "list-changed")
	opts := &hub.Options{CacheDir: t.TempDir()}
	server.Required, server.Lazy = true, true
	first := newHub(t, opts, server)
	catalog := first.Catalog(t.Context())
	if !hasTool(catalog, "add") || hasTool(catalog, "late") || catalog.Instructions["u"] != "Mind the gap." {
		t.Fatalf("got %+v", catalog)
	}
	mustCall(t, first, "add", "")
	testutil.WaitUntil(t, "the new tool is listed", func() bool { return hasTool(first.Catalog(t.Context()), "late") })
	first.Close()

	second := newHub(t, opts, server)
	if catalog := second.Catalog(t.Context()); !hasTool(catalog, "late") || len(faultyServer.ProcessIDs()) != 1 {
		t.Errorf("got %+v and the PIDs %v for a lazy server with cached tools", catalog, faultyServer.ProcessIDs())
	}
	if _, err := callTool(t, second, "late", ""); !errors.Is(err, hub.ErrUnknownTool) {
		t.Errorf("got %v for a tool that exists only in the cache file", err)
	}
	server.Env = map[string]string{"OTHER": "entry"}
	if hasTool(newHub(t, opts, server).Catalog(t.Context()), "late") {
		t.Error("a server with a different configuration used the same cache file")
	}
}

func TestIdleServerStopsAndRestartsOnNextCall(t *testing.T) {
	t.Parallel()
	faultyServer, server := newFaultyServer(t, "ok")
	server.Idle = 300 * time.Millisecond
	h := newHub(t, nil, server)
	mustCall(t, h, "sleep", `{"ms":700}`)
	testutil.WaitUntil(t, "the server stops", func() bool {
		return h.Status()[0].State == hub.Stopped && faultyServer.RunningProcessIDs() == nil
	})
	if mustCall(t, h, "add", `{"a":2,"b":3}`) != "5" || len(faultyServer.ProcessIDs()) < 2 {
		t.Errorf("got the PIDs %v, expected a restart", faultyServer.ProcessIDs())
	}
}

func TestCallAppliesRulesAndAnnotations(t *testing.T) {
	t.Parallel()
	_, server := newFaultyServer(t, "ok")
	conditional := []hub.Rule{{Allow: "u.raw", When: map[string]json.RawMessage{"to": []byte(`"#ops"`)}}}
	for name, test := range map[string]struct {
		opts       hub.Options
		trustHints bool
		tool, args string
		expected   error
	}{
		"closed-world read":  {tool: "peek"},
		"open-world read":    {tool: "fetch", expected: hub.ErrUnapproved},
		"trusted hints":      {tool: "fetch", trustHints: true},
		"write":              {tool: "raw", trustHints: true, expected: hub.ErrUnapproved},
		"yes":                {opts: hub.Options{Yes: true}, tool: "raw"},
		"matching condition": {opts: hub.Options{Rules: conditional}, tool: "raw", args: `{"to":"#ops"}`},
		"ambiguous condition": {opts: hub.Options{Rules: conditional}, tool: "raw", args: `{}`,
			expected: hub.ErrUnapproved},
		"read in a dry run": {opts: hub.Options{DryRun: true}, tool: "peek"},
		"ask overrides allow": {
			opts: hub.Options{Yes: true, Rules: []hub.Rule{{Allow: "*"}, {Ask: "peek"}}},
			tool: "peek", expected: hub.ErrUnapproved,
		},
		"dry run overrides ask": {
			opts: hub.Options{DryRun: true, Rules: []hub.Rule{{Ask: "*"}}},
			tool: "raw", expected: hub.ErrDryRun,
		},
		"deny overrides dry run": {
			opts: hub.Options{DryRun: true, Yes: true, Rules: []hub.Rule{{Deny: "u.*"}}},
			tool: "raw", expected: hub.ErrDenied,
		},
	} {
		server.TrustHints = test.trustHints
		request := hub.Call{Server: "u", Tool: test.tool, Arguments: []byte(test.args)}
		if _, err := newHub(t, &test.opts, server).Call(t.Context(), request); !errors.Is(err, test.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, test.expected)
		}
	}
}

func TestCallAnswersLegacyInputRequests(t *testing.T) {
	t.Parallel()
	_, server := newFaultyServer(t, "ok")
	opts := &hub.Options{Timeout: 2 * time.Second, Elicitation: true, Sampling: true, Roots: []string{"/somewhere"}}
	h := newHub(t, opts, server)
	callAskTool := func(arguments string, respond func() string) string {
		result, err := h.Call(t.Context(), hub.Call{
			Server: "u", Tool: "ask", Arguments: []byte(arguments), Origin: hub.OriginUser,
			Ask: func(context.Context, hub.InputRequest) (json.RawMessage, error) { return []byte(respond()), nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		return result.Text()
	}
	testutil.AssertContains(t, callAskTool(`{}`, func() string {
		time.Sleep(3 * time.Second) // exceeds the timeout, which must not include the wait for the user
		return `{"action":"accept"}`
	}), `"id":"q1","result":{"action":"accept"}`)
	testutil.AssertContains(t, callAskTool(`{"method":"sampling/createMessage"}`, nil), "needs approval")
	// The server has a directory argument, so it must receive no roots.
	testutil.AssertContains(t, callAskTool(`{"method":"roots/list"}`, nil), `{"roots":[]}`)
}

func TestSubscribeResubscribesAfterRestart(t *testing.T) {
	t.Parallel()
	faultyServer, server := newFaultyServer(t, "ok")
	h := newHub(t, nil, server)
	var updates atomic.Int32
	stop, err := h.Subscribe(t.Context(), nil, "u", "note://today", func(json.RawMessage) { updates.Add(1) })
	if err != nil {
		t.Fatal(err)
	}
	if _, err := callTool(t, h, "exit", ""); err == nil {
		t.Fatal("the server did not exit")
	}
	testutil.WaitUntil(t, "the hub resubscribes", func() bool {
		return strings.Count(faultyServer.Journal(), "resources/subscribe") == 2
	})
	mustCall(t, h, "touch", "")
	if updates.Load() != 1 {
		t.Errorf("%d updates", updates.Load())
	}
	stop()
	testutil.WaitUntil(t, "the hub unsubscribes", func() bool {
		return strings.Contains(faultyServer.Journal(), "resources/unsubscribe")
	})
}
