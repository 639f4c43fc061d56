// Accessserver is an MCP server whose one tool performs a file, network or signal operation.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments struct {
	Operation string `json:"operation"`
	Target    string `json:"target"`
}

func main() {
	for _, path := range os.Args[1:] {
		if _, err := os.ReadFile(path); err != nil {
			log.Fatal(err)
		}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "access", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "access"},
		func(_ context.Context, _ *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, any, error) {
			output, err := performOperation(args.Operation, os.ExpandEnv(args.Target))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ok " + string(output)}}}, nil, err
		})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func performOperation(operation, target string) ([]byte, error) {
	switch operation {
	case "read":
		return os.ReadFile(target)
	case "write":
		return nil, os.WriteFile(target, []byte("written"), 0o600)
	case "chmod":
		return nil, os.Chmod(target, 0o644)
	case "rename":
		return nil, os.Rename(target, target+".renamed")
	case "tcp", "unix":
		conn, err := net.Dial(operation, target)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		return io.ReadAll(conn)
	case "proxy":
		return getThroughProxy(target)
	case "signal":
		pid, _ := strconv.Atoi(target)
		return nil, syscall.Kill(max(pid, 1), syscall.SIGCONT)
	}
	return nil, fmt.Errorf("unknown operation %q", operation)
}

func getThroughProxy(target string) ([]byte, error) {
	proxyURL, err := url.Parse(os.Getenv("HTTP_PROXY"))
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxyURL)}}).Get(target)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	return io.ReadAll(response.Body)
}
