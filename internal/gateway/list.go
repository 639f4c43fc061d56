package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// handleList returns the items of all servers as one page.
func (g *Gateway) handleList(ctx context.Context, r *request) ([]byte, error) {
	if rawjson.String(r.params.Get("cursor")) != "" {
		return nil, newInvalidParamsError("unknown cursor: the gateway returns each list as one page")
	}
	key, _, _ := strings.Cut(r.Method, "/")
	if r.Method == "resources/templates/list" {
		key = "resourceTemplates"
	}
	if key == "tools" && g.opts.Compact {
		return g.listCompactTools(ctx, r)
	}
	listings := g.hub.ListAll(ctx, &r.caller, r.Method)
	if err := joinErrorsIfAllFailed(listings); err != nil {
		return nil, err
	}
	var definitions [][]byte
	switch key {
	case "tools":
		definitions = g.mergeTools(ctx, r, listings)
	case "prompts":
		definitions = g.mergePrompts(listings)
	case "skills":
		definitions = g.mergeSkills(ctx, r, listings)
	default:
		definitions = g.mergeResources(ctx, r, listings)
	}
	result := r.encodeResult(buildListMembers(r, listings).Set(key, rawjson.Array(definitions)))
	return g.opts.Redactor.JSON(result), nil
}

// buildListMembers returns the members of a list result other than its items.
func buildListMembers(r *request, listings []hub.Listing) rawjson.Object {
	var members rawjson.Object
	if len(listings) == 1 {
		members = rawjson.Members(listings[0].Page).Set("nextCursor", nil)
	}
	if !r.caller.Modern {
		return protocol.LegacyResult(r.Method, members)
	}
	var ttl time.Duration
	if len(listings) > 0 {
		ttl = slices.MinFunc(listings, func(a, b hub.Listing) int { return cmp.Compare(a.TTL, b.TTL) }).TTL
	}
	// The scope is private because rules differ between principals.
	return members.Set("ttlMs", rawjson.Marshal(ttl.Milliseconds())).Set("cacheScope", []byte(`"private"`))
}

func (g *Gateway) mergeTools(ctx context.Context, r *request, listings []hub.Listing) (definitions [][]byte) {
	// A client without the extension would offer app-only tools to its model.
	supportsApps := protocol.HasExtension(r.caller.Capabilities, protocol.ExtensionApps)
	index := g.newURIIndex(ctx, r)
	for _, listing := range listings {
		for _, tool := range listing.Tools {
			if tool.HiddenFromModel && !supportsApps {
				continue
			}
			definition := g.qualifyDefinition(tool.Server, tool.Name, tool.Raw)
			if tool.AppURI != "" {
				definition = index.aliasShadowedURIs(tool.Server, definition)
			}
			definition = translateTaskSupport(definition, listing.Modern, r.caller.Modern)
			definitions = append(definitions, r.translateTool(definition))
		}
	}
	return definitions
}

// translateTool converts a tool definition to the client's era.
func (r *request) translateTool(definition []byte) []byte {
	definition = protocol.RepairInputSchema(definition)
	if r.caller.Modern {
		return definition
	}
	return protocol.DowngradeTool(definition)
}

func (g *Gateway) mergePrompts(listings []hub.Listing) (definitions [][]byte) {
	for _, listing := range listings {
		for _, item := range listing.Items {
			definitions = append(definitions, g.qualifyDefinition(item.Server, item.Name, item.Raw))
		}
	}
	return definitions
}

func (g *Gateway) mergeSkills(ctx context.Context, r *request, listings []hub.Listing) (definitions [][]byte) {
	index := g.newURIIndex(ctx, r)
	for _, listing := range listings {
		for _, item := range listing.Items {
			definitions = append(definitions, index.aliasShadowedURIs(item.Server, item.Raw))
		}
	}
	return definitions
}

// mergeResources concatenates resources or templates, and aliases each URI that belongs to an earlier server.
func (g *Gateway) mergeResources(ctx context.Context, r *request, listings []hub.Listing) (definitions [][]byte) {
	index, serverByURI := g.newURIIndex(ctx, r), map[string]string{}
	for _, listing := range listings {
		for _, item := range listing.Items {
			owner := serverByURI[item.URI]
			if isExtensionURI(item.URI) {
				owner = cmp.Or(index.findOwner(item.URI), owner)
			}
			if owner == "" || owner == item.Server {
				serverByURI[item.URI] = item.Server
				definitions = append(definitions, item.Raw)
			} else {
				definitions = append(definitions, aliasResource(item))
			}
		}
	}
	return definitions
}

// joinErrorsIfAllFailed returns the errors of listings if every server failed, and otherwise nil.
func joinErrorsIfAllFailed(listings []hub.Listing) error {
	var errs []error
	for _, listing := range listings {
		if listing.Err == nil || errors.Is(listing.Err, hub.ErrStarting) {
			return nil
		}
		errs = append(errs, listing.Err)
	}
	return errors.Join(errs...)
}

func (g *Gateway) qualifyDefinition(server, name string, definition []byte) []byte {
	if qualified := g.qualifyName(server, name); qualified != name {
		return rawjson.Set(definition, "name", rawjson.Quote(qualified))
	}
	return definition
}
