package client

import (
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A ReplyBuilder accumulates the events of one stream into an llm.Reply.
type ReplyBuilder struct {
	Stop  llm.Stop // empty until the stream reports a stop reason
	Usage llm.Usage

	stream          func(llm.Delta)
	text, reasoning strings.Builder
	calls           []*CallBuilder
	layout          []*layoutEntry
}

// A CallBuilder accumulates the fragments of one tool call.
type CallBuilder struct {
	ID, Name  string
	Arguments strings.Builder
	entry     *layoutEntry
}

// SetExtra attaches provider data, such as a signature, that later requests must send with the call.
func (c *CallBuilder) SetExtra(extra json.RawMessage) { c.entry.Extra = extra }

// AddText appends text to the reply and streams it.
func (b *ReplyBuilder) AddText(text string) {
	if text == "" {
		return
	}
	if !b.hasOpenText() {
		b.layout = append(b.layout, &layoutEntry{})
	}
	b.layout[len(b.layout)-1].TextLength += len(text)
	b.text.WriteString(text)
	b.stream(llm.Delta{Text: text})
}

func (b *ReplyBuilder) hasOpenText() bool {
	last := len(b.layout) - 1
	return last >= 0 && b.layout[last].TextLength > 0 && !b.layout[last].closed
}

// EndText closes the open text block and attaches extra, which may be nil. It reports whether a block was open.
func (b *ReplyBuilder) EndText(extraFields json.RawMessage) bool {
	if !b.hasOpenText() {
		return false
	}
	entry := b.layout[len(b.layout)-1]
	entry.Extra, entry.closed = extraFields, true
	return true
}

// AddReasoning appends text to the displayable reasoning and streams it.
func (b *ReplyBuilder) AddReasoning(text string) {
	if text != "" {
		b.reasoning.WriteString(text)
		b.stream(llm.Delta{Reasoning: text})
	}
}

// AddOpaque appends an item that later requests must send unchanged and at the same position.
func (b *ReplyBuilder) AddOpaque(item json.RawMessage) {
	b.layout = append(b.layout, &layoutEntry{Opaque: item})
}

// StartCall appends a tool call and returns its builder.
func (b *ReplyBuilder) StartCall(id, name string) *CallBuilder {
	call := &CallBuilder{ID: id, Name: name, entry: &layoutEntry{IsCall: true}}
	b.calls = append(b.calls, call)
	b.layout = append(b.layout, call.entry)
	return call
}

// build returns the reply, with unique call IDs and with tool names mapped back through request.
func (b *ReplyBuilder) build(modelName string, request *normalize.Request) *llm.Reply {
	message := llm.Message{
		Role: llm.RoleAssistant, Model: modelName, Text: b.text.String(), Reasoning: b.reasoning.String(),
	}
	if b.Stop == llm.StopRefusal {
		return &llm.Reply{Message: message, Stop: b.Stop, Usage: b.Usage}
	}
	message.Native = encodeLayout(b.layout)
	usedIDs := map[string]bool{}
	for i, builder := range b.calls {
		call := llm.Call{ID: builder.ID, Name: builder.Name, Arguments: builder.Arguments.String()}
		if call.ID == "" || usedIDs[call.ID] {
			call.ID = "call_" + rand.Text()[:12]
		}
		usedIDs[call.ID] = true
		// The last call counts as truncated even if it parses, because some servers close truncated JSON.
		call.Truncated = b.Stop == llm.StopLength && (i == len(b.calls)-1 || !normalize.IsObject(call.Arguments))
		if !call.Truncated && strings.TrimSpace(call.Arguments) == "" {
			call.Arguments = "{}"
		}
		request.RestoreCall(&call)
		message.Calls = append(message.Calls, call)
	}
	return &llm.Reply{Message: message, Stop: b.Stop, Usage: b.Usage}
}
