package gateway

import (
	"bytes"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// An alias replaces a URI or a task ID that an earlier server also uses. Its form is patchbay:SERVER/URI,
// except for SCHEME://patchbay.SERVER/PATH where an extension prescribes the scheme.
const (
	aliasScheme    = "patchbay:"
	aliasAuthority = "patchbay."
)

// isExtensionURI reports whether uri has the scheme of MCP Apps or of Skills.
func isExtensionURI(uri string) bool {
	return strings.HasPrefix(uri, "ui://") || strings.HasPrefix(uri, "skill://")
}

func formatAlias(server, uri string) string {
	if !isExtensionURI(uri) {
		return aliasScheme + url.PathEscape(server) + "/" + uri
	}
	scheme, path, _ := strings.Cut(uri, "://")
	return scheme + "://" + aliasAuthority + url.PathEscape(server) + "/" + path
}

// parseAlias is the inverse of formatAlias. ok is false unless alias names one of several servers.
func (g *Gateway) parseAlias(alias string) (server, uri string, ok bool) {
	var schemePrefix string
	rest, ok := strings.CutPrefix(alias, aliasScheme)
	if isExtensionURI(alias) {
		scheme, path, _ := strings.Cut(alias, "://")
		schemePrefix = scheme + "://"
		rest, ok = strings.CutPrefix(path, aliasAuthority)
	}
	server, uri, _ = strings.Cut(rest, "/")
	server, _ = url.PathUnescape(server)
	servers := g.getServerNames()
	return server, schemePrefix + uri, ok && len(servers) > 1 && slices.Contains(servers, server)
}

func aliasResource(item hub.Item) []byte {
	key := "uri"
	if rawjson.Get(item.Raw, key) == nil {
		key = "uriTemplate"
	}
	return rawjson.Set(item.Raw, key, rawjson.Quote(formatAlias(item.Server, item.URI)))
}

// locateResource returns the server that provides uri, and the URI that the server itself uses.
func (g *Gateway) locateResource(ctx context.Context, r *request, uri string) (server, serverURI string, err error) {
	if server, serverURI, ok := g.parseAlias(uri); ok {
		return server, serverURI, nil
	}
	index := g.newURIIndex(ctx, r)
	if isExtensionURI(uri) || isSkillMethod(r.Method) {
		if owner := index.findOwner(uri); owner != "" {
			return owner, uri, nil
		}
		if owner := g.findUnlistedSkill(ctx, r, uri); owner != "" {
			return owner, uri, nil
		}
	}
	if servers, _ := g.hub.Locate(ctx, &r.caller, uri); len(servers) > 0 {
		return servers[0], uri, nil
	}
	if owner := index.findOwner(uri); owner != "" { // a skill may use any scheme
		return owner, uri, nil
	}
	code := protocol.CodeResourceNotFound
	if r.caller.Modern || isSkillMethod(r.Method) {
		code = protocol.CodeInvalidParams
	}
	data := rawjson.Set(nil, "uri", rawjson.Quote(uri))
	return "", "", &hub.RPCError{Code: code, Message: "resource not found", Data: data}
}

// aliasResultURIs replaces the URIs of apps and skills in the result of t, so that they lead back to its server.
func (g *Gateway) aliasResultURIs(ctx context.Context, r *request, t *target, result []byte) []byte {
	switch {
	case len(g.getServerNames()) == 1 || t.scriptCall != nil:
		return result
	case t.aliased && (isExtensionURI(t.subject) || isSkillMethod(r.Method)):
		return mapURIs(result, func(uri string) string { return formatAlias(t.server, uri) })
	case isSkillMethod(r.Method), bytes.Contains(result, []byte(`"ui:`)), bytes.Contains(result, []byte(`"skill:`)):
		return g.newURIIndex(ctx, r).aliasShadowedURIs(t.server, result)
	}
	return result
}

// mapURIs applies transform to the resource URIs in a definition or a result. It does not enter text,
// structured content or schemas, and returns value itself if no URI changed.
func mapURIs(value []byte, transform func(uri string) string) []byte {
	isModified := false
	replace := func(original *[]byte, replacement []byte) {
		isModified = isModified || !bytes.Equal(*original, replacement)
		*original = replacement
	}
	items, members := rawjson.Items(value), rawjson.Members(value)
	for i, item := range items {
		replace(&items[i], mapURIs(item, transform))
	}
	for i, member := range members {
		switch member.Key {
		case "uri", "resourceUri", "ui/resourceUri":
			uri := rawjson.String(member.Value)
			if mapped := transform(uri); uri != "" && mapped != uri {
				replace(&members[i].Value, rawjson.Quote(mapped))
			}
		case "_meta", "ui", "content", "contents", "messages", "resource", "resources", "result", "skill":
			replace(&members[i].Value, mapURIs(member.Value, transform))
		}
	}
	switch {
	case !isModified:
		return value
	case items != nil:
		return rawjson.Array(items)
	}
	return members.JSON()
}
