// Package builtin contains the code that the built-in servers share. Each server is a subpackage, and an ordinary
// MCP server on the official SDK.
package builtin

import (
	"context"
	"io"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/pflag"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/version"
)

// Options is a built-in's equivalent of a process's arguments, working directory and environment.
type Options struct {
	Args   []string
	Dir    string
	Getenv func(name string) string
	// Warn reports a non-fatal problem to the user. It may be nil.
	Warn func(message string)
	// OpenStdin returns the standard input of the process, or an error if that has another use. It may be nil.
	OpenStdin func() (io.Reader, error)
	// ConfigFiles are the files from which this process loads servers and rules. A server must not modify them.
	ConfigFiles []string
}

// A Factory creates a built-in server, which releases its resources when ctx ends. Its errors are usage errors,
// such as an unknown flag or a missing path.
type Factory func(ctx context.Context, opts Options) (*mcp.Server, error)

// NewServer returns a server with no tools. The host passes instructions to the model.
func NewServer(name, instructions string) *mcp.Server {
	return mcp.NewServer(
		&mcp.Implementation{Name: "patchbay-" + name, Version: version.String()},
		&mcp.ServerOptions{Instructions: instructions},
	)
}

// Flags returns a flag set that prints nothing, since stdout may carry protocol messages.
func Flags(name string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return flags
}

// Path expands a leading "~" in path, and resolves a relative path against o.Dir.
func (o Options) Path(path string) string {
	path = appdir.ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(o.Dir, path)
}

// ReadOnly returns the annotations of a read-only tool. openWorld says whether it contacts other hosts.
func ReadOnly(openWorld bool) *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: &openWorld}
}

// Text returns a tool result with one text block.
func Text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
