package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

// buildScriptsServer returns the server that offers the saved scripts in pathsByName as tools.
func (r *Runtime) buildScriptsServer(pathsByName map[string]string) hub.Server {
	server := hub.Server{Name: script.ServerName, Command: script.ServerName}
	files := map[string]script.File{}
	for _, name := range slices.Sorted(maps.Keys(pathsByName)) {
		file, err := script.ReadFile(pathsByName[name])
		files[name] = file
		server.Err = errors.Join(server.Err, err)
		server.ConfigFingerprint += fmt.Sprintf("%q %q\n", name, file.Source)
	}
	// The endpoint only lists the tools, because HandleCall receives their calls.
	getEndpoint := sync.OnceValue(func() *builtin.Endpoint {
		lister := builtin.NewServer(script.ServerName, "")
		for name, file := range files {
			lister.AddTool(&mcp.Tool{Name: name, Description: file.Description, InputSchema: file.Schema}, nil)
		}
		return builtin.NewEndpoint(lister)
	})
	server.Open = func(ctx context.Context) (io.ReadWriteCloser, error) { return getEndpoint().Connect(ctx) }
	server.HandleCall = func(ctx context.Context, request hub.Request) (json.RawMessage, error) {
		r.mu.Lock()
		h := r.hub
		r.mu.Unlock()
		return script.CallSaved(ctx, h, files, request)
	}
	return server
}
