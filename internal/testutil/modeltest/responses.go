package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/patchbay-mcp/patchbay/llm"
)

func decodeResponses(s *Server, r *Request) error {
	var body struct {
		Model, Instructions string
		Stream              bool
		Store               *bool
		Include             []string
		Tools               []struct {
			functionTool
			Strict *bool
		}
		Input []struct {
			Type, Role, Name, Arguments string
			CallID                      string `json:"call_id"`
			Encrypted                   string `json:"encrypted_content"`
			Summary, Content, Output    json.RawMessage
		}
	}
	if err := json.Unmarshal(r.Raw, &body); err != nil {
		return err
	}
	r.Model, r.System = body.Model, body.Instructions
	if !body.Stream || body.Store == nil || *body.Store ||
		!slices.Contains(body.Include, "reasoning.encrypted_content") {
		return errors.New("a stateless stream requires stream, store:false and reasoning.encrypted_content")
	}
	for _, tool := range body.Tools {
		if tool.Strict == nil || *tool.Strict {
			return fmt.Errorf("%s would be strict, which makes optional parameters mandatory", tool.Name)
		}
		r.Tools = append(r.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	signatures := map[int]string{}
	for i, item := range body.Input {
		if item.Role == "user" {
			r.Messages = append(r.Messages, decodeInput(llm.Message{Role: llm.RoleUser}, item.Content))
			continue
		}
		if item.Type == "function_call_output" && item.Output != nil {
			r.Messages = append(r.Messages,
				decodeInput(llm.Message{Role: llm.RoleTool, CallID: item.CallID}, item.Output))
			continue
		}
		if len(r.Messages) == 0 || r.Last().Role != llm.RoleAssistant {
			r.Messages = append(r.Messages, llm.Message{Role: llm.RoleAssistant})
		}
		switch m := &r.Messages[len(r.Messages)-1]; {
		case item.Role == "assistant":
			*m = decodeInput(*m, item.Content)
		case item.Type == "function_call" && item.Arguments != "" && len(item.CallID) <= 64:
			m.Calls = append(m.Calls, llm.Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		case item.Type == "reasoning" && item.Encrypted != "" && item.Summary != nil && i+1 < len(body.Input) &&
			body.Input[i+1].Role != "user":
			signatures[len(r.Messages)-1] = item.Encrypted
		default:
			return fmt.Errorf("input[%d] is incomplete, or lacks its required following item", i)
		}
	}
	for i, m := range r.Messages {
		if err := s.checkSignature(r, m, signatures[i]); err != nil {
			return err
		}
	}
	return checkTools(r, 128, toolNamePattern, checkOpenAISchema)
}

func decodeInput(m llm.Message, content json.RawMessage) llm.Message {
	var text string
	var parts []struct {
		Text  string
		Image string `json:"image_url"`
	}
	if json.Unmarshal(content, &text) != nil {
		_ = json.Unmarshal(content, &parts) // invalid data fails the test's comparison
	}
	m.Text += text
	for _, part := range parts {
		m.Text += part.Text
		if part.Image != "" {
			m.Images = append(m.Images, decodeDataURL(part.Image))
		}
	}
	return m
}

func encodeResponses(s *Server, r *Request, turn Turn, w *bufferedResponse) {
	index := 0
	writeItem := func(item object, deltaType, text string) {
		w.writeEvent(object{
			"type": "response.output_item.added", "output_index": index,
			"item": object{"type": item["type"], "call_id": item["call_id"], "name": item["name"]},
		})
		for _, chunk := range splitIntoChunks(text) {
			w.writeEvent(object{"type": "response." + deltaType + ".delta", "output_index": index, "delta": chunk})
		}
		w.writeEvent(object{"type": "response.output_item.done", "output_index": index, "item": item})
		index++
	}
	if turn.Reasoning != "" {
		writeItem(object{
			"type": "reasoning", "id": "rs_1", "summary": []object{},
			"encrypted_content": s.issueSignature(r, turn, ""),
		}, "reasoning_summary_text", turn.Reasoning)
	}
	if turn.Text != "" {
		writeItem(object{"type": "message", "content": []object{{"type": "output_text", "text": turn.Text}}},
			"output_text", turn.Text)
	}
	for _, call := range turn.Calls {
		writeItem(object{
			"type": "function_call", "id": "fc_1", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments,
		}, "function_call_arguments", call.Arguments)
	}
	if !w.waitToFinish(turn) {
		return
	}
	kind, end := "response.completed", object{"error": nil, "usage": object{
		"input_tokens": turn.Usage.Input, "output_tokens": turn.Usage.Output,
		"input_tokens_details": object{"cached_tokens": turn.Usage.Cached},
	}}
	if reason := map[llm.Stop]string{
		llm.StopLength: "max_output_tokens", llm.StopRefusal: "content_filter",
	}[turn.Stop]; reason != "" {
		kind, end["incomplete_details"] = "response.incomplete", object{"reason": reason}
	}
	w.writeEvent(object{"type": kind, "response": end})
}
