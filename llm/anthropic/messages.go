package anthropic

import (
	"encoding/json"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/llm"
)

type message struct {
	Role    llm.Role `json:"role"`
	Content []any    `json:"content"`
}

type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text,omitempty"`
	Source  object          `json:"source,omitempty"`
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	CallID  string          `json:"tool_use_id,omitempty"`
	Content []any           `json:"content,omitempty"`
	IsError bool            `json:"is_error,omitempty"`
}

// encodeMessages merges adjacent messages of one role, so that a turn's results are in one message and precede any
// text.
func encodeMessages(history []llm.Message) []message {
	var out []message
	for _, m := range history {
		role, blocks := llm.RoleUser, []any(nil)
		switch m.Role {
		case llm.RoleUser:
			blocks = encodeContent(m.Text, m.Images)
		case llm.RoleTool:
			result := block{Type: "tool_result", CallID: m.CallID, IsError: m.IsError}
			result.Content = encodeContent(m.Text, m.Images)
			if m.IsError && result.Content == nil { // the service rejects an empty error result
				result.Content = encodeContent("The call failed.", nil)
			}
			blocks = []any{result}
		case llm.RoleAssistant:
			role, blocks = m.Role, encodeTurn(m)
		}
		if last := len(out) - 1; last >= 0 && out[last].Role == role {
			out[last].Content = append(out[last].Content, blocks...)
		} else {
			out = append(out, message{role, blocks})
		}
	}
	return out
}

func encodeTurn(m llm.Message) []any {
	var blocks []any
	for _, part := range client.SplitParts(m) {
		switch {
		case part.Opaque != nil:
			blocks = append(blocks, part.Opaque)
		case part.Call != nil:
			blocks = append(blocks, block{
				Type: "tool_use", ID: part.Call.ID, Name: part.Call.Name, Input: json.RawMessage(part.Call.Arguments),
			})
		default:
			blocks = append(blocks, encodeContent(part.Text, nil)...)
		}
	}
	return blocks
}

func encodeContent(text string, images []llm.Image) []any {
	var blocks []any
	if strings.TrimSpace(text) != "" { // the service rejects a blank text block
		blocks = append(blocks, block{Type: "text", Text: text})
	}
	for _, image := range images {
		source := object{"type": "base64", "media_type": image.MIMEType, "data": image.Data}
		blocks = append(blocks, block{Type: "image", Source: source})
	}
	return blocks
}
