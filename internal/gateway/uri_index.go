package gateway

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
)

// maxSkillDirLength bounds the prefixes that findOwner looks up, which would otherwise take quadratic time.
const maxSkillDirLength = 2048

// A uriIndex assigns the URIs of apps and skills to the first server that uses them. Those URIs need not be in
// resources/list: a tool names its app's URI, and a skill includes every URI below its directory.
type uriIndex struct {
	// load builds the maps on first use, so that requests without such URIs cause no listings.
	load             func()
	serverByURI      map[string]string
	serverBySkillDir map[string]string
}

// newURIIndex returns the index for the caller of r. With one server it is empty.
func (g *Gateway) newURIIndex(ctx context.Context, r *request) *uriIndex {
	index := &uriIndex{}
	index.load = sync.OnceFunc(func() {
		if len(g.getServerNames()) == 1 {
			return
		}
		var tools, resources, skills []hub.Listing
		var wg sync.WaitGroup
		wg.Go(func() { tools = g.hub.ListAllCached(ctx, &r.caller, "tools/list") })
		wg.Go(func() { resources = g.hub.ListAllCached(ctx, &r.caller, "resources/list") })
		wg.Go(func() { skills = g.hub.ListAllCached(ctx, &r.caller, "skills/list") })
		wg.Wait()
		index.build(g.getServerNames(), slices.Concat(tools, resources), skills)
	})
	return index
}

func (x *uriIndex) build(servers []string, toolsAndResources, skills []hub.Listing) {
	x.serverByURI, x.serverBySkillDir = map[string]string{}, map[string]string{}
	add := func(owners map[string]string, uri, server string) {
		if owner, ok := owners[uri]; !ok || slices.Index(servers, server) < slices.Index(servers, owner) {
			owners[uri] = server
		}
	}
	for _, listing := range toolsAndResources {
		for _, tool := range listing.Tools {
			if tool.AppURI != "" {
				add(x.serverByURI, tool.AppURI, listing.Server)
			}
		}
		for _, item := range listing.Items {
			if isExtensionURI(item.URI) {
				add(x.serverByURI, item.URI, listing.Server)
			}
		}
	}
	for _, listing := range skills {
		for _, item := range listing.Items {
			add(x.serverBySkillDir, strings.TrimSuffix(item.URI, "/SKILL.md"), listing.Server)
		}
	}
}

// findOwner returns the server to which uri belongs, or "". The outermost skill directory takes precedence,
// so that all files of a skill belong to the same server.
func (x *uriIndex) findOwner(uri string) string {
	x.load()
	for end := range min(len(uri), maxSkillDirLength) + 1 {
		if end < len(uri) && uri[end] != '/' {
			continue
		}
		if server, ok := x.serverBySkillDir[uri[:end]]; ok {
			return server
		}
	}
	return x.serverByURI[uri]
}

// aliasShadowedURIs aliases the URIs in value, a definition or a result from server, that belong to another server.
func (x *uriIndex) aliasShadowedURIs(server string, value []byte) []byte {
	return mapURIs(value, func(uri string) string {
		if owner := x.findOwner(uri); owner != "" && owner != server {
			return formatAlias(server, uri)
		}
		return uri
	})
}
