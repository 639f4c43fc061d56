package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestInputRequestOutlivesCallThatDeliveredIt(t *testing.T) {
	t.Parallel()
	u := testutil.NewFaultyServer(t, "ok")
	c := connect(t, testutil.NewUser(t).Serve("--with", u.With("u")), legacy, testutil.Token)
	call := func(params string) {
		var requests []gjson.Result
		respondToAll := func() {
			for _, request := range requests {
				c.sendResponse(request, `{"action":"accept"}`)
			}
		}
		defer respondToAll()
		for m := range c.stream("tools/call", params) {
			if m.Get("method").Str != "elicitation/create" {
				continue
			}
			requests = append(requests, m)
			if strings.Contains(params, "ask") {
				respondToAll() // on a loaded machine, this call may be the only one in flight
			}
		}
	}
	go call(`{"name":"ask","arguments":{"ms":400}}`)
	testutil.WaitUntil(t, "the first call runs", func() bool { return strings.Contains(u.Journal(), `"name":"ask"`) })
	// the newer call delivers the request, and ends before the response
	call(`{"name":"sleep","arguments":{"ms":1000}}`)
	testutil.WaitUntil(t, "the server has the response", func() bool {
		return strings.Contains(u.Journal(), `"id":"q1"`)
	})
	testutil.AssertContains(t, u.Journal(), `"id":"q1","result":{"action":"accept"}`)
}

func TestInputRequestsPassThroughChainedGateways(t *testing.T) {
	t.Parallel()
	inner := testutil.NewUser(t).Serve("--with", testutil.NewFaultyServer(t, "ok").With("u"))
	entry := fmt.Sprintf(`{"url":%q,"headers":{"Authorization":"Bearer %s"}}`, inner.URL, testutil.Token)
	c := connect(t, serveConfig(t, `"mcpServers":{"inner":`+entry+`}`), modern, testutil.Token)
	testutil.AssertContains(t, c.callToolText("ask", `{"rounds":2}`), `"id":"q2","result":{"action":"accept"`)
}

func TestArgumentsKeyInDifferentCaseIsRejected(t *testing.T) {
	t.Parallel()
	u := testutil.NewFaultyServer(t, "ok")
	c := connect(t, serveConfig(t, `"mcpServers":{"u":`+u.Entry()+`},"rules":[{"ask":"raw"}]`), legacy, testutil.Token)
	response, _ := c.roundTrip("tools/call", `{"name":"raw","Arguments":{"unseen":1}}`)
	testutil.AssertContains(t, response.Raw, "-32602")
	testutil.AssertNotContains(t, u.Journal(), "unseen")
}

func TestProgressBurstIsDeliveredCompletely(t *testing.T) {
	t.Parallel()
	c := connect(t, serveFaultyServer(t, "ok"), modern, testutil.Token)
	count := -1 // excludes the response
	for range c.stream("tools/call", `{"name":"sleep","arguments":{"ticks":20000},"_meta":{"progressToken":1}}`) {
		count++
	}
	if count != 20000 {
		t.Errorf("got %d notifications, expected 20000", count)
	}
}
