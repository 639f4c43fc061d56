package logs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

type args = map[string]any

// createFiles creates a temporary directory from pairs of file name and content.
func createFiles(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func connect(t testing.TB, dir string, arguments ...string) *mcp.ClientSession {
	t.Helper()
	server, err := New(t.Context(), builtin.Options{Args: arguments, Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return testutil.Connect(t, server)
}

// serveLog starts a server for one file, app.log.
func serveLog(t testing.TB, content string, flags ...string) *mcp.ClientSession {
	t.Helper()
	return connect(t, createFiles(t, "app.log", content), append(flags, ".")...)
}

// callTool returns a tool's structured result.
func callTool[Out any](t testing.TB, session *mcp.ClientSession, tool string, in args) (out Out) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})
	if err != nil {
		t.Fatal(err)
	}
	if result.IsError {
		t.Fatalf("%s %v: %+v", tool, in, result.Content[0])
	}
	raw, err := json.Marshal(result.StructuredContent)
	if err == nil {
		err = json.Unmarshal(raw, &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func summarizeLogs(t testing.TB, session *mcp.ClientSession, in args) summary {
	t.Helper()
	return callTool[summary](t, session, "summarize_logs", in)
}

func searchLogs(t testing.TB, session *mcp.ClientSession, in args) searchResult {
	t.Helper()
	return callTool[searchResult](t, session, "search_logs", in)
}
