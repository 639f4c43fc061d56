package testutil

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// StartHeaderEchoServer starts a remote MCP server whose tools return the HTTP headers of their call as text, and
// returns its URL.
func StartHeaderEchoServer(t testing.TB, tools ...string) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo"}, nil)
	echoHeaders := func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var text strings.Builder
		err := req.Extra.Header.Write(&text)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text.String()}}}, err
	}
	for _, name := range tools {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, echoHeaders)
	}
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	return listener.URL
}
