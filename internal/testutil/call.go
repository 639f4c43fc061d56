package testutil

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Call calls a tool and returns its text, and whether the tool reported an error.
// If args is a string, it is sent unchanged as raw JSON.
func Call(t testing.TB, session *mcp.ClientSession, tool string, args any) (text string, failed bool) {
	t.Helper()
	if raw, ok := args.(string); ok {
		args = json.RawMessage(raw)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	var texts []string
	for _, content := range result.Content {
		if content, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, content.Text)
		}
	}
	return strings.Join(texts, "\n"), result.IsError
}

// CallOK returns the text of a call that must succeed.
func CallOK(t testing.TB, session *mcp.ClientSession, tool string, args any) string {
	t.Helper()
	text, failed := Call(t, session, tool, args)
	if failed {
		t.Fatalf("%s %.500s: %s", tool, fmt.Sprintf("%s", args), text)
	}
	return text
}

// CallFails asserts that a call fails with a text that contains every expected string, and returns the text.
func CallFails(t testing.TB, session *mcp.ClientSession, tool string, args any, expected ...string) string {
	t.Helper()
	text, failed := Call(t, session, tool, args)
	if !failed {
		t.Errorf("%s %.500s: expected an error, got: %.500s", tool, fmt.Sprintf("%s", args), text)
	}
	AssertContains(t, text, expected...)
	return text
}

// ListTools returns all of a session's tools.
func ListTools(t testing.TB, session *mcp.ClientSession) (tools []*mcp.Tool) {
	t.Helper()
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		tools = append(tools, tool)
	}
	return tools
}
