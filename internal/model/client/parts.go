package client

import (
	"encoding/json"
	"slices"

	"github.com/patchbay-mcp/patchbay/llm"
)

// nativeData is the stored format of llm.Message.Native: the order of a turn's parts, and the provider data attached
// to them. The text and the calls are stored in the message itself.
type nativeData struct {
	Version int            `json:"v"`
	Layout  []*layoutEntry `json:"layout"`
}

const nativeVersion = 1

// A layoutEntry is an opaque item, the next TextLength bytes of the text, or the next call.
type layoutEntry struct {
	Opaque     json.RawMessage `json:"opaque,omitempty"`
	TextLength int             `json:"text,omitempty"`
	IsCall     bool            `json:"call,omitempty"`
	Extra      json.RawMessage `json:"extra,omitempty"`
	closed     bool
}

// encodeLayout returns the value of llm.Message.Native, or nil if layout contains no provider data.
func encodeLayout(layout []*layoutEntry) json.RawMessage {
	if !slices.ContainsFunc(layout, func(entry *layoutEntry) bool {
		return entry.Opaque != nil ||
			entry.Extra != nil
	}) {
		return nil
	}
	data, _ := json.Marshal(nativeData{Version: nativeVersion, Layout: layout}) // raw values come from valid events
	return data
}

// A Part is an opaque item, a text block or a call of an assistant turn.
type Part struct {
	Opaque json.RawMessage
	Text   string
	Call   *llm.Call
	Extra  json.RawMessage // provider data attached to Text or Call
}

// SplitParts returns the parts of message in their original order. If message no longer matches its stored layout,
// its signatures are invalid, and only its text and calls are returned.
func SplitParts(message llm.Message) []Part {
	if parts, ok := applyLayout(message); ok {
		return parts
	}
	parts := make([]Part, 0, 1+len(message.Calls))
	if message.Text != "" {
		parts = append(parts, Part{Text: message.Text})
	}
	for i := range message.Calls {
		parts = append(parts, Part{Call: &message.Calls[i]})
	}
	return parts
}

// applyLayout splits message as message.Native specifies, and reports whether the two match.
func applyLayout(message llm.Message) (parts []Part, ok bool) {
	var native nativeData
	if message.Native == nil || json.Unmarshal(message.Native, &native) != nil || native.Version != nativeVersion {
		return nil, false
	}
	text, calls := message.Text, message.Calls
	for _, entry := range native.Layout {
		switch {
		case entry == nil:
			return nil, false
		case entry.Opaque != nil:
			parts = append(parts, Part{Opaque: entry.Opaque})
		case entry.IsCall && len(calls) > 0:
			parts = append(parts, Part{Call: &calls[0], Extra: entry.Extra})
			calls = calls[1:]
		case entry.TextLength > 0 && entry.TextLength <= len(text):
			parts = append(parts, Part{Text: text[:entry.TextLength], Extra: entry.Extra})
			text = text[entry.TextLength:]
		default:
			return nil, false
		}
	}
	return parts, text == "" && len(calls) == 0
}
