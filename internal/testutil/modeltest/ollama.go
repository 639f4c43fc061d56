package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/patchbay-mcp/patchbay/llm"
)

func decodeOllama(_ *Server, r *Request) error {
	var body struct {
		Model   string
		Options struct {
			Context int `json:"num_ctx"`
		}
		Tools    []struct{ Function functionTool }
		Messages []struct {
			Role              llm.Role
			Content, Thinking string
			Images            [][]byte
			Name              string `json:"tool_name"`
			CallID            string `json:"tool_call_id"`
			Calls             []struct {
				ID       string
				Function struct {
					Name      string
					Arguments json.RawMessage
				}
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(r.Raw, &body); err != nil {
		return err
	}
	r.Model = body.Model
	if len(r.Raw)/4 > max(body.Options.Context, 4096) {
		return errors.New("the start of the prompt would be truncated silently")
	}
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, llm.Tool{
			Name: tool.Function.Name, Description: tool.Function.Description, Schema: tool.Function.Parameters,
		})
	}
	for _, encoded := range body.Messages {
		m := llm.Message{
			Role: encoded.Role, Text: encoded.Content, Reasoning: encoded.Thinking, Name: encoded.Name,
			CallID: encoded.CallID,
		}
		for _, data := range encoded.Images {
			m.Images = append(m.Images, llm.Image{MIMEType: http.DetectContentType(data), Data: data})
		}
		for _, call := range encoded.Calls {
			if !strings.HasPrefix(string(call.Function.Arguments), "{") {
				return errors.New("invalid tool call arguments")
			}
			m.Calls = append(m.Calls,
				llm.Call{ID: call.ID, Name: call.Function.Name, Arguments: string(call.Function.Arguments)})
		}
		if m.Role == "system" {
			r.System += m.Text
		} else {
			r.Messages = append(r.Messages, m)
		}
	}
	return checkTools(r, 10_000, ".", func(schema object) error { return checkRoot(schema) })
}

func encodeOllama(_ *Server, _ *Request, turn Turn, w *bufferedResponse) {
	send := func(line object) { fmt.Fprintf(w, "%s\n", marshal(line)) }
	for _, chunk := range splitIntoChunks(turn.Reasoning) {
		send(object{"message": object{"thinking": chunk}})
	}
	for _, chunk := range splitIntoChunks(turn.Text) {
		send(object{"message": object{"content": chunk}})
	}
	for _, call := range turn.Calls {
		send(object{
			"message": object{
				"tool_calls": []object{
					{"id": call.ID, "function": object{"name": call.Name, "arguments": getValidArguments(call)}},
				},
			},
		})
	}
	if !w.waitToFinish(turn) {
		return
	}
	reason := "stop"
	if turn.Stop == llm.StopLength {
		reason = "length"
	}
	send(object{
		"done": true, "done_reason": reason, "prompt_eval_count": turn.Usage.Input, "eval_count": turn.Usage.Output,
	})
}
