package normalize

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	maxIDLength       = 40
	missingResultText = "No result was recorded: the outcome of this call is unknown."
)

// translateHistory converts any history, including another model's, to a valid message sequence.
func (t *Translator) translateHistory(history []llm.Message, r *Request) []llm.Message {
	out := make([]llm.Message, 0, len(history)+2)
	ids := map[string]bool{}
	isPaired := make([]bool, len(history))
	for i, m := range history {
		switch {
		case isPaired[i]:
		case m.Role != llm.RoleAssistant:
			if m.Role == llm.RoleTool {
				m.Text = fmt.Sprintf("Result of an earlier call to %s:\n%s", m.Name, m.Text)
			}
			m = t.filterImages(llm.Message{Role: llm.RoleUser, Text: m.Text, Images: m.Images})
			if len(m.Images) == 0 && isBlank(m.Text) {
				m.Text = "(empty)"
			}
			out = append(out, m)
		case len(m.Calls) > 0 || !isBlank(m.Text):
			if len(out) == 0 {
				out = append(out, llm.Message{Role: llm.RoleUser, Text: "(The conversation began earlier.)"})
			}
			turn := t.translateTurn(m, r, ids)
			out = append(out, turn)
			for c, resultIndex := range findResults(m.Calls, history[i+1:]) {
				result := llm.Message{Role: llm.RoleTool, Text: missingResultText, IsError: true}
				if resultIndex >= 0 {
					result, isPaired[i+1+resultIndex] = t.filterImages(history[i+1+resultIndex]), true
				}
				result.CallID, result.Name = turn.Calls[c].ID, turn.Calls[c].Name
				out = append(out, result)
			}
		}
	}
	if len(out) == 0 || out[len(out)-1].Role == llm.RoleAssistant {
		out = append(out, llm.Message{Role: llm.RoleUser, Text: "Continue."})
	}
	return out
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// findResults returns the index of each call's result in following, or -1 if none precedes the next assistant turn.
func findResults(calls []llm.Call, followingMessages []llm.Message) []int {
	indexesByID := map[string][]int{}
	for i := 0; len(calls) > 0 && i < len(followingMessages) && followingMessages[i].Role != llm.RoleAssistant; i++ {
		if followingMessages[i].Role == llm.RoleTool {
			indexesByID[followingMessages[i].CallID] = append(indexesByID[followingMessages[i].CallID], i)
		}
	}
	found := make([]int, len(calls))
	for i, call := range calls {
		found[i] = -1
		if len(indexesByID[call.ID]) > 0 {
			found[i], indexesByID[call.ID] = indexesByID[call.ID][0], indexesByID[call.ID][1:]
		}
	}
	return found
}

func (t *Translator) translateTurn(m llm.Message, r *Request, ids map[string]bool) llm.Message {
	isSameModel := m.Model == t.model
	if !isSameModel || t.isRejected(m.Native) {
		m.Native = nil
	}
	m.Images, m.Calls = nil, slices.Clone(m.Calls)
	for i := range m.Calls {
		call := &m.Calls[i]
		// A model's own call IDs are sent back unchanged, because Kimi parses them.
		if call.ID == "" || !isSameModel && (ids[call.ID] || !isValidIdentifier(call.ID, "_-", maxIDLength)) {
			isUsed := func(id string) bool { return ids[id] }
			call.ID = appendHash("call", fmt.Sprint(call.ID, len(ids)), maxIDLength, isUsed)
		}
		ids[call.ID] = true
		if !IsObject(call.Arguments) {
			call.Arguments = "{}"
		}
		if tool := r.byOriginalName[call.Name]; tool != nil {
			call.Name, call.Arguments = tool.wireName, renameKeys(call.Arguments, tool.schema.toWire)
		} else {
			call.Name = t.getWireName(call.Name, r)
		}
	}
	return m
}

// IsObject reports whether arguments is one complete JSON object.
func IsObject(arguments string) bool {
	return strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments))
}

// filterImages replaces the images that the model does not accept with text placeholders.
func (t *Translator) filterImages(m llm.Message) llm.Message {
	images := m.Images
	m.Images = nil
	for _, image := range images {
		if len(image.Data) > 0 && slices.Contains(t.rules.ImageTypes, image.MIMEType) && !t.isRejected(image.Data) {
			m.Images = append(m.Images, image)
			continue
		}
		if m.Text != "" {
			m.Text += "\n"
		}
		m.Text += fmt.Sprintf("[An image (%s, %d bytes) was omitted: this model does not accept it.]",
			image.MIMEType, len(image.Data))
	}
	return m
}
