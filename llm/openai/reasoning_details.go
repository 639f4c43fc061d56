package openai

import (
	"bytes"
	"encoding/json"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
)

// reasoningDetails accumulates OpenRouter's reasoning_details, whose text and summary items arrive in fragments.
type reasoningDetails []*reasoningDetail

type reasoningDetail struct {
	fields  map[string]json.RawMessage
	textKey string // the field whose fragments are concatenated in text; "" for none
	text    []byte
}

func (details *reasoningDetails) addFragment(fragment map[string]json.RawMessage) {
	var textKey string
	switch client.DecodeText(fragment["type"]) {
	case "reasoning.text":
		textKey = "text"
	case "reasoning.summary":
		textKey = "summary"
	}
	var detail *reasoningDetail
	if count := len(*details); count > 0 {
		detail = (*details)[count-1]
	}
	if detail == nil || textKey == "" || detail.textKey != textKey ||
		!bytes.Equal(detail.fields["index"], fragment["index"]) {
		detail = &reasoningDetail{fields: map[string]json.RawMessage{}, textKey: textKey}
		*details = append(*details, detail)
	}
	for key, value := range fragment {
		if key == textKey {
			detail.text = append(detail.text, client.DecodeText(value)...)
		} else if detail.fields[key] == nil || client.DecodeText(value) != "" {
			detail.fields[key] = value
		}
	}
}

func (d *reasoningDetail) MarshalJSON() ([]byte, error) {
	if d.textKey != "" {
		d.fields[d.textKey], _ = json.Marshal(string(d.text)) // encoding a string cannot fail
	}
	return json.Marshal(d.fields)
}
