package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/llm"
)

type geminiContent struct {
	Role  string
	Parts []struct {
		Text             *string
		ThoughtSignature string
		InlineData       *llm.Image
		FunctionCall     *struct {
			ID, Name string
			Args     json.RawMessage
		}
		FunctionResponse *struct {
			ID, Name string
			Response *struct{ Output, Error string }
		}
	}
}

func decodeGemini(s *Server, r *Request) error {
	var body struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct {
			FunctionDeclarations []struct {
				Name, Description string
				Schema            json.RawMessage `json:"parametersJsonSchema"`
			}
		}
	}
	if err := json.Unmarshal(r.Raw, &body); err != nil {
		return err
	}
	for _, part := range body.SystemInstruction.Parts {
		r.System += *part.Text
	}
	for _, tool := range body.Tools {
		for _, declaration := range tool.FunctionDeclarations {
			r.Tools = append(r.Tools, llm.Tool{Name: declaration.Name, Description: declaration.Description, Schema: declaration.Schema})
		}
	}
	calls := 0
	for i, content := range body.Contents {
		m, signature, results := llm.Message{
			Role: llm.Role(strings.Replace(content.Role, "model", "assistant", 1)),
		}, "", 0
		for _, part := range content.Parts {
			switch call, result := part.FunctionCall, part.FunctionResponse; {
			case call != nil && i > 0 && strings.HasPrefix(string(call.Args), "{"):
				if len(m.Calls) == 0 {
					signature = cmp.Or(part.ThoughtSignature, "missing")
				}
				m.Calls = append(m.Calls, llm.Call{ID: call.ID, Name: call.Name, Arguments: string(call.Args)})
			case result != nil && result.Name != "" && result.Response != nil:
				results++
				r.Messages = append(r.Messages, llm.Message{
					Role: llm.RoleTool, CallID: result.ID, Name: result.Name,
					Text: result.Response.Output + result.Response.Error, IsError: result.Response.Error != "",
				})
			case part.InlineData != nil:
				m.Images = append(m.Images, *part.InlineData)
			case part.Text != nil:
				m.Text += *part.Text
			default:
				return fmt.Errorf("contents[%d] has a part without data", i)
			}
		}
		switch {
		case len(content.Parts) == 0 || results != calls:
			return errors.New("a turn must have parts, and as many function responses as the previous turn has calls")
		case signature == "missing":
			return errors.New("function call is missing a thought_signature in functionCall parts")
		}
		if err := s.checkSignature(r, m,
			strings.TrimPrefix(signature, "skip_thought_signature_validator")); err != nil {
			return err
		}
		calls = len(m.Calls)
		if results < len(content.Parts) {
			r.Messages = append(r.Messages, m)
		}
	}
	return checkTools(r, 512, `^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`,
		func(schema object) error { return checkRoot(schema) })
}

func encodeGemini(s *Server, r *Request, turn Turn, w *bufferedResponse) {
	send := func(part object, finish any, usage object) {
		candidate := object{"content": object{"role": "model", "parts": []object{part}}, "finishReason": finish}
		fmt.Fprintf(w, "data: %s\r\n\r\n", marshal(object{"candidates": []object{candidate}, "usageMetadata": usage}))
	}
	for _, chunk := range splitIntoChunks(turn.Reasoning) {
		send(object{"text": chunk, "thought": true}, nil, object{})
	}
	for _, chunk := range splitIntoChunks(turn.Text) {
		send(object{"text": chunk}, nil, object{})
	}
	for i, call := range turn.Calls {
		part := object{"functionCall": object{"id": call.ID, "name": call.Name, "args": getValidArguments(call)}}
		if i == 0 {
			part["thoughtSignature"] = s.issueSignature(r, turn, "")
		}
		send(part, nil, object{})
	}
	if w.waitToFinish(turn) {
		send(object{"text": ""}, map[llm.Stop]string{
			llm.StopEnd: "STOP", llm.StopLength: "MAX_TOKENS", llm.StopRefusal: "SAFETY",
		}[turn.Stop], object{
			"promptTokenCount": turn.Usage.Input, "cachedContentTokenCount": turn.Usage.Cached,
			"candidatesTokenCount": turn.Usage.Output,
		})
	}
}

// getValidArguments returns call.Arguments, or {} if it is invalid, for APIs that send arguments as an object.
func getValidArguments(call llm.Call) json.RawMessage {
	if !json.Valid([]byte(call.Arguments)) {
		return json.RawMessage("{}")
	}
	return json.RawMessage(call.Arguments)
}
