package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
)

// locateTool returns the server and the server's own name for the name in a tools/call.
// An app's view does not know the gateway, so it calls its server's tools by their unqualified names.
func (g *Gateway) locateTool(ctx context.Context, r *request, name string) (server, serverName string, err error) {
	server, serverName, err = g.splitQualifiedName(name)
	if err == nil {
		return server, serverName, nil
	}
	var candidates []string
	for _, listing := range g.hub.ListAllCached(ctx, &r.caller, "tools/list") {
		hasApp := slices.ContainsFunc(listing.Tools, func(t hub.Tool) bool {
			return t.AppURI != "" || t.HiddenFromModel
		})
		hasTool := slices.ContainsFunc(listing.Tools, func(t hub.Tool) bool {
			return t.Name == name && !t.HiddenFromApp
		})
		if hasApp && hasTool {
			candidates = append(candidates, listing.Server)
		}
	}
	switch len(candidates) {
	case 0:
		return "", "", err
	case 1:
		return candidates[0], name, nil
	}
	// The request does not identify its view, and a guess could run the tool on the wrong server.
	return "", "", newInvalidParamsError("the tool name %q is ambiguous, because the apps of %s all use it: "+
		"expected SERVER__NAME", name, strings.Join(candidates, ", "))
}
