package demo

import (
	"context"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const greetingScheme = "greeting://"

func readGreeting(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	name := parseName(request.Params.URI)
	if name == "" {
		return nil, mcp.ResourceNotFoundError(request.Params.URI)
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "Hello, " + name + "!"}}}, nil
}

func parseName(uri string) string {
	name := strings.TrimPrefix(uri, greetingScheme)
	if decoded, err := url.PathUnescape(name); err == nil {
		return decoded
	}
	return name
}

// encodeGreetingURI percent-encodes a URI such as greeting://世界, which the URI template would not match otherwise.
func encodeGreetingURI(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		read, ok := request.(*mcp.ReadResourceRequest)
		if !ok || read.Params == nil || !strings.HasPrefix(read.Params.URI, greetingScheme) {
			return next(ctx, method, request)
		}
		originalURI := read.Params.URI
		read.Params.URI = greetingScheme + strings.ReplaceAll(url.QueryEscape(parseName(originalURI)), "+", "%20")
		result, err := next(ctx, method, request)
		if greeting, ok := result.(*mcp.ReadResourceResult); ok && err == nil {
			greeting.Contents[0].URI = originalURI
		}
		return result, err
	}
}
