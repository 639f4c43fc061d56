package modeltest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/llm"
)

type anthropicBlock struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input                                     json.RawMessage
	CallID                                    string `json:"tool_use_id"`
	IsError                                   bool   `json:"is_error"`
	Content                                   []anthropicBlock
	Source                                    struct {
		MediaType string `json:"media_type"`
		Data      []byte
	}
}

func decodeAnthropic(s *Server, r *Request) error {
	var body struct {
		Model     string
		Stream    bool
		MaxTokens int `json:"max_tokens"`
		System    []anthropicBlock
		Thinking  struct {
			Binding struct {
				Behavior string `json:"prefix_mismatch_behavior"`
			} `json:"block_binding"`
		}
		Tools []struct {
			Name, Description string
			Schema            json.RawMessage `json:"input_schema"`
		}
		Messages []struct {
			Role    llm.Role
			Content []anthropicBlock
		}
	}
	if err := json.Unmarshal(r.Raw, &body); err != nil {
		return err
	}
	last := len(body.Messages) - 1
	r.Model = body.Model
	switch {
	case !body.Stream || body.MaxTokens == 0 || r.Header.Get("Anthropic-Version") == "":
		return errors.New("stream, max_tokens and anthropic-version are required")
	case last < 0 || body.Messages[0].Role != llm.RoleUser || body.Messages[last].Role != llm.RoleUser:
		return errors.New("the first and last messages must have the role user")
	}
	var system llm.Message
	if err := addBlocks(&system, body.System); err != nil {
		return err
	}
	r.System = system.Text
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	dropsBlocks := body.Thinking.Binding.Behavior == "drop_block" &&
		r.Header.Get("Anthropic-Beta") == "thinking-binding-controls-2026-08-01"
	validID, ids := regexp.MustCompile(`^[a-zA-Z0-9_-]+$`), map[string]bool{}
	for i, encoded := range body.Messages {
		blocks := encoded.Content
		if len(blocks) == 0 || i > 0 && encoded.Role == body.Messages[i-1].Role {
			return errors.New("messages must have content, and one message must contain all results of a turn")
		}
		for ; len(blocks) > 0 && blocks[0].Type == "tool_result"; blocks = blocks[1:] {
			result := llm.Message{Role: llm.RoleTool, CallID: blocks[0].CallID, IsError: blocks[0].IsError}
			if err := addBlocks(&result, blocks[0].Content); err != nil {
				return err
			}
			r.Messages = append(r.Messages, result)
		}
		if len(blocks) == 0 {
			continue
		}
		m, signature := llm.Message{Role: encoded.Role}, blocks[0].Signature
		if err := addBlocks(&m, blocks); err != nil {
			return err
		}
		if err := s.checkSignature(r, m, signature); err != nil {
			return err
		}
		if boundPrefix, ok := s.issuedValues.Load(signature); ok && !dropsBlocks && boundPrefix != hashPrefix(r) {
			return errors.New("invalid `signature` in `thinking` block. The block is bound to a different conversation")
		}
		for _, call := range m.Calls {
			if !validID.MatchString(call.ID) || ids[call.ID] {
				return fmt.Errorf("tool_use id %q must be unique and match %s", call.ID, validID)
			}
			ids[call.ID] = true
		}
		r.Messages = append(r.Messages, m)
	}
	validKey := regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	return checkTools(r, 10_000, toolNamePattern, func(schema object) error {
		return errors.Join(checkRoot(schema), walkSchemas(schema, func(node object) error {
			properties, _ := node["properties"].(object)
			for key := range properties {
				if !validKey.MatchString(key) {
					return fmt.Errorf("property keys should match pattern %s", validKey)
				}
			}
			return nil
		}))
	})
}

// hashPrefix hashes the content that precedes a thinking block, to which its signature is bound.
func hashPrefix(r *Request) string {
	return fmt.Sprintf("%x", sha256.Sum256(marshal([]any{r.System, r.Tools, r.Messages})))
}

func addBlocks(m *llm.Message, blocks []anthropicBlock) error {
	for _, block := range blocks {
		switch {
		case block.Type == "text" && strings.TrimSpace(block.Text) != "":
			m.Text += block.Text
		case block.Type == "image" &&
			slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, block.Source.MediaType):
			m.Images = append(m.Images, llm.Image{MIMEType: block.Source.MediaType, Data: block.Source.Data})
		case block.Type == "thinking" && block.Signature != "", block.Type == "redacted_thinking":
			m.Reasoning += block.Thinking
		case block.Type == "tool_use" && strings.HasPrefix(string(block.Input), "{"):
			m.Calls = append(m.Calls, llm.Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		default:
			return fmt.Errorf("a %s block is empty, malformed or in an invalid position", block.Type)
		}
	}
	return nil
}

func encodeAnthropic(s *Server, r *Request, turn Turn, w *bufferedResponse) {
	index := 0
	writeBlock := func(start object, kind, field, text string, extraDeltas ...object) {
		w.writeEvent(object{"type": "content_block_start", "index": index, "content_block": start})
		w.writeEvent(object{"type": "ping"})
		for _, chunk := range splitIntoChunks(text) {
			w.writeEvent(object{
				"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: chunk},
			})
		}
		for _, delta := range extraDeltas {
			w.writeEvent(object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		w.writeEvent(object{"type": "content_block_stop", "index": index})
		index++
	}
	w.writeEvent(object{"type": "message_start", "message": object{"usage": object{
		"input_tokens": turn.Usage.Input - turn.Usage.Cached, "cache_read_input_tokens": turn.Usage.Cached,
		"output_tokens": 1,
	}}})
	if turn.Reasoning != "" {
		writeBlock(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", turn.Reasoning,
			object{"type": "signature_delta", "signature": s.issueSignature(r, turn, hashPrefix(r))})
	}
	if turn.Text != "" {
		writeBlock(object{"type": "text", "text": ""}, "text_delta", "text", turn.Text)
	}
	reason := "end_turn"
	for _, call := range turn.Calls {
		reason = "tool_use"
		writeBlock(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta",
			"partial_json", call.Arguments)
	}
	if !w.waitToFinish(turn) {
		return
	}
	reason = map[llm.Stop]string{
		llm.StopEnd: reason, llm.StopLength: "max_tokens", llm.StopRefusal: "refusal",
	}[turn.Stop]
	w.writeEvent(object{
		"type": "message_delta", "delta": object{"stop_reason": reason},
		"usage": object{"output_tokens": turn.Usage.Output},
	})
	w.writeEvent(object{"type": "message_stop"})
}
