package constrained

import (
	"bytes"
	"crypto/rand"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/llm"
)

// An action is {"thought", "tool", "arguments"} or {"thought", "answer"}. Grammars keep the order of properties.
const (
	thoughtSchema = `"thought":{"type":"string","maxLength":300}`
	callSchema    = `{"type":"object","properties":{` + thoughtSchema + `,"tool":{"enum":[%s]},"arguments":%s},` +
		`"required":["thought","tool","arguments"],"additionalProperties":false}`
	answerSchema = `{"type":"object","properties":{` + thoughtSchema + `,"answer":{"type":"string"}},` +
		`"required":["thought","answer"],"additionalProperties":false}`
)

const answerToolName = "final_answer"

// appendAnswerTool adds a second way to answer, because a model often writes "tool" although it has the answer.
func appendAnswerTool(tools []llm.Tool) []llm.Tool {
	return append(slices.Clip(tools), llm.Tool{
		Name:        answerToolName,
		Description: "Tell the user the answer, when the task is done.",
		Schema:      []byte(`{"properties":{"answer":{"type":"string"}},"required":["answer"]}`),
	})
}

// buildActionSchema returns the schema of an answer, or of a call of one of tools.
func buildActionSchema(tools []llm.Tool) []byte {
	var alternatives [][]byte
	for _, tool := range appendAnswerTool(tools) {
		alternative := fmt.Appendf(nil, callSchema, rawjson.Quote(tool.Name), arguments.Simplify(tool.Schema))
		alternatives = append(alternatives, alternative)
	}
	return rawjson.Set(nil, "anyOf", rawjson.Array(append(alternatives, []byte(answerSchema))))
}

// An action contains the members of a reply, as far as they have arrived.
type action struct {
	thought, tool, answer string
	arguments             []byte
	hasAnswer             bool
}

// scanAction reads a complete or truncated action.
func scanAction(text []byte) action {
	var result action
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return result
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() != '"' {
			return result
		}
		key, valueOffset := token.String(), decoder.InputOffset()
		value, err := decoder.ReadValue()
		if err != nil {
			value = bytes.TrimLeft(text[valueOffset:], ": \t\r\n")
		}
		switch key {
		case "thought":
			result.thought = unquotePrefix(value)
		case "tool":
			result.tool = rawjson.String(value)
		case "arguments":
			result.arguments = bytes.Clone(value)
			if result.tool == answerToolName {
				result.tool, result.answer, result.hasAnswer = "", scanAction(result.arguments).answer, true
			}
		case "answer":
			result.answer, result.hasAnswer = unquotePrefix(value), true
		}
		if err != nil {
			return result
		}
	}
}

// unquotePrefix decodes a JSON string that may lack its end. An incomplete character or escape is omitted.
func unquotePrefix(value []byte) string {
	const maxEscapeLength = len(`\ud83d\ude00`)
	if decoded, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(decoded)
	}
	for end := len(value); end > max(0, len(value)-maxEscapeLength); end-- {
		decoded, err := jsontext.AppendUnquote(nil, append(value[:end:end], '"'))
		if err == nil && utf8.Valid(decoded) {
			return string(decoded)
		}
	}
	return rawjson.String(value)
}

// parseAction replaces the JSON text of reply by the call or the answer that it encodes. The text of a server
// that ignored the schema is kept.
func parseAction(reply *llm.Reply) {
	message := &reply.Message
	parsed := scanAction([]byte(strings.TrimPrefix(strings.TrimSpace(message.Text), "```json")))
	switch {
	case parsed.tool != "":
		message.Text, message.Calls = "", []llm.Call{{
			ID:        "call_" + rand.Text()[:12],
			Name:      parsed.tool,
			Arguments: string(parsed.arguments),
			Truncated: reply.Stop == llm.StopLength,
		}}
	case parsed.hasAnswer || parsed.thought != "":
		message.Text = parsed.answer
	default:
		return
	}
	message.Reasoning, message.Native = parsed.thought, nil
}

// An actionStream turns the deltas of an action's JSON into deltas of its thought and its answer.
type actionStream struct {
	emit     func(llm.Delta)
	received []byte
	emitted  action
}

func (s *actionStream) write(delta llm.Delta) {
	if delta.Retry != "" {
		s.received, s.emitted = nil, action{}
	}
	s.received = append(s.received, delta.Text...)
	if start := bytes.TrimSpace(s.received); len(start) > 0 && start[0] != '{' {
		s.emit(delta) // the server ignored the schema
		return
	}
	current := scanAction(s.received)
	delta.Reasoning += takeNewSuffix(&s.emitted.thought, current.thought)
	delta.Text = takeNewSuffix(&s.emitted.answer, current.answer)
	if delta != (llm.Delta{}) {
		s.emit(delta)
	}
}

// takeNewSuffix returns what current adds to *emitted, and records it as emitted.
func takeNewSuffix(emitted *string, current string) string {
	suffix, ok := strings.CutPrefix(current, *emitted)
	if !ok {
		return ""
	}
	*emitted = current
	return suffix
}
