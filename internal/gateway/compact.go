package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
)

// A toolsetKey identifies a tool list, which depends on the principal's rules and on the client's era.
type toolsetKey struct {
	principal string
	modern    bool
	// roles and instances distinguish the callers of one principal.
	roles, instances string
}

func (g *Gateway) newToolsetKey(r *request) toolsetKey {
	key := toolsetKey{principal: r.caller.Principal, modern: r.caller.Modern}
	key.instances = g.hub.IdentifyInstances(&r.caller)
	if r.principal != nil {
		key.roles = r.principal.Roles
	}
	return key
}

// maxCachedToolsets bounds a toolsetCache, which is emptied when it is full.
const maxCachedToolsets = 1000

// A toolsetCache contains the toolsets built since the last change of tools or tokens.
type toolsetCache struct {
	entries  sync.Map
	setCount atomic.Int64
}

func (c *toolsetCache) get(key toolsetKey) *toolset.Toolset {
	entry, _ := c.entries.Load(key)
	callerTools, _ := entry.(*toolset.Toolset)
	return callerTools
}

func (c *toolsetCache) set(key toolsetKey, callerTools *toolset.Toolset) {
	if c.setCount.Add(1)%maxCachedToolsets == 0 {
		c.clear()
	}
	c.entries.Store(key, callerTools)
}

func (c *toolsetCache) clear() { c.entries.Clear() }

// formatHandleOwner returns the key under which a client's large results are stored.
func formatHandleOwner(principal, sessionID string) string { return principal + "/" + sessionID }

// getToolset returns the caller's cached toolset, building it if necessary.
func (g *Gateway) getToolset(ctx context.Context, r *request) (*toolset.Toolset, error) {
	if callerTools := g.toolsets.get(g.newToolsetKey(r)); callerTools != nil {
		return callerTools, nil
	}
	return g.buildToolset(ctx, r)
}

// buildToolset lists the caller's tools and caches a toolset for them.
func (g *Gateway) buildToolset(ctx context.Context, r *request) (*toolset.Toolset, error) {
	listings := g.hub.ListAll(ctx, &r.caller, "tools/list")
	if err := joinErrorsIfAllFailed(listings); err != nil {
		return nil, err
	}
	var tools []hub.Tool
	instructions := map[string]string{}
	for _, listing := range listings {
		for _, tool := range listing.Tools {
			if !tool.HiddenFromModel {
				tool.Raw = translateTaskSupport(tool.Raw, listing.Modern, r.caller.Modern)
				tools = append(tools, tool)
			}
		}
		instructions[listing.Server] = listing.Instructions
	}
	callerTools := toolset.New(tools, toolset.Options{
		Always: true, Pinned: g.opts.Pinned, Instructions: instructions, Store: g.newResultStore(r.caller.Principal),
		Scripts: !g.opts.NoScripts, ScriptSemaphore: g.scriptSemaphore,
		Name: func(tool hub.Tool) string { return g.qualifyName(tool.Server, tool.Name) },
	})
	g.toolsets.set(g.newToolsetKey(r), callerTools)
	return callerTools, nil
}

func (g *Gateway) listCompactTools(ctx context.Context, r *request) ([]byte, error) {
	callerTools, err := g.buildToolset(ctx, r)
	if err != nil {
		return nil, err
	}
	var tools [][]byte
	for _, definition := range callerTools.ListTools(formatHandleOwner(r.caller.Principal, r.caller.Session)).Tools {
		tools = append(tools, r.translateTool(definition.Raw))
	}
	return g.opts.Redactor.JSON(r.encodeResult(rawjson.Object{}.Set("tools", rawjson.Array(tools)))), nil
}

// executeCompactCall serves a tools/call of name through the caller's toolset.
func (g *Gateway) executeCompactCall(
	ctx context.Context, r *request, name string, requestInput inputFunc, notify notifyFunc,
) ([]byte, error) {
	tools, err := g.getToolset(ctx, r)
	if err != nil {
		return nil, err
	}
	owner := formatHandleOwner(r.caller.Principal, r.caller.Session)
	call := tools.Resolve(owner, name, r.params.Get("arguments"))
	if call.Result != nil {
		call.Result = g.opts.Redactor.JSON(r.encodeResult(rawjson.Members(call.Result)))
	}
	send := func(ctx context.Context, call toolset.Resolution) (json.RawMessage, error) {
		if call.ScriptCall != nil {
			return g.forwardScriptCall(ctx, r, call.ScriptCall, requestInput)
		}
		params := slices.Clone(r.params).Set("name", rawjson.Quote(call.Tool.Name)).Set("arguments", call.Arguments)
		t := &target{server: call.Tool.Server, subject: call.Tool.Name, params: params.JSON(), wrapped: call.Wrapped}
		return g.forwardRequest(ctx, r, t, requestInput, notify)
	}
	result, err := tools.Execute(ctx, owner, call, send)
	if err == nil && call.Script != "" {
		return r.encodeResult(rawjson.Members(result)), ctx.Err()
	}
	return result, err
}
