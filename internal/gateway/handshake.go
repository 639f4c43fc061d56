package gateway

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
	"github.com/patchbay-mcp/patchbay/internal/version"
)

// baseCapabilities are always declared, because a reload or a slow server can add any of them later.
const baseCapabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
	`"resources":{"subscribe":true,"listChanged":true},"completions":{},"logging":{}}`

// handleHandshake returns the result of initialize or server/discover.
func (g *Gateway) handleHandshake(ctx context.Context, r *request) []byte {
	var instructions []string
	servers := g.hub.InitializeAll(ctx, &r.caller)
	for _, server := range servers {
		switch {
		case server.Instructions == "":
		case len(servers) == 1:
			instructions = append(instructions, server.Instructions)
		default:
			heading := "## " + server.Name + " (tools named " + toolname.Join(server.Name, "…") + ")\n"
			instructions = append(instructions, heading+server.Instructions)
		}
	}
	result := buildVersionFields(r).Set("capabilities", g.mergeCapabilities(r, servers))
	if instructions != nil && !g.opts.Compact { // in compact mode, search_tools returns them
		result = result.Set("instructions", rawjson.Quote(strings.Join(instructions, "\n\n")))
	}
	return g.opts.Redactor.JSON(r.encodeResult(result))
}

// mergeCapabilities returns the capabilities that the gateway can route to servers for the caller of r.
// Those of a single server in the caller's era are all declared, since unknown methods are forwarded to it.
func (g *Gateway) mergeCapabilities(r *request, servers []hub.Status) []byte {
	declared := rawjson.Members([]byte(baseCapabilities))
	var extensions rawjson.Object
	for _, server := range servers {
		isSameEra := (server.Protocol == protocol.Modern) == r.caller.Modern
		isTransparent := isSameEra && len(servers) == 1
		for _, member := range rawjson.Members(server.Capabilities) {
			isRoutable := isTransparent ||
				member.Key == "tasks" && !r.caller.Modern && server.Protocol != protocol.Modern
			if isRoutable && declared.Get(member.Key) == nil {
				declared = declared.Set(member.Key, member.Value)
			}
		}
		for _, extension := range rawjson.Members(rawjson.Get(server.Capabilities, "extensions")) {
			isRoutable := isTransparent
			switch extension.Key {
			case protocol.ExtensionTasks:
				isRoutable = isTransparent || r.caller.Modern
			case protocol.ExtensionApps:
				isRoutable = !g.opts.Compact // compact mode has no app-only tools
			case protocol.ExtensionSkills:
				isRoutable = true
			}
			if isRoutable {
				extensions = mergeExtension(extensions, extension)
			}
		}
	}
	if extensions == nil {
		return declared.Set("extensions", nil).JSON()
	}
	return declared.Set("extensions", extensions.JSON()).JSON()
}

// mergeExtension adds extension to declared. If another server has already declared it,
// only the settings that both have in common remain, such as "directoryRead".
func mergeExtension(declared rawjson.Object, extension rawjson.Member) rawjson.Object {
	previous := declared.Get(extension.Key)
	if previous == nil {
		return declared.Set(extension.Key, extension.Value)
	}
	commonSettings := slices.DeleteFunc(rawjson.Members(previous), func(setting rawjson.Member) bool {
		return !bytes.Equal(setting.Value, rawjson.Get(extension.Value, setting.Key))
	})
	return declared.Set(extension.Key, commonSettings.JSON())
}

// negotiateRevision returns the legacy revision for an initialize request with params.
func negotiateRevision(params rawjson.Object) string {
	if requested := rawjson.String(params.Get("protocolVersion")); protocol.IsLegacy(requested) {
		return requested
	}
	return protocol.Legacy
}

// buildVersionFields returns the protocol version and server information, in the format of the client's era.
func buildVersionFields(r *request) rawjson.Object {
	info := rawjson.Object{}.Set("name", []byte(`"patchbay"`)).Set("version", rawjson.Quote(version.String())).JSON()
	if r.caller.Modern {
		return rawjson.Object{}.
			Set("supportedVersions", rawjson.Marshal(protocol.Versions())).
			Set("_meta", rawjson.Set(nil, protocol.MetaServer, info))
	}
	return rawjson.Object{}.Set("protocolVersion", rawjson.Quote(negotiateRevision(r.params))).Set("serverInfo", info)
}
