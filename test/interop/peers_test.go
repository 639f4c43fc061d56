//go:build integration

// Package interop tests Patchbay with third-party clients, servers and proxies.
package interop

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestOfficialClientsWorkThroughTheGateway(t *testing.T) {
	user := testutil.NewUser(t)
	g := user.Serve("--with", "demo", "--with", "old="+testutil.NodePath(t)+" "+
		testutil.NPMPath(t, "mcp-server-memory"))
	entry := `{"url":"` + g.URL + `","headers":{"Authorization":"Bearer ` + testutil.Token + `"}}`
	user.RunOK("call", "--config", user.WriteFile("g.json", `{"mcpServers":{"g":`+entry+`}}`), "demo__add", "a=1",
		"b=1")
	user.Env = append(user.Env, "TOKEN="+testutil.Token, "NO_PROXY=127.0.0.1")
	script, _ := os.ReadFile("testdata/client.mjs")
	err := os.Symlink(testutil.ToolPath(t, "node", "node_modules"), filepath.Join(user.Dir, "node_modules"))
	if err != nil {
		t.Fatal(err)
	}
	node, client := testutil.NodePath(t), user.WriteFile("client.mjs", string(script))
	inspector := []string{
		node, testutil.NPMPath(t, "mcp-inspector"), "--cli", g.URL, "--transport", "http",
		"--header", "Authorization: Bearer " + testutil.Token, "--method",
	}
	pythonClient := testutil.RepoPath("test", "interop", "testdata", "client.py")
	for _, c := range []struct{ command, expected []string }{
		{[]string{node, client, "v1", g.URL}, []string{"demo__add", "sum 42"}},
		{[]string{node, client, "v2", g.URL}, []string{"old__read_graph", "sum 42"}},
		{[]string{testutil.PythonPath(t), pythonClient, g.URL}, []string{"old__read_graph", "sum 42"}},
		{append(inspector[:len(inspector):len(inspector)], "tools/list"), []string{"old__read_graph"}},
		{append(inspector, "tools/call", "--tool-name", "demo__add", "--tool-arg", "a=40", "b=2"), []string{`"42"`}},
	} {
		r := user.RunCommand(user.NewProcess(c.command[0], c.command[1:]...))
		testutil.AssertContains(t, r.Stdout, c.expected...)
		if r.Status != 0 {
			t.Errorf("%q: %+v", c.command, r)
		}
	}
}

func TestReferenceServerWorksOnEveryTransport(t *testing.T) {
	user, server := testutil.NewUser(t), testutil.NPMPath(t, "mcp-server-everything")
	startServer := func(transport, path string) string {
		addr := testutil.FreeAddr(t)
		_, port, _ := net.SplitHostPort(addr)
		preload := testutil.RepoPath("test", "conformance", "loopback.cjs")
		cmd := user.NewProcess(testutil.NodePath(t), "--require", preload, server, transport)
		cmd.Env = append([]string{"PORT=" + port}, cmd.Env...)
		testutil.StartListener(t, cmd, addr)
		return "http://" + addr + path
	}
	for _, spec := range []string{server, startServer("streamableHttp", "/mcp"), startServer("sse", "/sse")} {
		testutil.AssertContains(t, user.RunOK("tools", "--with", "e="+spec), "e.get-sum(a: number, b: number)")
		testutil.AssertContains(t, user.RunOK("call", "--with", spec, "get-sum", "a=40", "b=2"), "42")
		output := user.RunOK("call", "--with", spec, "trigger-long-running-operation", "duration=0.2", "steps=2")
		testutil.AssertContains(t, output, "completed")
	}
}

func TestRootsDoNotReplaceServerDirectory(t *testing.T) {
	user, allowed := testutil.NewUser(t), t.TempDir()
	spec := testutil.NPMPath(t, "mcp-server-filesystem") + " " + allowed
	listOutput := user.RunOK("call", "--with", spec, "list_allowed_directories")
	testutil.AssertContains(t, listOutput, allowed)
	testutil.AssertNotContains(t, listOutput, user.Dir)
}
