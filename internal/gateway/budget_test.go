package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// fetchPath returns the status and the body of a GET for path on the client's gateway.
func (c *client) fetchPath(path string) (int, string) {
	other := &client{t: c.t, url: strings.TrimSuffix(c.url, "/mcp") + path, token: c.token}
	return other.fetchStatus(http.MethodGet, "")
}

// readMetric returns the value of the metric name, which includes its labels.
func (c *client) readMetric(name string) int {
	_, metrics := c.fetchPath("/metrics")
	_, rest, _ := strings.Cut("\n"+metrics, "\n"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(line, 64)
	if err != nil {
		c.t.Fatalf("no metric %s in:\n%s", name, metrics)
	}
	return int(value)
}

func (c *client) postBlobCall(size int) *http.Response {
	return c.post(c.t.Context(),
		c.buildRequest("tools/call", fmt.Sprintf(`{"name":"blob","arguments":{"bytes":%d}}`, size)))
}

func TestUnreadResponsesAreCountedAndStayIntact(t *testing.T) {
	t.Parallel()
	const size, count = 16_000_000, 5
	servers := `"mcpServers":{"u":` + testutil.NewFaultyServer(t, "ok").Entry() + `},`
	g := serveConfig(t, servers+twoTokens, "--max-calls", strconv.Itoa(count))
	a, b := connect(t, g, legacy, "made-up-a"), connect(t, g, modern, "made-up-b")
	var unreadResponses []*http.Response
	for range count {
		unreadResponses = append(unreadResponses, a.postBlobCall(size))
	}
	const metric = `patchbay_unread_response_bytes{location=%q}`
	inMemory, inFiles := b.readMetric(fmt.Sprintf(metric, "memory")), b.readMetric(fmt.Sprintf(metric, "file"))
	calls := b.readMetric("patchbay_calls_in_flight")
	if inMemory > 32<<20 || inMemory+inFiles < count*size || calls != count {
		t.Errorf("%d calls are in flight, with %d bytes in memory and %d in files", calls, inMemory, inFiles)
	}
	testutil.AssertContains(t, b.callToolText("add", `{"a":2,"b":3}`), "5")
	for _, resp := range unreadResponses {
		body, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		if text := gjson.GetBytes(body, "result.content.0.text").Str; len(text) != size {
			t.Errorf("got %d bytes, %v: %.200s", len(text), err, body)
		}
	}
	testutil.WaitUntil(t, "the budget is released", func() bool {
		return b.readMetric(fmt.Sprintf(metric, "memory"))+b.readMetric(fmt.Sprintf(metric, "file"))+
			b.readMetric("patchbay_calls_in_flight") == 0
	})
}

func TestLargeBatchResponsesNeedOnlyOneSlot(t *testing.T) {
	t.Parallel()
	g := testutil.NewUser(t).Serve("--with", testutil.NewFaultyServer(t, "ok").With("u"), "--max-calls", "1")
	c := connect(t, g, legacy, testutil.Token)
	const params = `{"name":"blob","arguments":{"bytes":100000}}`
	_, body := c.fetchStatus(http.MethodPost, "["+c.buildRequest("tools/call", params)+","+
		c.buildRequest("tools/call", params)+"]")
	if !gjson.Valid(body) || len(gjson.Get(body, "1.result.content.0.text").Str) != 100_000 {
		t.Errorf("got %.200s", body)
	}
}

// postChunked sends body in a legacy session, without a Content-Length.
func (c *client) postChunked(body io.Reader) *http.Response {
	req, _ := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.url, body)
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Authorization": {"Bearer " + c.token}, "Mcp-Session-Id": {c.session},
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return &http.Response{Status: err.Error(), Body: http.NoBody}
	}
	return resp
}

func TestChunkedRequestIsCounted(t *testing.T) {
	t.Parallel()
	g := serveConfig(t, `"mcpServers":{"u":`+testutil.NewFaultyServer(t, "ok").Entry()+`},`+twoTokens)
	a, b := connect(t, g, legacy, "made-up-a"), connect(t, g, legacy, "made-up-b")
	body, upload := io.Pipe()
	go func() {
		_, _ = io.WriteString(upload, strings.Repeat(" ", 1<<20))
		testutil.WaitUntil(t, "the maximum size is reserved", func() bool {
			return b.readMetric("patchbay_request_bytes") == 64<<20
		})
		testutil.AssertContains(t, b.callToolText("add", `{"a":2,"b":3,"pad":"`+strings.Repeat("x", 2<<20)+`"}`), "5")
		_, _ = io.WriteString(upload, a.buildRequest("ping", "{}"))
		upload.Close()
	}()
	response := <-streamMessages(a.postChunked(body)) //nolint:bodyclose // streamMessages closes it
	testutil.AssertContains(t, response.Raw, `"result":{}`)
	testutil.WaitUntil(t, "the budget is released", func() bool { return b.readMetric("patchbay_request_bytes") == 0 })
}

// storeResult calls the tool blob through call_tool, and returns the arguments that read its result.
func (c *client) storeResult(size int) string {
	preview := c.callToolText("call_tool", fmt.Sprintf(`{"name":"blob","arguments":{"bytes":%d}}`, size))
	return `{"handle":"` + regexp.MustCompile(`res_[a-z0-9]+`).FindString(preview) + `"}`
}

func TestResultsOfOneTokenDoNotEvictThoseOfAnother(t *testing.T) {
	t.Parallel()
	servers := `"mcpServers":{"u":` + testutil.NewFaultyServer(t, "ok").Entry() + `},"rules":[{"allow":"u.blob"}],`
	g := serveConfig(t, servers+twoTokens, "--compact")
	largeClient, smallClient := connect(t, g, modern, "made-up-a"), connect(t, g, modern, testutil.Token)
	smallClientHandle, largeClientHandle := smallClient.storeResult(40_000), largeClient.storeResult(40_000)
	for range 1000 {
		largeClient.storeResult(40_000)
	}
	testutil.AssertContains(t, smallClient.callToolText("read_result", smallClientHandle), "xxxxxxxx")
	testutil.AssertNotContains(t, largeClient.callToolText("read_result", largeClientHandle), "xxxxxxxx")
}
