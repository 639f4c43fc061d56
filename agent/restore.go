package agent

import (
	"slices"

	"github.com/patchbay-mcp/patchbay/llm"
)

// Restore rebuilds an Agent's Messages from its events, which may end at any point.
// A call without a result gets one that reports this; it is never run again.
func Restore(events []Event) []llm.Message {
	var messages []llm.Message
	resultIndexes := map[string]int{} // in messages, by event ID, for the calls of the last turn
	for _, event := range events {
		index, isPending := resultIndexes[event.ID]
		switch {
		case event.Type == EventCall && isPending:
			messages[index].Text = UnknownOutcome
		case event.Message == nil:
		case event.Type == EventResult && isPending:
			messages[index] = *event.Message
		case event.Type == EventPrompt:
			messages = append(messages, *event.Message)
		case event.Type == EventReply:
			clear(resultIndexes)
			messages = append(messages, *event.Message)
			for i, call := range event.Message.Calls {
				resultIndexes[formatCallID(event.ID, i)] = len(messages)
				messages = append(messages, newResultMessage(call, NotRun, OutcomeSkipped))
			}
		case event.Type == EventSummary:
			clear(resultIndexes)
			keptCount := min(max(event.Kept, 0), len(messages))
			messages = slices.Concat([]llm.Message{*event.Message}, messages[len(messages)-keptCount:])
		}
	}
	return messages
}
