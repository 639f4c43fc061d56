package history

import (
	"slices"

	"github.com/patchbay-mcp/patchbay/agent"
)

// CloseOpenCalls returns a copy of events in which each call without a result is replaced by a result with
// OutcomeUnknown. A crash during a call leaves such events.
func CloseOpenCalls(events []agent.Event) []agent.Event {
	hasResult := map[string]bool{}
	for _, event := range events {
		hasResult[event.ID] = hasResult[event.ID] || event.Type == agent.EventResult
	}
	events = slices.Clone(events)
	for i, event := range events {
		if event.Type == agent.EventCall && !hasResult[event.ID] {
			events[i].Type, events[i].Outcome = agent.EventResult, agent.OutcomeUnknown
		}
	}
	return events
}
