package builtin

import (
	"bytes"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// appendResult appends the same JSON for result as the SDK would.
func appendResult(dst []byte, result mcp.Result, isModern bool) ([]byte, error) {
	dst, err := appendUnclosedResult(dst, result)
	if isModern { // the SDK adds this member in its message loop, which the dispatcher bypasses
		dst = append(dst, `,"resultType":"complete"`...)
	}
	return append(dst, '}'), err
}

// appendUnclosedResult appends result without its closing brace. It encodes text blocks itself, because each of the
// SDK's nested marshalers would scan the text again.
func appendUnclosedResult(dst []byte, result mcp.Result) ([]byte, error) {
	toolResult, ok := result.(*mcp.CallToolResult)
	if !ok || !isPlainText(toolResult) {
		encoded, err := json.Marshal(result)
		return append(dst, bytes.TrimSuffix(encoded, []byte("}"))...), err
	}
	dst = append(dst, `{"content":[`...)
	for i, content := range toolResult.Content {
		if i > 0 {
			dst = append(dst, ',')
		}
		text, _ := content.(*mcp.TextContent)
		dst = append(dst, `{"type":"text","text":`...)
		dst = append(rawjson.AppendQuote(dst, text.Text), '}')
	}
	dst = append(dst, ']')
	if toolResult.StructuredContent != nil {
		encoded, err := json.Marshal(toolResult.StructuredContent)
		if err != nil {
			return dst, err
		}
		dst = append(append(dst, `,"structuredContent":`...), encoded...)
	}
	if len(toolResult.Meta) > 0 {
		encoded, err := json.Marshal(toolResult.Meta)
		if err != nil {
			return dst, err
		}
		dst = append(append(dst, `,"_meta":`...), encoded...)
	}
	if toolResult.IsError {
		dst = append(dst, `,"isError":true`...)
	}
	return dst, nil
}

// isPlainText reports whether result has only text blocks, which have no _meta or annotations.
func isPlainText(result *mcp.CallToolResult) bool {
	if result == nil || len(result.Content) == 0 {
		return false
	}
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); !ok || text.Meta != nil || text.Annotations != nil {
			return false
		}
	}
	return true
}
