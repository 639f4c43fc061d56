package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/inspector/appframe"
)

// handleOpenApp reads the view of an MCP App, and returns its HTML and the URL of a sandbox proxy for it.
func (in *Inspector) handleOpenApp(w http.ResponseWriter, r *http.Request) error {
	var request struct{ Server, URI, Origin string }
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	result, err := in.opts.Hub.Read(r.Context(), request.Server, request.URI, hub.Callbacks{})
	if err != nil {
		return err
	}
	view, err := appframe.ParseView(result)
	if err != nil {
		return fmt.Errorf("%s: %w", request.URI, err)
	}
	proxyURL, err := in.appFrames.Register(in.ctx, view, request.Origin)
	if err != nil {
		return err
	}
	return in.writeJSON(w, map[string]any{"html": view.HTML, "url": proxyURL, "domains": view.ListDomains()})
}

// handleAppCall runs a tool for the view of an MCP App.
func (in *Inspector) handleAppCall(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		toolCall
		App string
	}
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	if request.App == "" {
		return errors.New(`"app" must identify the view`)
	}
	return in.runOperation(w, r, func(ctx context.Context, op *operation) (json.RawMessage, error) {
		return op.callTool(ctx, request.toolCall, request.App)
	})
}
