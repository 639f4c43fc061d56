//go:build unix

package chat_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A shopServer is an MCP server with tools, progress, an elicitation, a resource and a prompt.
type shopServer struct {
	spec   string // for --with
	mu     sync.Mutex
	orders []string
}

func (s *shopServer) listOrders() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders)
}

func newTextResult(text string) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
}

func startShopServer(t *testing.T) *shopServer {
	s, server := &shopServer{}, mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	addTool := func(name string, readOnly bool, run mcp.ToolHandler) {
		server.AddTool(&mcp.Tool{
			Name: name, Description: "Does " + name + ".", InputSchema: json.RawMessage(`{"type":"object"}`),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly, OpenWorldHint: new(false)},
		}, run)
	}
	addTool("order", false, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.orders = append(s.orders, string(req.Params.Arguments))
		return newTextResult("ordered")
	})
	addTool("count", true, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		err := req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: req.Params.GetProgressToken(), Progress: 2, Total: 5, Message: "货架",
		})
		select {
		case <-ctx.Done():
		case <-t.Context().Done():
		}
		return nil, err
	})
	addTool("deliver", true, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		schema := json.RawMessage(`{"type":"object","required":["city"],` +
			`"properties":{"city":{"type":"string","enum":["北京","上海"]},"floor":{"type":"integer"}}}`)
		answer, err := req.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Where to?\x1b[2J", RequestedSchema: schema})
		if err != nil {
			return nil, err
		}
		encoded, _ := json.Marshal(answer)
		return newTextResult(string(encoded))
	})
	resource := &mcp.Resource{Name: "hours", URI: "shop://hours"}
	server.AddResource(resource, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		contents := []*mcp.ResourceContents{{URI: "shop://hours", Text: "nine to five"}}
		return &mcp.ReadResourceResult{Contents: contents}, nil
	})
	arguments := []*mcp.PromptArgument{{Name: "item", Required: true}, {Name: "tone"}}
	server.AddPrompt(&mcp.Prompt{Name: "review", Arguments: arguments},
		func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := "Review " + req.Params.Arguments["item"] + ", " + req.Params.Arguments["tone"]
			message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: text}}
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{message}}, nil
		})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.spec = "shop=" + listener.URL
	return s
}
