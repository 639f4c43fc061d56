//go:build integration

package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A cluster is two replicas with a shared store, each with its own process of one faulty server.
type cluster struct {
	store         *testutil.Valkey
	upstream      *testutil.FaultyServer
	first, second *testutil.Gateway
}

func startCluster(t *testing.T, rules string, flags ...string) *cluster {
	t.Parallel()
	c := &cluster{store: testutil.StartValkey(t), upstream: testutil.NewFaultyServer(t, "ok")}
	members := `"mcpServers":{"u":` + c.upstream.Entry() + `},"rules":[` + rules + `],` + twoTokens
	flags = append(flags, "--store", c.store.URL)
	c.first, c.second = serveConfig(t, members, flags...), serveConfig(t, members, flags...)
	return c
}

// moveTo returns a client with the same credentials and session that sends its requests to replica.
func (c *client) moveTo(replica *testutil.Gateway) *client {
	movedClient := connect(c.t, replica, modern, c.token)
	movedClient.version, movedClient.session = c.version, c.session
	movedClient.lastID.Store(c.lastID.Load() + 1000)
	return movedClient
}

func killReplica(replica *testutil.Gateway) { _, _ = replica.Cmd.Process.Kill(), replica.Cmd.Wait() }

func TestLegacySessionWorksOnEveryReplica(t *testing.T) {
	cluster := startCluster(t, "")
	first := connect(t, cluster.first, legacy, "made-up-a")
	second := first.moveTo(cluster.second)

	// The response to a request for input, and a cancellation, reach the replica that has the call.
	for message := range second.stream("tools/call", `{"name":"ask"}`) {
		if message.Get("method").Exists() {
			first.sendResponse(message, `{"action":"accept","content":{"via":"first"}}`)
		} else {
			testutil.AssertContains(t, message.Raw, "via")
		}
	}
	go second.fetchStatus(http.MethodPost,
		`{"jsonrpc":"2.0","id":"long","method":"tools/call","params":{"name":"sleep","arguments":{"ms":600000}}}`)
	testutil.WaitUntil(t, "the call runs", func() bool { return strings.Contains(cluster.upstream.Journal(), "sleep") })
	first.fetchStatus(http.MethodPost,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"long"}}`)
	testutil.WaitUntil(t, "the call is cancelled", func() bool {
		return strings.Contains(cluster.upstream.Journal(), "notifications/cancelled")
	})

	// An update from the second replica's process reaches the stream on the first.
	notifications := first.listen("note://today")
	second.callTool("touch", "{}")
	testutil.AssertContains(t, (<-notifications).Raw, "resources/updated")

	otherPrincipalClient := first.moveTo(cluster.second)
	otherPrincipalClient.token = "made-up-b"
	testutil.AssertContains(t, otherPrincipalClient.callToolText("add", "{}"), "unknown session")
	second.fetchStatus(http.MethodDelete, "")
	testutil.AssertContains(t, first.callToolText("add", "{}"), "unknown session")
	for range notifications { // the stream ends too
	}
}

func TestRetryReachesReplicaWithSuspendedCall(t *testing.T) {
	cluster := startCluster(t, "")
	first := connect(t, cluster.first, modern, "made-up-a")
	second := first.moveTo(cluster.second)
	const params = `{"name":"ask","arguments":{"rounds":2}}`
	response, _ := first.roundTrip("tools/call", params)
	unauthorizedResponse, _ := connect(t, cluster.second, modern, "made-up-b").roundTrip("tools/call",
		first.buildRetryParams(params, response))
	testutil.AssertContains(t, unauthorizedResponse.Raw, "-32602")
	for range 2 {
		response, _ = second.roundTrip("tools/call", first.buildRetryParams(params, response))
	}
	testutil.AssertContains(t, response.Get("result.content.0.text").Str, `"id":"q2","result":{"action":"accept"`)

	response, _ = first.roundTrip("tools/call", params)
	killReplica(cluster.first)
	response, _ = second.roundTrip("tools/call", first.buildRetryParams(params, response))
	testutil.AssertContains(t, response.Get("error.message").Str, "the replica that", "stopped")
}

func TestTaskIsOwnedAcrossReplicas(t *testing.T) {
	cluster := startCluster(t, "")
	first := connect(t, cluster.first, legacy, "made-up-a")
	second := first.moveTo(cluster.second)
	first.callTool("task", "{}")
	for c, expected := range map[*client]string{
		second: "working", connect(t, cluster.second, legacy, "made-up-b"): "unknown task",
	} {
		response, _ := c.roundTrip("tasks/get", `{"taskId":"t1"}`)
		testutil.AssertContains(t, response.Raw, expected)
	}
	testutil.AssertContains(t, second.list("tasks/list"), `"taskId":"t1"`)
	_, metrics := second.fetchPath("/metrics")
	testutil.AssertNotContains(t, metrics, "patchbay_requests_total") // the first replica served them
}

func TestResultHandleSurvivesItsReplica(t *testing.T) {
	cluster := startCluster(t, `{"allow":"u.blob"}`, "--compact")
	first := connect(t, cluster.first, legacy, "made-up-a")
	handle := first.storeResult(100_000)
	killReplica(cluster.first)
	testutil.AssertContains(t, first.moveTo(cluster.second).callToolText("read_result", handle), "xxxxxxxx")
	other := connect(t, cluster.second, legacy, "made-up-b")
	testutil.AssertNotContains(t, other.callToolText("read_result", handle), "xxxxxxxx")
}

func TestStoreOutageAffectsOnlyWhatNeedsTheStore(t *testing.T) {
	cluster := startCluster(t, `{"limit":"u.pid","perMinute":100}`)
	modernClient, legacyClient := connect(t, cluster.first, modern, "made-up-a"),
		connect(t, cluster.first, legacy, "made-up-a")
	movedClient := legacyClient.moveTo(cluster.second)
	cluster.store.Stop()
	for _, c := range []*client{modernClient, legacyClient} {
		testutil.AssertContains(t, c.callToolText("add", `{"a":2,"b":3}`), "5")
	}
	for c, body := range map[*client]string{
		modernClient: modernClient.buildRequest("tools/call", `{"name":"pid"}`),
		legacyClient: legacyClient.buildRequest("initialize", "{}"),
		movedClient:  movedClient.buildRequest("ping", "{}"),
	} {
		status, response := c.fetchStatus(http.MethodPost, body)
		testutil.AssertContains(t, fmt.Sprint(status, response), "503", "store is unavailable")
	}
	testutil.AssertNotContains(t, cluster.upstream.Journal()+cluster.first.Log(), `"name":"pid"`,
		"made-up-store-password")
	cluster.store.Start()
	testutil.WaitUntil(t, "the session and the limit work again", func() bool {
		return movedClient.callTool("pid", "{}").Get("result.content").Exists()
	})
}

func TestPlainModernCallDoesNotUseStore(t *testing.T) {
	cluster := startCluster(t, `{"limit":"u.pid","perMinute":100}`)
	c := connect(t, cluster.first, modern, "made-up-a")
	countCommands := func(tool string) int {
		before := cluster.store.CountCommands()
		for range 20 {
			if response := c.callTool(tool, "{}"); response.Get("result.content").Type == gjson.Null {
				t.Fatal(response.Raw)
			}
		}
		return cluster.store.CountCommands() - before
	}
	if unlimitedCount, limited := countCommands("add"), countCommands("pid"); unlimitedCount != 0 || limited != 20 {
		t.Errorf("20 plain calls made %d trips to the store, and 20 limited calls made %d", unlimitedCount, limited)
	}
}
