package chat

import (
	"context"
	"fmt"
	"slices"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// loadInputHistory builds the editor's history from the saved conversations, so that a deleted or unsaved
// conversation leaves no copy of its inputs.
func loadInputHistory(saved history.Store, current *patchbay.Conversation) []string {
	const maxConversations = 20
	remainingBytes := int64(1_000_000) // limits the reads, which delay start-up
	inputs := extractInputs(current.Past())
	entries, _ := saved.List() // the history is optional
	for _, entry := range entries[:min(len(entries), maxConversations)] {
		if entry.ID == current.ID() || entry.Bytes > remainingBytes {
			continue
		}
		remainingBytes -= entry.Bytes
		if conversation, err := history.Load(entry.Path); err == nil {
			inputs = slices.Concat(extractInputs(conversation.Events), inputs)
		}
	}
	return inputs
}

func extractInputs(events []agent.Event) []string {
	var inputs []string
	for i, event := range events {
		if isInput(events, i) {
			inputs = append(inputs, event.Message.Text)
		}
	}
	return inputs
}

// isInput reports whether events[i] is a typed message rather than one of the attachments that follow it.
func isInput(events []agent.Event, i int) bool {
	return events[i].Type == agent.EventPrompt && events[i].Message != nil &&
		(i == 0 || events[i-1].Type != agent.EventPrompt)
}

// replayHistory prints the last turns of a resumed conversation.
func (t *transcript) replayHistory(id string, events []agent.Event) {
	const maxTurns, maxPromptLength = 10, 2000
	var starts []int
	for i, event := range events {
		if event.Type == agent.EventStart {
			starts = append(starts, i)
		}
	}
	note := "Resumed " + id + "."
	if len(starts) > maxTurns {
		events = events[starts[len(starts)-maxTurns]:]
		note += fmt.Sprintf(" These are its last %d turns; patchbay history show %s prints all %d.",
			maxTurns, id, len(starts))
	}
	t.printNote(screen.Faint, note)
	for i, event := range events {
		switch {
		case event.Type == agent.EventStart:
			t.endInterruptedTurn()
		case isInput(events, i):
			t.printUserMessage(text.Truncate(event.Message.Text, maxPromptLength))
		case event.Type == agent.EventDone && event.Error == context.Canceled.Error():
			t.printNote(screen.Yellow, "Stopped.")
		case event.Type == agent.EventDone && event.Error != "":
			t.printNote(screen.Red, event.Error)
		default:
			t.handleEvent(event)
		}
	}
	t.endInterruptedTurn()
}

// endInterruptedTurn ends a turn that was interrupted by a crash, and marks its open calls as unknown.
func (t *transcript) endInterruptedTurn() {
	t.mu.Lock()
	calls := t.calls
	t.mu.Unlock()
	result := console.FormatResult(agent.Event{Outcome: agent.OutcomeUnknown})
	for _, call := range calls {
		t.printNote(screen.Yellow, console.GetOutcomeSymbol(agent.OutcomeUnknown)+" "+call.Label+" ("+result+")")
	}
	t.handleEvent(agent.Event{Type: agent.EventDone})
}
