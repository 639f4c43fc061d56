package gemini

import (
	"encoding/json"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/llm"
)

type content struct {
	Role  string `json:"role"`
	Parts []any  `json:"parts"`
}

type part struct {
	Text      string          `json:"text,omitempty"`
	Image     *llm.Image      `json:"inlineData,omitempty"`
	Call      *function       `json:"functionCall,omitempty"`
	Result    *function       `json:"functionResponse,omitempty"`
	Signature json.RawMessage `json:"thoughtSignature,omitempty"`
}

type function struct {
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args,omitempty"`
	Response *response       `json:"response,omitempty"`
}

type response struct {
	Output *string `json:"output,omitempty"`
	Error  *string `json:"error,omitempty"`
}

// placeholderSignature replaces the signature of a call that another model generated.
const placeholderSignature = `"skip_thought_signature_validator"`

// encodeContents groups a turn's results in one user turn that contains nothing else.
func encodeContents(history []llm.Message) []content {
	var out []content
	var previousRole llm.Role
	for _, m := range client.MoveResultImages(history) {
		next := content{Role: "user"}
		switch m.Role {
		case llm.RoleUser:
			if m.Text != "" {
				next.Parts = []any{part{Text: m.Text}}
			}
			for i := range m.Images {
				next.Parts = append(next.Parts, part{Image: &m.Images[i]})
			}
		case llm.RoleTool:
			result := &response{Output: new(m.Text)}
			if m.IsError {
				result = &response{Error: result.Output}
			}
			next.Parts = []any{part{Result: &function{ID: m.CallID, Name: m.Name, Response: result}}}
		case llm.RoleAssistant:
			next = content{Role: "model", Parts: encodeTurn(m)}
		}
		if m.Role == previousRole {
			out[len(out)-1].Parts = append(out[len(out)-1].Parts, next.Parts...)
		} else {
			out = append(out, next)
		}
		previousRole = m.Role
	}
	return out
}

func encodeTurn(m llm.Message) []any {
	var parts []any
	isFirstCall := true
	for _, p := range client.SplitParts(m) {
		switch {
		case p.Opaque != nil:
			parts = append(parts, p.Opaque)
		case p.Call != nil:
			if isFirstCall && p.Extra == nil {
				p.Extra = json.RawMessage(placeholderSignature)
			}
			isFirstCall = false
			call := &function{ID: p.Call.ID, Name: p.Call.Name, Args: json.RawMessage(p.Call.Arguments)}
			parts = append(parts, part{Call: call, Signature: p.Extra})
		default:
			parts = append(parts, part{Text: p.Text, Signature: p.Extra})
		}
	}
	return parts
}
