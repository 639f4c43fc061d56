package gateway_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const modern, legacy = "2026-07-28", "2025-11-25"

// TestMain raises the parallelism, because these tests mostly wait for timeouts and subprocesses.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12")
	m.Run()
}

// A client sends raw JSON over HTTP, so that tests can assert on exact bytes.
type client struct {
	t                   *testing.T
	url, token, version string
	capabilities        string
	session             string
	lastID              atomic.Int64
	// respondToInput returns the result for a server's request for input.
	respondToInput func(request gjson.Result) string
}

func connect(t *testing.T, g *testutil.Gateway, version, token string) *client {
	c := &client{t: t, url: g.URL, token: token, version: version, capabilities: `{"elicitation":{},"sampling":{}}`}
	c.respondToInput = func(gjson.Result) string { return `{"action":"accept","content":{"name":"A","color":"red"}}` }
	if version == legacy {
		params := `{"protocolVersion":"` + legacy + `","capabilities":` + c.capabilities + `}`
		resp := c.post(t.Context(), `{"jsonrpc":"2.0","id":0,"method":"initialize","params":`+params+`}`)
		defer resp.Body.Close()
		c.session = resp.Header.Get("Mcp-Session-Id")
		if c.session == "" {
			t.Fatalf("initialize: %s", resp.Status)
		}
	}
	return c
}

func runInBothEras(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{modern, legacy} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// do sends an HTTP request. header contains alternating names and values; an empty value removes the header.
func (c *client) do(ctx context.Context, method, body string, header ...string) *http.Response {
	req, _ := http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body))
	params := gjson.Get(body, "params")
	subject := params.Get("name").Str + params.Get("uri").Str + params.Get("taskId").Str
	header = append([]string{
		"Content-Type", "application/json", "Authorization", "Bearer " + c.token, "Mcp-Protocol-Version", c.version,
		"Mcp-Session-Id", c.session, "Mcp-Method", gjson.Get(body, "method").Str, "Mcp-Name", subject,
	}, header...)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
		if header[i+1] == "" {
			req.Header.Del(header[i])
		}
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return &http.Response{Status: err.Error(), Body: http.NoBody}
	}
	return resp
}

func (c *client) post(ctx context.Context, body string) *http.Response {
	return c.do(ctx, http.MethodPost, body)
}

func (c *client) fetchStatus(method, body string, header ...string) (int, string) {
	resp := c.do(c.t.Context(), method, body, header...)
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func (c *client) buildRequest(method, params string) string {
	if c.version == modern {
		params, _ = sjson.Set(params, `_meta.io\.modelcontextprotocol/protocolVersion`, modern)
		params, _ = sjson.SetRaw(params, `_meta.io\.modelcontextprotocol/clientCapabilities`, c.capabilities)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, c.lastID.Add(1), method, params)
}

// streamMessages returns a channel of the JSON-RPC messages in resp, and closes its body at the end.
func streamMessages(resp *http.Response) <-chan gjson.Result {
	frames := make(chan gjson.Result, 100)
	go func() {
		defer close(frames)
		defer resp.Body.Close()
		lines := bufio.NewScanner(resp.Body)
		lines.Buffer(nil, 100<<20)
		for lines.Scan() {
			if line := strings.TrimPrefix(lines.Text(), "data: "); strings.HasPrefix(line, "{") {
				frames <- gjson.Parse(line)
			}
		}
	}()
	return frames
}

// stream sends one request, and returns the messages of its response.
func (c *client) stream(method, params string) <-chan gjson.Result {
	return streamMessages(c.post(c.t.Context(), c.buildRequest(method, params))) //nolint:bodyclose // it is closed
}

// sendResponse responds to the server's request with result.
func (c *client) sendResponse(request gjson.Result, result string) {
	c.fetchStatus(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.Get("id").Raw, result))
}

// roundTrip sends one request, and returns its response and the notifications that preceded it.
func (c *client) roundTrip(method, params string) (response gjson.Result, notifications string) {
	for m := range c.stream(method, params) {
		switch {
		case !m.Get("method").Exists():
			response = m
		case m.Get("id").Exists():
			c.sendResponse(m, c.respondToInput(m))
		default:
			notifications += m.Raw
		}
	}
	return response, notifications
}

// buildRetryParams returns params with the inputResponses for an "input_required" response.
func (c *client) buildRetryParams(params string, response gjson.Result) string {
	params, _ = sjson.Delete(params, "inputResponses")
	for key, request := range response.Get("result.inputRequests").Map() {
		params, _ = sjson.SetRaw(params, "inputResponses."+key, c.respondToInput(request))
	}
	params, _ = sjson.Set(params, "requestState", response.Get("result.requestState").Str)
	return params
}

// callTool calls a tool, retrying while it requires input, and returns the final response.
func (c *client) callTool(name, arguments string) gjson.Result {
	params := fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments)
	for {
		response, _ := c.roundTrip("tools/call", params)
		if response.Get("result.resultType").Str != "input_required" {
			return response
		}
		params = c.buildRetryParams(params, response)
	}
}

func (c *client) callToolText(name, arguments string) string {
	response := c.callTool(name, arguments)
	return response.Get("result.content.0.text").Str + response.Get("error.message").Str
}

func (c *client) list(method string) string {
	response, _ := c.roundTrip(method, "{}")
	return response.Raw
}

// listen subscribes to uris and to list changes, and returns the notification stream.
func (c *client) listen(uris ...string) <-chan gjson.Result {
	if c.version == legacy {
		for _, uri := range uris {
			c.roundTrip("resources/subscribe", fmt.Sprintf(`{"uri":%q}`, uri))
		}
		return streamMessages(c.do(c.t.Context(), http.MethodGet, "")) //nolint:bodyclose // it is closed
	}
	params, _ := sjson.Set(`{"notifications":{"toolsListChanged":true}}`, "notifications.resourceSubscriptions", uris)
	stream := c.stream("subscriptions/listen", params)
	testutil.AssertContains(c.t, (<-stream).Raw, "acknowledged")
	return stream
}
