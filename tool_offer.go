package patchbay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A toolOffer is the catalogue that a conversation last offered, and the Toolset that was built from it.
type toolOffer struct {
	catalog *hub.Catalog
	model   llm.Info
	toolset *toolset.Toolset
}

// listToolNames returns the names of the offered tools of each of servers, with which replay detects a removed tool.
func (o toolOffer) listToolNames(servers []string) map[string][]string {
	if len(servers) == 0 || o.catalog == nil {
		return nil
	}
	namesByServer := map[string][]string{}
	for _, tool := range o.catalog.Tools {
		if slices.Contains(servers, tool.Server) {
			namesByServer[tool.Server] = append(namesByServer[tool.Server], tool.Name)
		}
	}
	return namesByServer
}

// ListTools implements agent.Toolbox.
func (t *task) ListTools(ctx context.Context) (string, []llm.Tool, error) {
	catalog := t.host.hub.Catalog(ctx)
	if ctx.Err() != nil {
		return "", nil, ctx.Err()
	}
	// The catalogue may not yet reflect a start that has just failed.
	for server, err := range t.listFailedStarts() {
		catalog.Failures[server] = cmp.Or(catalog.Failures[server], err)
	}
	for _, server := range slices.Sorted(maps.Keys(catalog.Failures)) {
		err := catalog.Failures[server]
		if !t.isRequired(server) {
			t.warnOnce(server, err)
		} else if !errors.Is(err, hub.ErrStarting) {
			return "", nil, err
		}
	}
	isFirstStep := t.date == ""
	if isFirstStep {
		t.date = time.Now().Format("Monday 2006-01-02 (UTC-07:00)")
		t.watchRequiredServers(ctx)
	}
	isRebuilt := t.updateToolset(catalog)
	if isRebuilt || isFirstStep {
		t.offer.toolset.Preselect(t.prompt)
	}
	offer := t.offer.toolset.ListTools(t.id)
	tools := make([]llm.Tool, len(offer.Tools))
	for i, tool := range offer.Tools {
		tools[i] = llm.Tool{
			Name: tool.Name, Description: tool.Description, Schema: tool.Schema,
			ReadOnly: tool.ReadOnly, Unlisted: tool.Unlisted,
		}
	}
	return t.buildSystemPrompt(catalog, offer), tools, nil
}

// updateToolset rebuilds the Toolset if catalog or the model has changed, and reports whether it did.
func (t *task) updateToolset(catalog *hub.Catalog) bool {
	model := t.model.Info()
	isStale := t.offer.toolset == nil || t.offer.model != model || !hasSameTools(t.offer.catalog, catalog)
	t.offer.catalog, t.offer.model = catalog, model
	if isStale {
		t.offer.toolset = toolset.New(catalog.Tools, toolset.Options{
			Context: model.Context, Constrained: model.Constrained,
			Pinned: t.host.opts.Pinned, Instructions: catalog.Instructions, Store: t.host.results,
			Scripts: !t.host.opts.NoScripts,
		})
	}
	return isStale
}

func hasSameTools(a, b *hub.Catalog) bool {
	return maps.Equal(a.Instructions, b.Instructions) && slices.EqualFunc(a.Tools, b.Tools, func(a, b hub.Tool) bool {
		return a.Server == b.Server && bytes.Equal(a.Raw, b.Raw)
	})
}
