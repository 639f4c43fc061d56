package client

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// extractInlineTags moves reasoning and calls to tools out of the reply's text, where a server left them unparsed.
func (b *ReplyBuilder) extractInlineTags(tools []llm.Tool) error {
	if encodeLayout(b.layout) != nil {
		return nil
	}
	text := b.text.String()
	if b.reasoning.Len() == 0 {
		var reasoning string
		reasoning, text = splitReasoning(text)
		b.reasoning.WriteString(reasoning)
	}
	if len(b.calls) == 0 && len(tools) > 0 && b.Stop == llm.StopEnd {
		if before, _, ok := strings.Cut(text, "<｜DSML｜"); ok && !endsInCodeSpan(before) {
			return NewIncompleteError("the model wrote a tool call as text")
		}
		text = b.extractCalls(text, "<tool_call>", "</tool_call>", tools)
		text = b.extractCalls(text, "[TOOL_REQUEST]", "[END_TOOL_REQUEST]", tools)
	}
	b.text.Reset()
	b.text.WriteString(text)
	return nil
}

func endsInCodeSpan(text string) bool { return strings.Count(text, "`")%2 == 1 }

// splitReasoning splits text at </think>. The opening tag is absent if the chat template put it in the prompt.
func splitReasoning(text string) (reasoning, answer string) {
	before, after, found := strings.Cut(text, "</think>")
	if !found {
		return "", text
	}
	reasoning, hasOpenTag := strings.CutPrefix(strings.TrimSpace(before), "<think>")
	onOwnLine := strings.HasSuffix(before, "\n") && (after == "" || after[0] == '\n')
	if !hasOpenTag && (!onOwnLine || strings.Contains(before, "<think>") || endsInCodeSpan(before)) {
		return "", text
	}
	return strings.TrimSpace(reasoning), strings.TrimLeft(after, "\n")
}

type inlineCall struct {
	Name      string
	Arguments json.RawMessage
}

// extractCalls converts the JSON between openTag and closeTag to calls, and returns the preceding text. The tags
// must start a line, end the reply and name one of tools; otherwise the model may only be describing a call.
func (b *ReplyBuilder) extractCalls(text, openTag, closeTag string, tools []llm.Tool) string {
	before, _, found := strings.Cut(text, openTag)
	if !found || endsInCodeSpan(before) || before != "" && !strings.HasSuffix(before, "\n") {
		return text
	}
	var calls []inlineCall
	for rest := text[len(before):]; rest != ""; {
		tagged, hasOpenTag := strings.CutPrefix(rest, openTag)
		content, after, hasCloseTag := strings.Cut(tagged, closeTag)
		data := []byte(strings.TrimSpace(content))
		switch {
		case !hasOpenTag || !hasCloseTag || !json.Valid(data):
			return text
		case IsArray(data):
			calls = append(calls, DecodeLenient[[]inlineCall](data)...)
		default:
			calls = append(calls, DecodeLenient[inlineCall](data))
		}
		rest = strings.TrimSpace(after)
	}
	for _, call := range calls {
		isKnown := slices.ContainsFunc(tools, func(tool llm.Tool) bool { return tool.Name == call.Name })
		if !isKnown || !normalize.IsObject(DecodeText(call.Arguments)) {
			return text
		}
	}
	for _, call := range calls {
		b.StartCall("", call.Name).Arguments.WriteString(DecodeText(call.Arguments))
	}
	return strings.TrimSpace(before)
}
