package patchbay_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// TestMain also runs the test binary as a stdio server, whose files are in its working directory.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "configurable" {
		runConfigurableServer()
		return
	}
	if len(os.Args) < 2 || os.Args[1] != "shop" {
		os.Exit(m.Run())
	}
	if _, err := os.Stat("broken"); err == nil {
		time.Sleep(300 * time.Millisecond)
		fmt.Fprintln(os.Stderr, "the database is gone")
		os.Exit(7)
	}
	_ = newShop(".").Run(context.Background(), &mcp.StdioTransport{})
}

// newShop returns a server that appends orders to dir/orders, and reads its price from dir/price.
func newShop(dir string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, &mcp.ServerOptions{Instructions: "Prices are in yuan."})
	type request = *mcp.CallToolRequest
	type result = *mcp.CallToolResult
	addTool := func(name string, hints *mcp.ToolAnnotations, handler mcp.ToolHandler) {
		description, _ := os.ReadFile(dir + "/description")
		server.AddTool(&mcp.Tool{Name: name, Description: string(description), Annotations: hints,
			InputSchema: json.RawMessage(`{"type":"object"}`)}, handler)
	}
	readOnly := builtin.ReadOnly(false)
	addTool("price", readOnly, func(context.Context, request) (result, error) {
		price, _ := os.ReadFile(dir + "/price")
		return builtin.Text(string(price)), nil
	})
	addTool("order", nil, func(ctx context.Context, r request) (result, error) {
		orders, _ := os.ReadFile(dir + "/orders")
		err := os.WriteFile(dir+"/orders", append(orders, r.Params.Arguments...), 0o600)
		if rawjson.Get(r.Params.Arguments, "hang") != nil {
			<-ctx.Done()
		}
		return builtin.Text("ordered"), err
	})
	addTool("echo", readOnly, func(ctx context.Context, r request) (result, error) {
		if token := r.Params.GetProgressToken(); token != nil {
			_ = r.Session.NotifyProgress(ctx,
				&mcp.ProgressNotificationParams{ProgressToken: token, Progress: 1, Total: 2})
		}
		return builtin.Text(string(r.Params.Arguments)), nil
	})
	addTool("stock", readOnly, func(context.Context, request) (result, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{},
			StructuredContent: json.RawMessage(`{"left":9007199254740993}`)}, nil
	})
	addTool("photo", readOnly, func(context.Context, request) (result, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png",
			Data: []byte("picture")}}}, nil
	})
	addTool("log", readOnly, func(context.Context, request) (result, error) {
		filler := strings.Repeat("INFO all is well\n", 50_000)
		return builtin.Text(filler + "INFO the needle\n" + filler), nil
	})
	addTool("fail", readOnly, func(context.Context, request) (result, error) {
		return nil, &jsonrpc.Error{Code: -32000, Message: "out of order"}
	})
	addTool("slogan", readOnly, func(ctx context.Context, r request) (result, error) {
		reply, err := r.Session.CreateMessage(ctx, &mcp.CreateMessageParams{ //nolint:staticcheck // servers still ask
			SystemPrompt: "Be brief.", MaxTokens: 5,
			Messages: []*mcp.SamplingMessage{ //nolint:staticcheck // servers still send sampling requests
				{Role: "user", Content: &mcp.TextContent{Text: "A slogan, please"}},
			},
		})
		if err != nil {
			return nil, err
		}
		return builtin.Text(reply.Content.(*mcp.TextContent).Text + " / " + reply.StopReason), nil
	})
	addTool("greet", readOnly, func(ctx context.Context, r request) (result, error) {
		schema := json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},"age":{"type":"integer","default":30}}}`)
		reply, err := r.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Who is there?", RequestedSchema: schema})
		if err != nil {
			return nil, err
		}
		return builtin.Text(fmt.Sprint(reply.Action, " ", reply.Content)), nil
	})
	return server
}

func newInProcessServer(name string, server *mcp.Server) hub.Server {
	return hub.Server{Name: name, Protocol: "legacy", Open: func(ctx context.Context) (io.ReadWriteCloser, error) {
		clientConn, serverConn := net.Pipe()
		_, err := server.Connect(ctx, &mcp.IOTransport{Reader: serverConn, Writer: serverConn}, nil)
		return clientConn, err
	}}
}

func newFailedServer(name string) hub.Server {
	return hub.Server{Name: name, Err: errors.New("no licence")}
}
