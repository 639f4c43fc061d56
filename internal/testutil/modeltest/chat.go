package modeltest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/patchbay-mcp/patchbay/llm"
)

type chatMessage struct {
	Role      string
	Content   json.RawMessage
	Reasoning *string `json:"reasoning_content"`
	CallID    string  `json:"tool_call_id"`
	Calls     []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

type functionTool struct {
	Name, Description string
	Parameters        json.RawMessage
}

// decodeChat applies DeepSeek's and OpenAI's rules to every request, and conflicting rules only to their own models.
func decodeChat(s *Server, r *Request) error {
	var body struct {
		Model       string
		Stream      bool
		Temperature json.RawMessage
		ToolChoice  json.RawMessage `json:"tool_choice"`
		Thinking    struct{ Type string }
		Messages    []chatMessage
		Tools       *[]struct{ Function functionTool }
	}
	if err := json.Unmarshal(r.Raw, &body); err != nil {
		return err
	}
	r.Model = body.Model
	switch {
	case !body.Stream || len(body.Messages) == 0 || body.Model == "":
		return errors.New("stream, model and messages are required")
	case body.ToolChoice != nil && string(body.ToolChoice) != `"auto"`:
		return errors.New("thinking mode does not support this tool_choice")
	case body.Tools != nil && len(*body.Tools) == 0:
		return errors.New("invalid 'tools': empty array")
	case body.Tools != nil:
		for _, tool := range *body.Tools {
			r.Tools = append(r.Tools,
				llm.Tool{
					Name: tool.Function.Name, Description: tool.Function.Description, Schema: tool.Function.Parameters,
				})
		}
	}
	deepseek, kimi := strings.HasPrefix(r.Model, "deepseek"), strings.HasPrefix(r.Model, "kimi")
	for _, encoded := range body.Messages {
		m, err := decodeChatMessage(encoded)
		if err != nil {
			return err
		}
		if deepseek && len(m.Images) > 0 {
			return errors.New("unknown variant `image_url`, expected `text`")
		}
		if m.Role == llm.RoleAssistant && len(r.Tools) > 0 && body.Thinking.Type != "disabled" {
			lacksReasoning := encoded.Reasoning == nil && (deepseek || kimi && len(m.Calls) > 0)
			if len(m.Calls) > 0 {
				sent, ok := s.issuedValues.Load(r.Model + m.Calls[0].ID)
				lacksReasoning = lacksReasoning || ok && sent != "" && m.Reasoning == ""
			}
			if lacksReasoning {
				return errors.New("the `reasoning_content` in the thinking mode must be passed back to the API")
			}
		}
		if m.Role == "system" {
			r.System += m.Text
		} else {
			r.Messages = append(r.Messages, m)
		}
	}
	return checkTools(r, 128, toolNamePattern, func(schema object) error {
		return errors.Join(checkOpenAISchema(schema), walkSchemas(schema, func(node object) error {
			if kimi && node["type"] != nil && node["anyOf"] != nil {
				return errors.New("type should be defined in anyOf items instead of the parent schema")
			}
			return nil
		}))
	})
}

func decodeChatMessage(encoded chatMessage) (llm.Message, error) {
	m := llm.Message{Role: llm.Role(encoded.Role), CallID: encoded.CallID}
	if m.Role != "system" && m.Role != llm.RoleUser && m.Role != llm.RoleAssistant && m.Role != llm.RoleTool {
		return m, fmt.Errorf("unknown role %q", encoded.Role)
	}
	if encoded.Reasoning != nil {
		m.Reasoning = *encoded.Reasoning
	}
	for _, call := range encoded.Calls {
		if len(call.ID) > 40 || call.Type != "function" || !json.Valid([]byte(call.Function.Arguments)) {
			return m, fmt.Errorf("call %q needs an id of at most 40 characters, a type, and JSON for arguments",
				call.ID)
		}
		m.Calls = append(m.Calls, llm.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	if len(encoded.Content) > 0 && encoded.Content[0] == '"' {
		return m, json.Unmarshal(encoded.Content, &m.Text)
	}
	var parts []struct {
		Text  string
		Image *struct{ URL string } `json:"image_url"`
	}
	if json.Unmarshal(encoded.Content, &parts) != nil || len(parts) == 0 || m.Role != llm.RoleUser {
		return m, fmt.Errorf("the content of a message with role %q must be a string", encoded.Role)
	}
	for _, part := range parts {
		m.Text += part.Text
		if part.Image != nil {
			m.Images = append(m.Images, decodeDataURL(part.Image.URL))
		}
	}
	return m, nil
}

func decodeDataURL(url string) llm.Image {
	kind, encoded, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	data, _ := base64.StdEncoding.DecodeString(encoded) // invalid data fails the test's comparison
	return llm.Image{MIMEType: kind, Data: data}
}

func encodeChat(s *Server, r *Request, turn Turn, w *bufferedResponse) {
	writeDelta := func(d object) { w.writeEvent(object{"choices": []object{{"index": 0, "delta": d}}}) }
	_, _ = io.WriteString(w, ": keep-alive\n\n")
	for _, chunk := range splitIntoChunks(turn.Reasoning) {
		writeDelta(object{"content": nil, "reasoning_content": chunk})
	}
	for _, chunk := range splitIntoChunks(turn.Text) {
		writeDelta(object{"content": chunk})
	}
	finish := "stop"
	for i, call := range turn.Calls {
		finish = "tool_calls"
		s.issuedValues.Store(r.Model+call.ID, turn.Reasoning)
		writeDelta(object{
			"tool_calls": []object{
				{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}},
			},
		})
		for _, chunk := range splitIntoChunks(call.Arguments) {
			writeDelta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": chunk}}}})
		}
	}
	if !w.waitToFinish(turn) {
		return
	}
	switch turn.Stop {
	case llm.StopLength:
		finish = "length"
	case llm.StopRefusal:
		finish = "content_filter"
	}
	w.writeEvent(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}})
	w.writeEvent(object{"choices": []object{}, "usage": object{
		"prompt_tokens": turn.Usage.Input, "completion_tokens": turn.Usage.Output,
		"prompt_tokens_details": object{"cached_tokens": turn.Usage.Cached},
	}})
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}
