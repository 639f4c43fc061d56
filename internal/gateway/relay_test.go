package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const twoTokens = `"tokens":[{"name":"a","token":"made-up-a"},` +
	`{"name":"b","token":"made-up-b","rules":[{"deny":"u.blob"}]}]`

// serveFaultyServer starts a gateway to one faulty server, named "u", in the given mode.
func serveFaultyServer(t *testing.T, mode string) *testutil.Gateway {
	return testutil.NewUser(t).Serve("--with", testutil.NewFaultyServer(t, mode).With("u"))
}

func serveConfig(t *testing.T, members string, flags ...string) *testutil.Gateway {
	user := testutil.NewUser(t)
	return user.Serve(append(flags, "--config", user.WriteFile("c.json", "{"+members+"}"))...)
}

func TestPayloadsPassUnchanged(t *testing.T) {
	runInBothEras(t, func(t *testing.T, version string) {
		c := connect(t, serveFaultyServer(t, "big-ints"), version, testutil.Token)
		response := c.callTool("raw", "{\"z\":9007199254740993,\n\"a\":1.0}")
		testutil.AssertContains(t, response.Raw, `"result":{"futureField":"keep me","content":[`,
			`{"type":"hologram","frames":3}],"structuredContent":{"id":9007199254740993,"unknownField":[1.0,null]},`+
				`"_meta":{"example.com/id":9007199254740993}`)
		testutil.AssertContains(t, response.Get("result.content.0.text").Str, `{"z":9007199254740993, "a":1.0}`)
		testutil.AssertNotContains(t, response.Raw, testutil.Token, "io.modelcontextprotocol")
		testutil.AssertContains(t, c.callTool("fail", "{}").Raw,
			`"error":{"code":-32001,"message":"no","data":{"z":9007199254740993,"a":1.0},"hint":"kept"}`)

		for _, id := range []string{`9007199254740993`, `"世\u0041"`} {
			request := c.buildRequest("tools/list", "{}")
			request = strings.Replace(request, fmt.Sprintf(`"id":%d`, c.lastID.Load()), `"id":`+id, 1)
			_, body := c.fetchStatus(http.MethodPost, request)
			testutil.AssertContains(t, body, `"id":`+id+",")
		}
		missingResponse, _ := c.roundTrip("resources/read", `{"uri":"note://never"}`)
		expected := map[string]int64{modern: -32602, legacy: -32002}[version]
		if got := missingResponse.Get("error.code").Int(); got != expected {
			t.Errorf("got code %d for a missing resource, expected %d", got, expected)
		}
		const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		_, body := c.fetchStatus(http.MethodPost, c.buildRequest("tools/call", `{"name":"raw"}`), "Traceparent", parent)
		testutil.AssertContains(t, body, parent)
	})
}

func TestMultipleServersAreMerged(t *testing.T) {
	runInBothEras(t, func(t *testing.T, version string) {
		a, b := testutil.NewFaultyServer(t, "paged"), testutil.NewFaultyServer(t, "odd-names")
		exitingServer := testutil.NewFaultyServer(t, "exit-at-start")
		g := testutil.NewUser(t).Serve(
			"--with", a.With("a"), "--with", b.With("b"), "--with", "demo", "--with", exitingServer.With("dead"))
		c := connect(t, g, version, testutil.Token)
		testutil.WaitUntil(t, "all are listed", func() bool {
			return strings.Count(c.list("tools/list"), `__add"`) == 3
		})
		testutil.AssertContains(t, c.callToolText("b__fs.read", "{}"), "fs.read")
		testutil.AssertContains(t, c.callToolText("dead__add", "{}"), "UNRULY_API_KEY")
		testutil.AssertContains(t, c.callToolText("add", "{}"), "SERVER__NAME")
		testutil.AssertContains(t, c.list("resources/list"), `"note://today"`, `"patchbay:b/note://today"`)
		for uri, expected := range map[string]string{
			"note://today": "paged", "patchbay:b/note://today": "odd-names",
			"greeting://x": "Hello, x!", "no://where": "not found",
		} {
			response, _ := c.roundTrip("resources/read", fmt.Sprintf(`{"uri":%q}`, uri))
			testutil.AssertContains(t, response.Raw, expected)
		}
	})
}

func TestUnresponsiveServerDoesNotDelayOthers(t *testing.T) {
	t.Parallel()
	unresponsiveServer := testutil.NewFaultyServer(t, "never-ready")
	g := testutil.NewUser(t).Serve("--with", unresponsiveServer.With("hung"), "--with", "demo", "--timeout", "1h")
	c := connect(t, g, modern, testutil.Token)
	greeting, _ := c.roundTrip("resources/read", `{"uri":"greeting://x"}`)
	testutil.AssertContains(t, greeting.Raw, "Hello, x!")
	testutil.AssertContains(t, c.list("tools/list"), "demo__add")
	testutil.AssertContains(t, c.callToolText("demo__add", `{"a":2,"b":3}`), "5")
}

func TestMultiRoundInputIsTranslatedBetweenEras(t *testing.T) {
	runInBothEras(t, func(t *testing.T, version string) {
		c := connect(t, serveConfig(t, fmt.Sprintf(`"mcpServers":{"old":%s,"new":{"command":%q,"protocol":"modern"}}`,
			testutil.NewFaultyServer(t, "ok").Entry(), testutil.BuildEverythingServer(t))), version, testutil.Token)
		testutil.AssertContains(t, c.callToolText("old__ask", `{"rounds":3}`), `"id":"q3","result":{"action":"accept"`)
		testutil.AssertContains(t, c.callToolText("old__ask", `{"method":"sampling/createMessage"}`),
			`"result":{"action"`)
		testutil.AssertContains(t, c.callToolText("new__test_input_required_result_multi_round", "{}"), "A likes red")
	})
}

func TestInputRequestIsRoutedOnlyToCallingClient(t *testing.T) {
	t.Parallel()
	u := testutil.NewFaultyServer(t, "ok")
	g := serveConfig(t, `"mcpServers":{"u":`+u.Entry()+`},`+twoTokens)
	a, b := connect(t, g, legacy, "made-up-a"), connect(t, g, legacy, "made-up-b")

	// While two clients have calls in flight, a server's request is ambiguous.
	sleepCtx, cancelSleep := context.WithCancel(t.Context())
	sleepRequest := b.buildRequest("tools/call", `{"name":"sleep","arguments":{"ms":60000}}`)
	go func() { _ = b.post(sleepCtx, sleepRequest).Body.Close() }()
	testutil.WaitUntil(t, "b sleeps", func() bool { return strings.Contains(u.Journal(), "sleep") })
	if _, logs := a.roundTrip("tools/call", `{"name":"log","arguments":{"message":"whose?"}}`); logs != "" {
		t.Errorf("a got %s", logs)
	}
	testutil.AssertContains(t, a.callToolText("ask", "{}"), "cannot tell which client")
	b.fetchStatus(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	testutil.WaitUntil(t, "the server receives the cancellation", func() bool {
		return strings.Contains(u.Journal(), "notifications/cancelled")
	})
	cancelSleep()

	// After the first request for input, calls are serialized per client.
	var waitGroup sync.WaitGroup
	for i, c := range []*client{a, b, connect(t, g, modern, "made-up-a"), connect(t, g, modern, "made-up-b")} {
		clientAnswer := fmt.Sprint("client ", i)
		c.respondToInput = func(request gjson.Result) string {
			testutil.AssertContains(t, request.Raw, clientAnswer)
			return fmt.Sprintf(`{"action":"accept","content":{"from":%q}}`, clientAnswer)
		}
		waitGroup.Go(func() {
			for range 3 {
				testutil.AssertContains(t, c.callToolText("ask", fmt.Sprintf(`{"ms":20,"message":%q}`, clientAnswer)),
					clientAnswer)
			}
		})
	}
	waitGroup.Wait()
	_, logs := a.roundTrip("tools/call", `{"name":"log","arguments":{"message":"mine"}}`)
	if !strings.Contains(logs, "mine") {
		t.Errorf("a got %q", logs)
	}
}

func TestSuspendedCallIsBoundToItsToken(t *testing.T) {
	t.Parallel()
	u := testutil.NewFaultyServer(t, "ok")
	g := serveConfig(t, `"mcpServers":{"u":`+u.Entry()+`},`+twoTokens)
	a, b := connect(t, g, modern, "made-up-a"), connect(t, g, modern, "made-up-b")
	askResponse, _ := a.roundTrip("tools/call", `{"name":"ask"}`)
	retry := a.buildRetryParams(`{"name":"ask"}`, askResponse)
	testutil.AssertContains(t, a.callToolText("add", `{"a":2,"b":3}`), "5") // its principal is not blocked indefinitely
	for _, step := range []struct {
		c        *client
		expected string
	}{{b, "-32602"}, {a, "accept"}, {a, "-32602"}} {
		response, _ := step.c.roundTrip("tools/call", retry)
		testutil.AssertContains(t, response.Raw, step.expected)
	}
	if calls := strings.Count(u.Journal(), `"name":"ask"`); calls != 1 {
		t.Errorf("the tool ran %d times, expected 1", calls)
	}
}

func TestProgressKeepsEachClientsToken(t *testing.T) {
	runInBothEras(t, func(t *testing.T, version string) {
		g := serveFaultyServer(t, "ok")
		var waitGroup sync.WaitGroup
		for _, clientAnswer := range []string{"first", "second"} {
			c := connect(t, g, version, testutil.Token)
			waitGroup.Go(func() {
				arguments := `{"ms":30,"ticks":5,"message":"` + clientAnswer + `"}`
				params := `{"name":"sleep","arguments":` + arguments + `,"_meta":{"progressToken":"same"}}`
				_, progress := c.roundTrip("tools/call", params)
				if strings.Count(progress, clientAnswer) != 5 ||
					strings.Count(progress, `"progressToken":"same"`) != 5 {
					t.Errorf("%s got %s", clientAnswer, progress)
				}
			})
		}
		waitGroup.Wait()
	})
}

func TestDisconnectCancelsModernCall(t *testing.T) {
	t.Parallel()
	u := testutil.NewFaultyServer(t, "ok")
	c := connect(t, testutil.NewUser(t).Serve("--with", u.With("u")), modern, testutil.Token)
	ctx, disconnect := context.WithCancel(t.Context())
	go func() {
		_ = c.post(ctx, c.buildRequest("tools/call", `{"name":"sleep","arguments":{"ms":60000}}`)).Body.Close()
	}()
	testutil.WaitUntil(t, "the call runs", func() bool { return strings.Contains(u.Journal(), "sleep") })
	disconnect()
	testutil.WaitUntil(t, "the call is cancelled", func() bool {
		return strings.Contains(u.Journal(), "notifications/cancelled")
	})
}

func TestNotificationsAreSentOnlyToSubscribers(t *testing.T) {
	runInBothEras(t, func(t *testing.T, version string) {
		g := serveFaultyServer(t, "list-changed")
		subscriber, other := connect(t, g, version, testutil.Token), connect(t, g, version, testutil.Token)
		subscribed, unsubscribed := subscriber.listen("note://today"), other.listen()
		other.callTool("touch", "{}")
		testutil.AssertContains(t, (<-subscribed).Raw+(<-subscribed).Raw, "resources/updated", "tools/list_changed")
		testutil.AssertContains(t, (<-unsubscribed).Raw, "tools/list_changed")
		testutil.AssertContains(t, other.list("tools/list"), `"late"`)
	})
}

func TestProcessesAreSharedUnlessIsolated(t *testing.T) {
	t.Parallel()
	g := serveConfig(t, fmt.Sprintf(`"mcpServers":{"shared":%s,"own":%s},%s`,
		testutil.NewFaultyServer(t, "ok").Entry(), testutil.NewFaultyServer(t, "ok").Entry(`"isolate":true`),
		twoTokens))
	a, b := connect(t, g, legacy, "made-up-a"), connect(t, g, modern, "made-up-b")
	modernA := connect(t, g, modern, "made-up-a")
	pid := func(c *client, server string) string { return c.callToolText(server+"__pid", "{}") }
	if pid(a, "shared") != pid(b, "shared") || pid(a, "own") != pid(modernA, "own") || pid(a, "own") == pid(b, "own") {
		t.Errorf("shared: %s, %s; own: %s, %s, %s",
			pid(a, "shared"), pid(b, "shared"), pid(a, "own"), pid(modernA, "own"), pid(b, "own"))
	}
	testutil.AssertContains(t, a.callTool("shared__task", "{}").Raw, `"task":{"taskId":"t1"`)
	a.capabilities, b.capabilities = taskCapabilities, taskCapabilities
	for c, expected := range map[*client]string{a: "working", b: "unknown task"} {
		response, _ := c.roundTrip("tasks/get", `{"taskId":"t1"}`)
		testutil.AssertContains(t, response.Raw, expected)
	}
}

func TestRulesAreEnforced(t *testing.T) {
	runInBothEras(t, func(t *testing.T, version string) {
		u := testutil.NewFaultyServer(t, "ok")
		const rules = `"rules":[{"deny":"u.exit"},{"deny":"u.raw","when":{"to":"all"}},{"ask":"u.pid"}]`
		g := serveConfig(t, `"mcpServers":{"u":`+u.Entry(`"exclude":["env"]`)+`},`+rules+","+twoTokens)
		c := connect(t, g, version, "made-up-b")
		testutil.AssertNotContains(t, c.list("tools/list"), `"exit"`, `"env"`, `"blob"`)
		testutil.AssertContains(t, connect(t, g, version, "made-up-a").list("tools/list"), `"blob"`)
		for _, params := range []string{
			`{"name":"exit"}`, `{"name":"\u0065xit"}`, `{"name":"EXIT"}`, `{"name":"env"}`, `{"name":"blob"}`,
			`{"name":"add","name":"exit"}`, `{"name":"add","Name":"exit"}`, `{"name":"add","n\u0061me":"exit"}`,
			`{"name":"raw","arguments":{"to":"\u0061ll"}}`, `{"name":"raw","arguments":{"to":"all","to":"me"}}`,
			`{"name":"raw","arguments":{"to":"me"},"arguments":{"to":"all"}}`,
		} {
			response, _ := c.roundTrip("tools/call", params)
			if !response.Get("error").Exists() && !response.Get("result.isError").Bool() {
				t.Errorf("%s: got %s", params, response.Raw)
			}
		}
		c.respondToInput = func(request gjson.Result) string {
			testutil.AssertContains(t, request.Raw, "Run u.pid")
			return `{"action":"decline"}`
		}
		testutil.AssertContains(t, c.callToolText("pid", "{}"), "declined")
		testutil.AssertNotContains(t, u.Journal(), "tools/call")
		c.respondToInput = func(gjson.Result) string { return `{"action":"accept"}` }
		testutil.AssertContains(t, fmt.Sprint(u.ProcessIDs()), c.callToolText("pid", "{}"))
		c.capabilities = "{}"
		if version == modern {
			testutil.AssertContains(t, c.callToolText("pid", "{}"), "no user to ask")
		}
	})
}

func TestCompactModeSearchesCallsAndIsolatesHandles(t *testing.T) {
	runInBothEras(t, func(t *testing.T, version string) {
		servers := `"mcpServers":{"u":` + testutil.NewFaultyServer(t, "ok").Entry() + `}`
		g := serveConfig(t, servers+`,"rules":[{"allow":"u.blob"}],`+twoTokens, "--compact")
		a, b := connect(t, g, version, "made-up-a"), connect(t, g, version, "made-up-b")
		testutil.AssertContains(t, a.list("tools/list"), `"search_tools"`, `"call_tool"`, `"read_result"`)
		testutil.AssertContains(t, a.callToolText("search_tools", `{"query":"add"}`), "The add tool.")
		a.respondToInput = func(gjson.Result) string { return `{"action":"decline"}` }
		testutil.AssertContains(t, a.callToolText("call_tool", `{"name":"fetch","arguments":{}}`), "fetch")
		testutil.AssertContains(t, a.callToolText("call_tool", `{"name":"add","arguments":{"a":1,"b":2}}`), "declined")

		preview := a.callToolText("call_tool", `{"name":"blob","arguments":{"bytes":100000}}`)
		handle := regexp.MustCompile(`res_[a-z0-9]+`).FindString(preview)
		if len(preview) > 6000 || handle == "" {
			t.Fatalf("got %.7000s", preview)
		}
		testutil.AssertContains(t, a.callToolText("read_result", `{"handle":"`+handle+`"}`), "xxxxxxxx")
		testutil.AssertNotContains(t, b.callToolText("read_result", `{"handle":"`+handle+`"}`), "xxxxxxxx")
	})
}
