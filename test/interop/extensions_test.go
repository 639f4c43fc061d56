//go:build integration

package interop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestOfficialClientsUseArrayOutputTasksAndAppsInEachEra(t *testing.T) {
	user := testutil.NewUser(t)
	g := user.Serve("--no-auth", "--with", "demo",
		"--with", testutil.WithExtensionServer(t, "a"), "--with", testutil.WithExtensionServer(t, "b"),
		"--with", testutil.NewFaultyServer(t, "odd-schemas").With("faulty"))
	user.Env = append(user.Env, "NO_PROXY=127.0.0.1")
	err := os.Symlink(testutil.ToolPath(t, "node", "node_modules"), filepath.Join(user.Dir, "node_modules"))
	if err != nil {
		t.Fatal(err)
	}
	source, _ := os.ReadFile("testdata/extensions_client.ts")
	nodeScript := user.WriteFile("client.mts", string(source))
	pythonScript := testutil.RepoPath("test", "interop", "testdata", "extensions_client.py")
	runScript := func(program, script, mode string) string {
		result := user.RunCommand(user.NewProcess(program, script, mode, g.URL))
		return result.Stdout + result.Stderr
	}
	const wrapped, unwrapped = `numbers {"result":[1,2,3]}`, "numbers [1,2,3]"
	for name, test := range map[string]struct{ output, numbers string }{
		"TypeScript 1":        {runScript(testutil.NodePath(t), nodeScript, "v1"), wrapped},
		"TypeScript 2 legacy": {runScript(testutil.NodePath(t), nodeScript, "legacy"), wrapped},
		"TypeScript 2 modern": {runScript(testutil.NodePath(t), nodeScript, "auto"), unwrapped},
		"Python legacy":       {runScript(testutil.PythonPath(t), pythonScript, "legacy"), wrapped},
		"Python modern":       {runScript(testutil.PythonPath(t), pythonScript, "auto"), unwrapped},
		"Go legacy":           {runGoClient(t, g.URL, protocol.Legacy), wrapped},
		"Go modern":           {runGoClient(t, g.URL, protocol.Modern), unwrapped},
	} {
		t.Run(name, func(t *testing.T) {
			testutil.AssertContains(t, test.output, "demo__add", "faulty__no_type", test.numbers, "report of b",
				"view of b")
			testutil.AssertNotContains(t, test.output, "b__refresh")
		})
	}
}

// runGoClient does what the scripts in testdata do, and returns the same output.
func runGoClient(t *testing.T, endpoint, revision string) string {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: endpoint},
		&mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	var out strings.Builder
	var uri string
	for _, tool := range testutil.ListTools(t, session) {
		fmt.Fprintln(&out, tool.Name)
		if tool.Name == "b__show" {
			uri = rawjson.String(rawjson.Get(rawjson.Marshal(tool.Meta), "ui", "resourceUri"))
		}
	}
	numbers, callErr := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "b__numbers"})
	view, readErr := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err := errors.Join(callErr, readErr); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintf(&out, "numbers %s\n", rawjson.Marshal(numbers.StructuredContent))
	fmt.Fprintln(&out, testutil.CallOK(t, session, "b__report", struct{}{}), view.Contents[0].Text)
	return out.String()
}

func TestReferenceServerTaskRunsFromCallAndThroughGateway(t *testing.T) {
	user, server := testutil.NewUser(t), testutil.NPMPath(t, "mcp-server-everything")
	g := user.Serve("--no-auth", "--with", server)
	for _, args := range [][]string{{server}, {g.URL, "--protocol", "modern"}, {g.URL, "--protocol", "legacy"}} {
		output := user.RunOK(append([]string{"call", "simulate-research-query", "topic=tides", "--with"}, args...)...)
		testutil.AssertContains(t, output, "Research Report: tides")
	}
}
