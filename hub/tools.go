package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// A Tool is a server's definition of a tool.
type Tool struct {
	Server, Name, Description string
	Schema                    json.RawMessage // the input schema
	Raw                       json.RawMessage // the whole definition, as received

	// The tool's annotations, with the specification's defaults.
	ReadOnly, Destructive, Idempotent, OpenWorld bool

	// AppURI is the ui:// resource that renders the tool's results, if the tool belongs to an MCP App.
	AppURI string
	// HiddenFromModel and HiddenFromApp are set if _meta.ui.visibility omits "model" or "app".
	HiddenFromModel, HiddenFromApp bool

	recorded *policy.RecordedDefinition // set by findTool if the tool differs from the record

	requiresTask       bool // execution.taskSupport is "required"
	hasNonObjectOutput bool
	mirrors            []protocol.Mirror
	mirrorErr          error
}

// FullName returns the tool's qualified name, SERVER__TOOL.
func (t Tool) FullName() string { return toolname.Join(t.Server, t.Name) }

// ParseTool parses raw, a tool definition from server.
func ParseTool(server string, raw json.RawMessage) Tool {
	members := rawjson.Members(raw)
	annotations := rawjson.Members(members.Get("annotations"))
	tool := Tool{
		Server:      server,
		Name:        rawjson.String(members.Get("name")),
		Description: rawjson.String(members.Get("description")),
		Schema:      members.Get("inputSchema"),
		Raw:         raw,
		ReadOnly:    string(annotations.Get("readOnlyHint")) == "true",
		Idempotent:  string(annotations.Get("idempotentHint")) == "true",
		OpenWorld:   string(annotations.Get("openWorldHint")) != "false",
	}
	tool.Destructive = !tool.ReadOnly && string(annotations.Get("destructiveHint")) != "false"
	meta := rawjson.Members(members.Get("_meta"))
	// "ui/resourceUri" is the deprecated form of ui.resourceUri.
	tool.AppURI = cmp.Or(rawjson.String(rawjson.Get(meta.Get("ui"), "resourceUri")),
		rawjson.String(meta.Get("ui/resourceUri")))
	if visibility := rawjson.Items(rawjson.Get(meta.Get("ui"), "visibility")); visibility != nil {
		tool.HiddenFromModel, tool.HiddenFromApp = !containsString(visibility, "model"), !containsString(visibility,
			"app")
	}
	tool.requiresTask = rawjson.String(rawjson.Get(members.Get("execution"), "taskSupport")) == "required"
	tool.hasNonObjectOutput = protocol.IsNonObjectSchema(members.Get("outputSchema"))
	tool.mirrors, tool.mirrorErr = protocol.Mirrors(tool.Schema)
	return tool
}

func containsString(items [][]byte, expected string) bool {
	return slices.ContainsFunc(items, func(item []byte) bool { return rawjson.String(item) == expected })
}

func (l *list) setTools(server string, definitions [][]byte) {
	l.tools = make([]Tool, 0, len(definitions))
	l.toolsByName = make(map[string]*Tool, len(definitions))
	for _, definition := range definitions {
		tool := ParseTool(server, definition)
		if existing := l.toolsByName[tool.Name]; existing != nil {
			// The server may run either of two tools with the same name, so the less safe annotations apply.
			existing.ReadOnly = existing.ReadOnly && tool.ReadOnly
			existing.Destructive = existing.Destructive || tool.Destructive
			existing.OpenWorld = existing.OpenWorld || tool.OpenWorld
		} else if tool.Name != "" {
			l.tools = append(l.tools, tool)
			l.toolsByName[tool.Name] = &l.tools[len(l.tools)-1]
		}
	}
}

// removeInvalidTools removes the tools with an invalid x-mcp-header, as the specification requires over HTTP.
func (c *connection) removeInvalidTools(l *list) {
	if !c.isModernHTTP() || !slices.ContainsFunc(l.tools, func(t Tool) bool { return t.mirrorErr != nil }) {
		return
	}
	var validTools [][]byte
	for _, tool := range l.tools {
		if tool.mirrorErr == nil {
			validTools = append(validTools, tool.Raw)
		} else {
			c.emit(Event{Kind: EventWarning, Text: fmt.Sprintf("omitted the tool %q: %v", tool.Name, tool.mirrorErr)})
		}
	}
	l.setTools(c.upstream.Name, validTools)
}

// filterTools returns the tools in l that are not hidden from caller.
func (h *Hub) filterTools(server string, caller *Caller, l *list) []Tool {
	u, err := h.findUpstream(server)
	if err != nil {
		return nil
	}
	tools := l.tools
	if len(tools) == 0 {
		return tools // l may be a list of another kind
	}
	if comparison := u.compareWithRecord(l); comparison != nil {
		tools = comparison.tools
	}
	if !u.hasRestrictions(caller) {
		return tools
	}
	return slices.DeleteFunc(slices.Clone(tools), func(t Tool) bool { return u.hidesTool(caller, t.Name) })
}

// Tools lists the tools of servers, or of all servers, without those that a filter or an unconditional
// deny rule excludes. If some servers fail, it returns their errors together with the tools of the others.
func (h *Hub) Tools(ctx context.Context, servers ...string) ([]Tool, error) {
	return collectLists(ctx, h, servers, "tools/list", func(server string, l *list) []Tool {
		return h.filterTools(server, &h.localCaller, l)
	})
}

// Tool returns the running server's definition of the tool name.
func (h *Hub) Tool(ctx context.Context, server, name string) (tool Tool, err error) {
	err = h.withConnection(ctx, server, &h.localCaller, func(conn *connection) error {
		found, err := conn.findTool(ctx, &h.localCaller, name, 0)
		if err != nil {
			return err
		}
		if conn.upstream.excludesTool(name) {
			return newUnknownToolError(server, name)
		}
		tool = *found
		return nil
	})
	return tool, wrapWithServerName(server, err)
}

// findTool returns the definition of the tool name. It fetches the list again
// if the tool is not cached, or if the cached list is older than maxAge or its TTL.
func (c *connection) findTool(ctx context.Context, caller *Caller, name string, maxAge time.Duration) (*Tool, error) {
	l := c.lists.get("tools/list")
	if l == nil {
		select {
		case c.lists.toolFetchLock <- struct{}{}:
			defer func() { <-c.lists.toolFetchLock }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		l = c.lists.get("tools/list")
	}
	if l == nil || l.toolsByName[name] == nil || l.isOlderThan(maxAge) {
		var err error
		l, err = c.fetchList(ctx, caller, "tools/list")
		if err != nil {
			return nil, err
		}
	}
	tool := l.toolsByName[name]
	if tool == nil {
		return nil, newUnknownToolError(c.upstream.Name, name)
	}
	switch comparison := c.upstream.compareWithRecord(l); {
	case comparison == nil:
	case comparison.hidden[name]:
		return nil, newLockedToolError(c.upstream.Name, name)
	case comparison.recorded[name] != nil:
		tool = new(*tool)
		tool.recorded = comparison.recorded[name]
	}
	return tool, nil
}
