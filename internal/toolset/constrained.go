package toolset

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// A constrained model reads its prompt slowly and chooses badly among many tools, so its limits are lower.
const (
	maxConstrainedTools = 40
	preselectedPerTask  = 8
	maxServerListBytes  = 300
)

// A selection is the part of a large catalogue that a constrained model can call.
type selection struct {
	mu          sync.Mutex
	preselected []int // found for the user's prompts, and listed in the system prompt
	found       []int // found by search_tools, and described in its results
}

// Preselect offers a constrained model the best tools for prompt, which saves it a search.
// It has no effect on other models, or when all tools are offered.
func (t *Toolset) Preselect(prompt string) {
	if t.opts.Constrained && t.fullOffer == nil {
		t.selection.add(&t.selection.preselected, t.searchIndex().Search(prompt, preselectedPerTask),
			2*preselectedPerTask)
	}
}

// add appends the indexes that list lacks, and keeps its last maxLength.
func (s *selection) add(list *[]int, indexes []int, maxLength int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, index := range indexes {
		if !slices.Contains(*list, index) {
			*list = append(*list, index)
		}
	}
	*list = (*list)[max(0, len(*list)-maxLength):]
}

// buildConstrainedOffer has no call_tool, whose arguments no grammar could restrict to the inner tool's schema.
func (t *Toolset) buildConstrainedOffer(owner string) Offer {
	var offer Offer
	if t.fullOffer != nil {
		offer.Tools = slices.Clip(t.fullOffer.Tools)
	} else {
		offer = t.buildSelectionOffer()
	}
	if t.opts.Store.Has(owner) {
		readResult := defineReadResult()
		readResult.Unlisted = true
		offer.Tools = append(offer.Tools, readResult)
	}
	return offer
}

func (t *Toolset) buildSelectionOffer() Offer {
	t.selection.mu.Lock()
	defer t.selection.mu.Unlock()
	offer := Offer{OnDemand: true}
	var listedIndexes []int
	for i, name := range t.names {
		if t.isDirect[name] {
			listedIndexes = append(listedIndexes, i)
		}
	}
	listedIndexes = append(listedIndexes, t.selection.preselected...)
	isOffered := map[int]bool{}
	for position, index := range slices.Concat(listedIndexes, t.selection.found) {
		if !isOffered[index] {
			isOffered[index] = true
			definition := t.buildDefinition(index)
			definition.Unlisted = position >= len(listedIndexes)
			offer.Tools = append(offer.Tools, definition)
		}
	}
	offer.Tools = append(offer.Tools, defineSearchTools(""))

	var servers []string
	for _, group := range t.groupByServer() {
		servers = append(servers, group.server)
	}
	var index strings.Builder
	fmt.Fprintf(&index, "If no tool above fits, find one with %s. The servers: %s\n",
		SearchTools, text.FormatLine(strings.Join(servers, ", "), maxServerListBytes))
	t.writeInstructions(&index, "", listedIndexes)
	offer.Index = strings.TrimSpace(index.String())
	return offer
}
