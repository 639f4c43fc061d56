//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// redirectToLoopback sends all requests of the npm servers, whose hosts are hard-coded, to the fake API.
const redirectToLoopback = `const send = fetch;
globalThis.fetch = (url, init) => {
	const { pathname, search } = new URL(url);
	return send(process.env.FAKE_API_URL + pathname + search, init);
};`

func getGitHubSpecPath(b *testing.B) string {
	return testutil.ToolPath(b, "node/node_modules/@octokit/openapi/generated/api.github.com.json")
}

// newServiceUser configures GitHub and Slack to use a fake API that immediately returns the requested number of items.
func newServiceUser(b *testing.B) (u *testutil.User, address string) {
	description, err := os.ReadFile(getGitHubSpecPath(b))
	if err != nil {
		b.Fatal(err)
	}
	example := jsontext.Value(rawjson.Get(description, "components", "examples", "issue", "value"))
	if err := example.Compact(); err != nil {
		b.Fatal(err)
	}
	issue := strings.Replace(string(example), `"pull_request":`, `"unrelated":`, 1)
	const message = `{"type":"message","user":"U0123456789","ts":"1767225600.000100","text":"The deploy finished, ` +
		`and errors are back to normal","team":"T0123456789",` +
		`"blocks":[{"type":"rich_text","block_id":"a1","elements":[{"type":"rich_text_section",` +
		`"elements":[{"type":"text","text":"The deploy finished, and errors are back to normal"}]}]}]}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.FormValue("per_page") + r.FormValue("limit"))
		list := func(item string) string { return "[" + strings.TrimSuffix(strings.Repeat(item+",", n), ",") + "]" }
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/repos/acme/shop/issues":
			_, _ = io.WriteString(w, list(issue))
		case "/api/conversations.history":
			_, _ = io.WriteString(w, `{"ok":true,"messages":`+list(message)+"}")
		case "/api/chat.postMessage":
			_, _ = io.WriteString(w,
				`{"ok":true,"channel":"C0123456789","ts":"1767225600.000100","message":`+message+"}")
		default:
			_, _ = io.WriteString(w, issue)
		}
	}))
	b.Cleanup(server.Close)
	u = testutil.NewUser(b)
	u.Env = append(u.Env, "FAKE_API_URL="+server.URL, "GITHUB_API_URL="+server.URL, "SLACK_API_URL="+server.URL+"/api",
		"NO_PROXY=127.0.0.1",
		"GITHUB_PERSONAL_ACCESS_TOKEN=made-up", "SLACK_BOT_TOKEN=made-up", "SLACK_TEAM_ID=T0123456789")
	return u, server.URL
}

// A serviceClient calls a stdio server without decoding responses, so that measurements reflect the server's time.
type serviceClient struct {
	b   *testing.B
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	id  int
}

func startService(b *testing.B, cmd *exec.Cmd) *serviceClient {
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	c := &serviceClient{b: b, cmd: cmd, in: in, out: bufio.NewReaderSize(out, 1<<20)}
	c.request(
		"initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`,
		"serverInfo")
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func (c *serviceClient) request(method, params, expected string) []byte {
	c.id++
	fmt.Fprintf(c.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.id, method, params)
	for {
		line, err := c.out.ReadBytes('\n')
		if err == nil && bytes.Contains(line[:min(len(line), 60)], []byte(`"notifications/`)) {
			continue
		}
		if !bytes.Contains(line, []byte(expected)) {
			c.b.Fatalf("%v: %v, and no %q in %.1000s", c.cmd.Args, err, expected, line)
		}
		return line
	}
}

func (c *serviceClient) stop() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

// measurePerCall returns a measurement of a call's mean latency, in milliseconds.
func (c *serviceClient) measurePerCall(tool, arguments, expected string) func() float64 {
	const calls = 30
	batch := measureDuration(func() {
		for range calls {
			c.request("tools/call", `{"name":"`+tool+`","arguments":`+arguments+"}", expected)
		}
	})
	return func() float64 { return batch() / calls }
}

// measureToolListing returns a measurement of the time from a server's launch to its last page of tools.
func measureToolListing(b *testing.B, command func() *exec.Cmd) func() float64 {
	return measureDuration(func() {
		c := startService(b, command())
		defer c.stop()
		for params := "{}"; params != `{"cursor":}`; {
			page := c.request("tools/list", params, "inputSchema")
			params = `{"cursor":` + string(rawjson.Get(page, "result", "nextCursor")) + "}"
		}
	})
}

func BenchmarkGitHubAndSlack(b *testing.B) {
	u, _ := newServiceUser(b)
	preload := u.WriteFile("loopback.cjs", redirectToLoopback)
	type call struct{ label, tool, arguments, expected string }
	for _, service := range []struct {
		name  string
		calls []call
	}{
		{"github", []call{
			{"one issue", "get_issue", `{"owner":"acme","repo":"shop","issue_number":1}`, "Found a bug"},
			{"10 issues", "list_issues", `{"owner":"acme","repo":"shop","per_page":10}`, "Found a bug"},
			{"100 issues", "list_issues", `{"owner":"acme","repo":"shop","per_page":100}`, "Found a bug"},
		}},
		{"slack", []call{
			{
				"post", "slack_post_message",
				`{"channel_id":"C0123456789","text":"**2 errors**\n- [timeout](https://example.com/1)\n- KeyError"}`,
				"1767225600",
			},
			{"10 messages", "slack_get_channel_history", `{"channel_id":"C0123456789","limit":10}`, "deploy finished"},
			{
				"100 messages", "slack_get_channel_history", `{"channel_id":"C0123456789","limit":100}`,
				"deploy finished",
			},
		}},
	} {
		peer := "server-" + service.name
		newPatchbayCommand := func() *exec.Cmd { return u.Command("serve", "--with", service.name) }
		newPeerCommand := func() *exec.Cmd {
			return u.NewProcess(testutil.NodePath(b), "--require", preload, testutil.NPMPath(b, "mcp-"+peer))
		}
		start := interleave(5, measureToolListing(b, newPatchbayCommand), measureToolListing(b, newPeerCommand))
		printComparison(service.name+": start to tool list", "ms", start[0], peer, start[1], 2)

		patchbay, peerClient := startService(b, newPatchbayCommand()), startService(b, newPeerCommand())
		for _, c := range service.calls {
			times := interleave(7, patchbay.measurePerCall(c.tool, c.arguments, c.expected),
				peerClient.measurePerCall(c.tool, c.arguments, c.expected))
			printComparison(service.name+": "+c.label, "ms", times[0], peer, times[1], 2)
		}
		printComparison(service.name+": peak memory", "MB", readPeakRSSMB(b, patchbay.cmd.Process.Pid), peer,
			readPeakRSSMB(b, peerClient.cmd.Process.Pid), 0)
		patchbay.stop()
		peerClient.stop()
	}
}

func BenchmarkOpenAPI(b *testing.B) {
	const peer, issue = "openapi-mcp-server", `{"owner":"acme","repo":"shop","issue_number":1}`
	u, address := newServiceUser(b)
	server := "openapi '" + getGitHubSpecPath(b) + "' --base-url " + address
	loadAndCall := interleave(5, measureCommand(b, "Found a bug",
		func() *exec.Cmd { return u.Command("call", "--with", server, "issues_get", "--args", issue) }))
	printMeasurement("openapi: load GitHub's 13 MB description and call", "ms", loadAndCall[0], 2000)

	newPatchbayCommand := func() *exec.Cmd { return u.Command("serve", "--with", server) }
	newPeerCommand := func() *exec.Cmd {
		return u.NewProcess(testutil.NodePath(b), testutil.NPMPath(b, peer), "--openapi-spec", getGitHubSpecPath(b),
			"--api-base-url", address, "--disable-abbreviation", "true")
	}
	start := interleave(3, measureToolListing(b, newPatchbayCommand), measureToolListing(b, newPeerCommand))
	printComparison("openapi: start to GitHub's tool list", "ms", start[0], peer, start[1], 2)

	patchbay, peerClient := startService(b, newPatchbayCommand()), startService(b, newPeerCommand())
	defer patchbay.stop()
	defer peerClient.stop()
	for _, c := range [][4]string{
		{"one issue", "issues_get", "issues-get", issue},
		{"100 issues", "issues_list-for-repo", "issues-list-for-repo", `{"owner":"acme","repo":"shop","per_page":100}`},
	} {
		times := interleave(5, patchbay.measurePerCall(c[1], c[3], "Found a bug"),
			peerClient.measurePerCall(c[2], c[3], "Found a bug"))
		printComparison("openapi: "+c[0], "ms", times[0], peer, times[1], 2)
	}
	printComparison("openapi: peak memory", "MB", readPeakRSSMB(b, patchbay.cmd.Process.Pid), peer,
		readPeakRSSMB(b, peerClient.cmd.Process.Pid), 0)
}
