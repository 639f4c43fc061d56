package hub

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Result is a tool's result, as received from the server.
type Result json.RawMessage

// TextResult returns a result with one text block.
func TextResult(text string, isError bool) Result {
	block := rawjson.Object{}.Set("type", []byte(`"text"`)).Set("text", rawjson.Quote(text))
	result := rawjson.Object{}.Set("content", rawjson.Array([][]byte{block.JSON()}))
	if isError {
		result = result.Set("isError", []byte("true"))
	}
	return result.JSON()
}

// MarshalJSON returns the result unchanged.
func (r Result) MarshalJSON() ([]byte, error) { return json.RawMessage(r).MarshalJSON() }

// UnmarshalJSON stores a copy of data.
func (r *Result) UnmarshalJSON(data []byte) error { return (*json.RawMessage)(r).UnmarshalJSON(data) }

// IsError reports whether the tool reported an error.
func (r Result) IsError() bool { return string(rawjson.Get(r, "isError")) == "true" }

// Structured returns the structured content, or nil.
func (r Result) Structured() json.RawMessage {
	if value := rawjson.Get(r, "structuredContent"); string(value) != "null" {
		return value
	}
	return nil
}

// Content returns the content blocks.
func (r Result) Content() []Content {
	var blocks []Content
	for _, raw := range rawjson.Items(rawjson.Get(r, "content")) {
		blocks = append(blocks, ParseContent(raw))
	}
	return blocks
}

// Text returns the result as plain text: each text block, a placeholder for each other block,
// and the structured content if there is no text.
func (r Result) Text() string {
	blocks := r.Content()
	parts := make([]string, 0, len(blocks)+1)
	for _, block := range blocks {
		parts = append(parts, block.String())
	}
	if !slices.ContainsFunc(blocks,
		func(c Content) bool { return c.Type == "text" && strings.TrimSpace(c.Text) != "" }) {
		if structured := r.Structured(); structured != nil {
			parts = append(parts, string(structured))
		} else if rawjson.Get(r, "content") == nil && len(r) > len("{}") {
			parts = append(parts, string(r)) // a task handle, or an unknown type of result
		}
	}
	return strings.Join(parts, "\n")
}

// SplitNotes returns r without the text blocks that describe its data, such as a link to the next page, and the text
// of those blocks.
func (r Result) SplitNotes() (data Result, notes []string) {
	var dataBlocks [][]byte
	for _, block := range rawjson.Items(rawjson.Get(r, "content")) {
		if string(rawjson.Get(block, "_meta", protocol.MetaNote)) == "true" {
			notes = append(notes, rawjson.String(rawjson.Get(block, "text")))
		} else {
			dataBlocks = append(dataBlocks, block)
		}
	}
	if notes == nil {
		return r, nil
	}
	return rawjson.Set(r, "content", rawjson.Array(dataBlocks)), notes
}

// Content is one content block of a result or a prompt, or one item of a resource's contents.
type Content struct {
	Type     string // "text", "image", "audio", "resource", "resource_link", or an unknown type
	Text     string
	MIMEType string
	URI      string
	Data     []byte // decoded
	Raw      json.RawMessage
}

// ParseContent parses a content block, or one item of a resource's contents.
func ParseContent(raw json.RawMessage) Content {
	members := rawjson.Members(raw)
	c := Content{Type: rawjson.String(members.Get("type")), Raw: raw}
	if c.Type == "resource" {
		members = rawjson.Members(members.Get("resource"))
	}
	getString := func(key string) string { return rawjson.String(members.Get(key)) }
	c.Text, c.URI, c.MIMEType = getString("text"), getString("uri"), getString("mimeType")
	if c.Type == "" && c.URI != "" {
		c.Type = "resource"
	}
	c.Data, _ = base64.StdEncoding.DecodeString(getString("data") + getString("blob"))
	return c
}

// String returns the block's text, or a placeholder that describes its binary data.
func (c Content) String() string {
	switch {
	case c.Type == "text", c.Type == "resource" && len(c.Data) == 0:
		return c.Text
	case c.Type == "image", c.Type == "audio", c.Type == "resource":
		return fmt.Sprintf("[%s: %s, %d bytes]", strings.TrimSpace(c.Type+" "+c.URI), c.MIMEType, len(c.Data))
	}
	return string(c.Raw)
}
