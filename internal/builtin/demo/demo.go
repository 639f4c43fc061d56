// Package demo is the smallest built-in server: two tools and a resource template.
package demo

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// New returns the demo server.
func New(_ context.Context, opts builtin.Options) (*mcp.Server, error) {
	if len(opts.Args) > 0 {
		return nil, fmt.Errorf("demo takes no arguments, but got %q", opts.Args[0])
	}
	server := builtin.NewServer("demo", "")

	builtin.AddTool(server, &mcp.Tool{
		Name:        "add",
		Description: "Add two numbers exactly.",
		Annotations: builtin.ReadOnly(false),
	}, addNumbers)

	builtin.AddTool(server, &mcp.Tool{
		Name:        "query_user",
		Description: "Look up a sample user by id. Returns the name, email, city and age.",
		Annotations: builtin.ReadOnly(false),
	}, queryUser)

	server.AddResourceTemplate(&mcp.ResourceTemplate{
		Name:        "greeting",
		URITemplate: greetingScheme + "{name}",
		Description: "A greeting for a name.",
		MIMEType:    "text/plain",
	}, readGreeting)
	server.AddReceivingMiddleware(encodeGreetingURI)

	return server, nil
}
