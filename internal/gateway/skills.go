package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// isSkillMethod reports whether method is a request of the Skills extension that addresses a URI.
func isSkillMethod(method string) bool {
	return method == "skills/get" || method == "resources/directory/read"
}

// handleSkillRequest routes skills/get and resources/directory/read by their URI.
func (g *Gateway) handleSkillRequest(ctx context.Context, r *request) ([]byte, error) {
	uri := rawjson.String(r.params.Get("uri"))
	server, serverURI, err := g.locateResource(ctx, r, uri)
	if err != nil {
		return nil, err
	}
	t := &target{server: server, subject: serverURI, params: r.Params, aliased: serverURI != uri}
	if t.aliased {
		t.params = slices.Clone(r.params).Set("uri", rawjson.Quote(serverURI)).JSON()
	}
	return g.relayRequest(ctx, r, t)
}

// maxSkillDepth is the number of parent directories in which findUnlistedSkill looks for a SKILL.md.
const maxSkillDepth = 8

// findUnlistedSkill returns the first server that has a skill which contains uri, or "".
// A server may omit skills from skills/list, but must return each of them for skills/get.
func (g *Gateway) findUnlistedSkill(ctx context.Context, r *request, uri string) string {
	if len(g.getServerNames()) == 1 || strings.HasPrefix(uri, "ui://") {
		return ""
	}
	for _, status := range g.hub.InitializeAll(ctx, &r.caller) {
		if !protocol.HasExtension(status.Capabilities, protocol.ExtensionSkills) {
			continue
		}
		directory := strings.TrimSuffix(uri, "/SKILL.md")
		for range maxSkillDepth {
			params := rawjson.Set(nil, "uri", rawjson.Quote(directory+"/SKILL.md"))
			_, err := g.hub.Relay(ctx,
				hub.Request{Server: status.Name, Method: "skills/get", Params: params, Caller: &r.caller})
			if err == nil {
				return status.Name
			}
			parent, _, hasParent := strings.CutLast(directory, "/")
			if !hasParent || strings.HasSuffix(parent, ":/") {
				break
			}
			directory = parent
		}
	}
	return ""
}
