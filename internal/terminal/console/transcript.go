package console

import (
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

// FormatTranscript formats a saved conversation as text, including each call and its result.
func FormatTranscript(events []agent.Event) string {
	var out strings.Builder
	for _, event := range history.CloseOpenCalls(events) {
		var message llm.Message
		if event.Message != nil {
			message = *event.Message
		}
		switch {
		case event.Type == agent.EventPrompt:
			fmt.Fprintf(&out, "\n%s\n\n", Indent(message.Text+strings.Repeat(" [image]", len(message.Images)), "> "))
		case event.Type == agent.EventReply && message.Text != "":
			fmt.Fprintln(&out, Indent(message.Text, ""))
		case event.Type == agent.EventResult:
			call := FormatCall(event.Server, event.Tool, event.Arguments)
			fmt.Fprintf(&out, "%s %s (%s)\n", GetOutcomeSymbol(event.Outcome), call, FormatResult(event))
			if event.Outcome == agent.OutcomeOK {
				fmt.Fprintln(&out, Indent(message.Text, "  │ "))
			}
		case event.Type == agent.EventSummary, event.Type == agent.EventWarning:
			fmt.Fprintf(&out, "[%s]\n", text.EscapeControlChars(event.Text))
		case event.Type == agent.EventDone && event.Error != "":
			fmt.Fprintf(&out, "[stopped: %s]\n", text.EscapeControlChars(event.Error))
		}
	}
	return out.String()
}
