// Package toolset decides which tools a model is offered, and executes the model's calls: it resolves a call to a
// real tool, has the caller send it through the hub, and replaces a large result by a preview and a handle.
// Rules and approval therefore always apply to the real tool, never to a wrapper.
package toolset

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolset/results"
	"github.com/patchbay-mcp/patchbay/internal/toolset/search"
)

const (
	maxOfferedTools = 128
	// A result is passed whole up to one byte for each token of the context, within these bounds.
	maxResultBytes = 32_000
	minResultBytes = 2_000
)

// Options configure a Toolset. The zero value suits a model with a large context.
type Options struct {
	Context      int                   // the model's context in tokens; 0 when unknown
	Constrained  bool                  // the model takes constrained steps, and the Toolset serves one conversation
	Pinned       []string              // patterns, as in rules, of tools that are always offered
	Always       bool                  // offer tools on demand regardless of their number
	Name         func(hub.Tool) string // returns a tool's offered name; nil means FullName
	Instructions map[string]string     // by server
	Store        *results.Store        // nil stores results in memory

	Scripts         bool          // offer run_script
	ScriptSemaphore chan struct{} // as in script.Options
}

// A Definition is a tool as it is offered.
type Definition struct {
	Name        string
	Description string
	Schema      json.RawMessage
	Raw         json.RawMessage // the complete MCP definition, under Name
	ReadOnly    bool
	Unlisted    bool // callable by a constrained model, but described by a result and not by the system prompt
}

// An Offer is the list of tools in a request. It must not be modified.
type Offer struct {
	Tools []Definition
	// Index belongs in the system prompt. Under Options.Always it is empty, and its text is in the description of
	// search_tools, which every client passes to its model.
	Index string
	// OnDemand reports that search_tools provides the tools and their servers' instructions.
	OnDemand bool
}

// A Toolset presents one snapshot of the catalogue to a model. It is safe for concurrent use.
type Toolset struct {
	opts        Options
	resultBytes int // the largest result that is passed whole
	tools       []hub.Tool
	names       []string        // offered names, parallel to tools
	indexByName map[string]int  // the inverse of names
	isDirect    map[string]bool // the names that are in the offer
	fullOffer   *Offer          // nil when the tools exceed the limits
	selection   selection       // under Options.Constrained

	onDemandOffer func() Offer
	searchIndex   func() *search.Index
}

// New returns a Toolset for tools, and preserves their order.
func New(tools []hub.Tool, opts Options) *Toolset {
	if opts.Name == nil {
		opts.Name = hub.Tool.FullName
	}
	if opts.Store == nil {
		opts.Store = results.InMemory()
	}
	t := &Toolset{opts: opts, tools: tools, isDirect: map[string]bool{}}
	t.resultBytes = max(min(cmp.Or(opts.Context, maxResultBytes), maxResultBytes), minResultBytes)
	t.searchIndex = sync.OnceValue(func() *search.Index { return newSearchIndex(tools, opts.Instructions) })
	t.onDemandOffer = sync.OnceValue(t.buildOnDemandOffer)
	t.assignNames()
	if !opts.Always && t.canOfferAll() {
		t.fullOffer = t.buildFullOffer()
	}
	maxPinnedCount := maxOfferedTools - metaToolCount
	if t.offersScripts() {
		maxPinnedCount--
	}
	for i, tool := range tools {
		if t.fullOffer != nil || t.isPinned(tool) && len(t.isDirect) < maxPinnedCount {
			t.isDirect[t.names[i]] = true
		}
	}
	if t.fullOffer == nil {
		go t.searchIndex() // built while the first request is in flight
	}
	return t
}

// ListTools returns the same offer at every step, so that prompt caches hit. There are two exceptions: exactly 128
// tools leave no room for read_result, so they go on demand once owner has a stored result; and a constrained model
// gains unlisted tools.
func (t *Toolset) ListTools(owner string) Offer {
	switch {
	case t.opts.Constrained:
		return t.buildConstrainedOffer(owner)
	case t.fullOffer == nil || len(t.tools) == maxOfferedTools && t.opts.Store.Has(owner):
		return t.onDemandOffer()
	}
	return *t.fullOffer
}

func (t *Toolset) isPinned(tool hub.Tool) bool {
	return slices.ContainsFunc(t.opts.Pinned, func(pattern string) bool {
		return policy.MatchTool(pattern, tool.Server, tool.Name)
	})
}

// assignNames gives each tool a name that differs from all others and from the meta tools.
func (t *Toolset) assignNames() {
	t.indexByName = make(map[string]int, len(t.tools))
	isTaken := func(name string) bool {
		_, ok := t.indexByName[name]
		return ok || isMetaTool(name)
	}
	for i, tool := range t.tools {
		name := t.opts.Name(tool)
		if isTaken(name) {
			name = tool.FullName()
		}
		for suffix := 2; isTaken(name); suffix++ {
			name = tool.FullName() + "_" + strconv.Itoa(suffix)
		}
		t.names = append(t.names, name)
		t.indexByName[name] = i
	}
}

func (t *Toolset) canOfferAll() bool {
	if len(t.tools) > maxOfferedTools || t.opts.Constrained && len(t.tools) > maxConstrainedTools {
		return false
	}
	definitionBytes, instructionBytes := 0, 0
	for i := range t.tools {
		definitionBytes += len(t.describeTool(i, ""))
	}
	for _, text := range t.opts.Instructions {
		instructionBytes += len(text)
	}
	// One byte for every four tokens is under a tenth of a large context.
	return max(definitionBytes, instructionBytes) <= max(t.resultBytes, t.opts.Context/4)
}

func (t *Toolset) buildFullOffer() *Offer {
	var offer Offer
	for i := range t.tools {
		offer.Tools = append(offer.Tools, t.buildDefinition(i))
	}
	if len(t.tools) > 0 && len(t.tools) < maxOfferedTools && !t.opts.Constrained {
		offer.Tools = append(offer.Tools, defineReadResult())
	}
	if len(t.tools) > 0 && len(offer.Tools) < maxOfferedTools && t.offersScripts() {
		offer.Tools = append(offer.Tools, defineRunScript(t.tools))
	}
	return &offer
}

func (t *Toolset) buildOnDemandOffer() Offer {
	offer := Offer{Index: t.formatIndex(), OnDemand: true}
	searchTools := defineSearchTools("")
	if t.opts.Always {
		searchTools, offer.Index = defineSearchTools(offer.Index), ""
	}
	offer.Tools = []Definition{searchTools, defineCallTool(), defineReadResult()}
	if t.offersScripts() {
		offer.Tools = append(offer.Tools, defineRunScript(nil))
	}
	for i, name := range t.names {
		if t.isDirect[name] && t.fullOffer == nil {
			offer.Tools = append(offer.Tools, t.buildDefinition(i))
		}
	}
	return offer
}

func (t *Toolset) buildDefinition(index int) Definition {
	tool, name := t.tools[index], t.names[index]
	// A preview would not satisfy the output schema, which clients validate.
	raw := rawjson.Members(tool.Raw).Set("name", rawjson.Quote(name)).Set("outputSchema", nil).JSON()
	return Definition{Name: name, Description: tool.Description, Schema: tool.Schema, Raw: raw, ReadOnly: tool.ReadOnly}
}
