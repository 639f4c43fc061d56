package gateway_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestHTTPRejectsInvalidRequests(t *testing.T) {
	t.Parallel()
	g := serveConfig(t, `"mcpServers":{"demo":{"builtin":"demo"}},`+twoTokens,
		"--max-sessions", "1", "--allow-host", "mcp.example")
	c := connect(t, g, legacy, "made-up-a")
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for name, test := range map[string]struct {
		body     string
		header   []string
		expected int
	}{
		"plain":             {ping, nil, 200},
		"allowed host":      {ping, []string{"Host", "mcp.example:443", "Origin", "https://mcp.example"}, 200},
		"batch":             {"[" + ping + "]", nil, 200},
		"no token":          {ping, []string{"Authorization", ""}, 401},
		"wrong token":       {ping, []string{"Authorization", "Bearer made-up"}, 401},
		"other host":        {ping, []string{"Host", "evil.example"}, 403},
		"other origin":      {ping, []string{"Origin", "http://evil.example"}, 403},
		"null origin":       {ping, []string{"Origin", "null"}, 403},
		"plain text":        {ping, []string{"Content-Type", "text/plain"}, 415},
		"no session":        {ping, []string{"Mcp-Session-Id", ""}, 400},
		"unknown session":   {ping, []string{"Mcp-Session-Id", "nope"}, 404},
		"another's session": {ping, []string{"Authorization", "Bearer made-up-b"}, 404},
		"unknown revision":  {ping, []string{"Mcp-Protocol-Version", "1999"}, 400},
		"not JSON":          {"{", nil, 400},
		"method twice":      {`{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call"}`, nil, 400},
		"too deep": {`{"jsonrpc":"2.0","id":1,"method":"ping","params":` + strings.Repeat("[", 2000), nil,
			400},
		"too many sessions":    {`{"jsonrpc":"2.0","id":1,"method":"initialize"}`, nil, 429},
		"too large, announced": {strings.Repeat(" ", 64<<20+1), []string{"Expect", "100-continue"}, 413},
	} {
		if got, body := c.fetchStatus(http.MethodPost, test.body, test.header...); got != test.expected {
			t.Errorf("%s: got %d %s", name, got, body)
		}
	}
	c.callTool("add", `{"a":1,"b":1}`)
	if status, _ := c.fetchStatus(http.MethodDelete, ""); status != 204 {
		t.Errorf("DELETE: %d", status)
	}
	if status, _ := c.fetchStatus(http.MethodPost, ping); status != 404 {
		t.Errorf("after DELETE: %d", status)
	}
	c.url = strings.Replace(g.URL, "/mcp", "/metrics", 1)
	_, metrics := c.fetchStatus(http.MethodGet, "")
	testutil.AssertContains(t, metrics, `patchbay_requests_total{server="demo",outcome="ok"} 1`, "patchbay_sessions 0")
	if status, _ := c.fetchStatus(http.MethodGet, "", "Authorization", ""); status != 401 {
		t.Errorf("metrics with no token: %d", status)
	}
	c.url = strings.Replace(g.URL, "/mcp", "/healthz", 1)
	if status, _ := c.fetchStatus(http.MethodGet, "", "Authorization", ""); status != 200 {
		t.Errorf("healthz: %d", status)
	}
}

func TestListenerRequiresLoopbackAndGeneratesToken(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	// These options are rejected before a socket is opened.
	for _, flags := range [][]string{{}, {"--no-auth"}, {"--allow-host", "a.example"}} {
		r := user.Run(append([]string{"serve", "--with", "demo", "--http", "0.0.0.0:0"}, flags...)...)
		if r.Status != 2 {
			t.Errorf("%v: %+v", flags, r)
		}
	}
	user.Env = append(user.Env, "PATCHBAY_TOKEN=")
	g, file := user.Serve("--with", "demo"), filepath.Join(user.Home, "patchbay", "state", "token")
	saved, _ := os.ReadFile(file)
	token := strings.TrimSpace(string(saved))
	if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("%v, %v", info, err)
	}
	testutil.AssertContains(t, connect(t, g, modern, token).callToolText("add", `{"a":2,"b":3}`), "5")
	testutil.AssertNotContains(t, g.Log(), token)
}

type bearerTransport struct{ http.RoundTripper }

func (b bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("Authorization", "Bearer "+testutil.Token)
	return b.RoundTripper.RoundTrip(r)
}

func TestOfficialGoClientWorksOverTLSAndStdio(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	tlsServer := httptest.NewTLSServer(nil) // provides a certificate, and a client that trusts it
	defer tlsServer.Close()
	pair := tlsServer.TLS.Certificates[0]
	key, _ := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	writePEM := func(name, blockType string, der []byte) string {
		return user.WriteFile(name, string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der})))
	}
	g := user.Serve("--with", "demo",
		"--tls-cert", writePEM("cert.pem", "CERTIFICATE", pair.Certificate[0]),
		"--tls-key", writePEM("key.pem", "PRIVATE KEY", key))
	httpClient := &http.Client{Transport: bearerTransport{tlsServer.Client().Transport}}
	for _, transport := range []mcp.Transport{
		&mcp.StreamableClientTransport{Endpoint: g.URL, HTTPClient: httpClient},
		&mcp.CommandTransport{Command: user.Command("serve", "--with", "demo")},
	} {
		client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		session, err := client.Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(err)
		}
		if tools, err := session.ListTools(t.Context(), nil); err != nil || len(tools.Tools) != 2 {
			t.Errorf("got %v, %v", tools, err)
		}
		params := &mcp.CallToolParams{Name: "add", Arguments: map[string]int{"a": 2, "b": 3}}
		result, err := session.CallTool(t.Context(), params)
		if err != nil || result.Content[0].(*mcp.TextContent).Text != "5" {
			t.Errorf("got %v, %v", result, err)
		}
		if err := session.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestStdioRespondsToPipelinedRequestsBeforeExit(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	cmd := user.Command("serve", "--with", testutil.NewFaultyServer(t, "banner").With("u"))
	cmd.Stdin = strings.NewReader("\ufeff" + `{"jsonrpc":"2.0","id":1,"method":"initialize",` +
		`"params":{"protocolVersion":"2024-11-05","capabilities":{"elicitation":{}}}}` + "\r\n\ntypo\n" +
		`[{"jsonrpc":"2.0","id":2,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"}]` + "\n" +
		`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"ask"}}` + "\n" +
		`{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"sleep","arguments":{"ms":300}}}`)
	r := user.RunCommand(cmd)
	testutil.AssertContains(t, r.Stdout, `"protocolVersion":"2024-11-05"`, "Mind the gap.",
		`"id":null,"error":{"code":-32700`, `[{"jsonrpc":"2.0","id":2,"result":{}}]`, `"id":3,"result"`,
		`"id":4,"result":{"content":[{"type":"text","text":"slept"}]}`)
	testutil.AssertNotContains(t, r.Stdout, "INFO", "Unruly server")
	if r.Status != 0 {
		t.Errorf("%+v", r)
	}
}

func TestReloadAndShutdownDropNoCall(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("sends SIGTERM")
	}
	t.Parallel()
	user, oldServer, next := testutil.NewUser(t), testutil.NewFaultyServer(t, "ok"),
		testutil.NewFaultyServer(t, "odd-names")
	audit := filepath.Join(user.Dir, "audit.jsonl")
	g := user.Serve("--audit", audit, "--config",
		user.WriteFile("c.json", `{"mcpServers":{"u":`+oldServer.Entry()+`}}`))
	c := connect(t, g, legacy, testutil.Token)
	changes := c.listen()
	sleep := func(targetServer *testutil.FaultyServer) chan string {
		result := make(chan string, 1)
		go func() { result <- c.callToolText("sleep", `{"ms":2500,"private":"hush"}`) }()
		testutil.WaitUntil(t, "the call runs", func() bool { return strings.Contains(targetServer.Journal(), "hush") })
		return result
	}

	user.WriteFile("c.json", `{"mcpServers":`)
	testutil.WaitUntil(t, "the invalid file is reported", func() bool {
		return strings.Contains(g.Log(), "keeping the old configuration")
	})
	result := sleep(oldServer)
	user.WriteFile("c.json", `{"mcpServers":{"u":`+next.Entry()+`}}`)
	testutil.AssertContains(t, (<-changes).Raw, "list_changed")
	testutil.AssertContains(t, c.callToolText("get-user", "{}")+<-result, "get-userslept")
	testutil.WaitUntil(t, "the old server stops", func() bool { return oldServer.RunningProcessIDs() == nil })

	result = sleep(next)
	_ = g.Cmd.Process.Signal(syscall.SIGTERM)
	got := <-result
	if err := g.Cmd.Wait(); got != "slept" || err != nil || next.RunningProcessIDs() != nil {
		t.Errorf("got %q, %v, and %v still run", got, err, next.RunningProcessIDs())
	}
	lines, _ := os.ReadFile(audit)
	testutil.AssertContains(t, string(lines), `"method":"tools/call","server":"u","name":"get-user","outcome":"ok"`)
	testutil.AssertNotContains(t, string(lines), "hush")
}

func TestConcurrencyLimitAppliesPerServer(t *testing.T) {
	t.Parallel()
	u := testutil.NewFaultyServer(t, "ok")
	g := testutil.NewUser(t).Serve("--with", u.With("u"), "--with", "demo", "--max-calls", "1")
	c := connect(t, g, modern, testutil.Token)
	go c.callTool("u__sleep", `{"ms":600000}`)
	testutil.WaitUntil(t, "the call runs", func() bool { return strings.Contains(u.Journal(), "sleep") })
	testutil.AssertContains(t, c.callToolText("demo__add", `{"a":2,"b":3}`), "5")
	status, body := c.fetchStatus(http.MethodPost, c.buildRequest("tools/call", `{"name":"u__add"}`))
	if status != 429 {
		t.Errorf("got %d %s", status, body)
	}
}

func TestUnreadResponseDoesNotBlockOtherRequests(t *testing.T) {
	t.Parallel()
	c := connect(t, serveFaultyServer(t, "ok"), modern, testutil.Token)
	unreadResponse := c.post(t.Context(), c.buildRequest("tools/call",
		`{"name":"blob","arguments":{"bytes":30000000}}`))
	defer unreadResponse.Body.Close()
	testutil.AssertContains(t, c.callToolText("add", `{"a":2,"b":3}`), "5")
}

func TestGatewayDoesNotStartItself(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("uses sh")
	}
	t.Parallel()
	user := testutil.NewUser(t)
	file := filepath.Join(user.Dir, "c.json")
	user.WriteFile("c.json", fmt.Sprintf(`{"mcpServers":{"demo":{"builtin":"demo"},
		"self":{"command":%q,"args":["serve","--config",%q]},
		"hidden":{"command":"sh","args":["-c","patchbay serve --config c.json"]}}}`, testutil.BinaryPath(t), file))
	g := user.Serve("--config", file)
	c := connect(t, g, legacy, testutil.Token)
	testutil.AssertContains(t, c.callToolText("hidden__demo__add", "{}"), "does not start itself again")
	testutil.AssertNotContains(t, c.list("tools/list"), "self__", "hidden__")
	testutil.AssertContains(t, g.Log(), "self")
}
