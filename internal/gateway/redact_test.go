package gateway_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestInstructionsAndDefinitionsAreRedacted(t *testing.T) {
	t.Parallel()
	const token = "made-up-t0ken-4711"
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, &mcp.ServerOptions{Instructions: "uses " + token})
	mcp.AddTool(server, &mcp.Tool{Name: "order", Description: "sends " + token},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return nil, nil, nil
		})
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(upstream.Close)
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "SHOP_TOKEN="+token)
	for _, flag := range []string{"--compact=false", "--compact"} {
		cmd := user.Command("serve", "--with="+upstream.URL, flag)
		cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"search_tools","arguments":{"query":"order"}}}
`)
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		testutil.AssertContains(t, string(output), "uses [redacted:SHOP_TOKEN]", "sends [redacted:SHOP_TOKEN]")
		testutil.AssertNotContains(t, string(output), token)
	}
}
