package anthropic

import (
	"encoding/json"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A streamEvent is an event of a stream or, from a proxy that does not stream, a complete message.
type streamEvent struct {
	Type         string
	Message      struct{ Usage usage }
	ContentBlock json.RawMessage `json:"content_block"`
	Delta        streamBlock
	Usage        usage
	Content      []json.RawMessage
	StopReason   string `json:"stop_reason"`
}

// A streamBlock is a content block or a delta.
type streamBlock struct {
	Type, ID, Name            string
	Text, Thinking, Signature string
	Input                     json.RawMessage
	PartialJSON               string `json:"partial_json"`
	StopReason                string `json:"stop_reason"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Output     int `json:"output_tokens"`
}

type streamParser struct {
	reply *client.ReplyBuilder
	usage usage

	// The state of the open content block.
	block               streamBlock
	rawBlock            json.RawMessage
	call                *client.CallBuilder
	thinking, signature strings.Builder
}

func (*messagesFormat) NewEventHandler(reply *client.ReplyBuilder) client.EventHandler {
	return (&streamParser{reply: reply}).handleEvent
}

func (p *streamParser) handleEvent(data client.Event) error {
	event := client.DecodeLenient[streamEvent](data)
	switch event.Type {
	case "message_start":
		p.updateUsage(event.Message.Usage)
	case "content_block_start":
		p.startBlock(event.ContentBlock)
	case "content_block_delta":
		p.addDelta(event.Delta)
	case "content_block_stop":
		return p.endBlock()
	case "message_delta":
		p.updateUsage(event.Usage)
		return p.setStopReason(event.Delta.StopReason)
	case "message_stop":
		return client.ErrDone
	case "message":
		for _, block := range event.Content {
			p.startBlock(block)
			if err := p.endBlock(); err != nil {
				return err
			}
		}
		p.updateUsage(event.Usage)
		return p.setStopReason(event.StopReason)
	}
	return nil
}

func (p *streamParser) startBlock(raw json.RawMessage) {
	p.block, p.rawBlock, p.call = client.DecodeLenient[streamBlock](raw), raw, nil
	p.thinking.Reset()
	p.signature.Reset()
	if p.block.Type == "tool_use" {
		p.call = p.reply.StartCall(p.block.ID, p.block.Name)
	}
	p.addDelta(p.block)
}

func (p *streamParser) addDelta(delta streamBlock) {
	p.reply.AddText(delta.Text)
	p.reply.AddReasoning(delta.Thinking)
	p.thinking.WriteString(delta.Thinking)
	p.signature.WriteString(delta.Signature)
	if p.call != nil {
		p.call.Arguments.WriteString(delta.PartialJSON)
	}
}

func (p *streamParser) endBlock() error {
	switch p.block.Type {
	case "text":
		p.reply.EndText(nil)
	case "tool_use":
		if p.call.Arguments.Len() == 0 && len(client.DecodeLenient[map[string]json.RawMessage](p.block.Input)) > 0 {
			p.call.Arguments.Write(p.block.Input)
		}
	case "redacted_thinking":
		p.reply.AddOpaque(p.rawBlock)
	case "thinking":
		// A block with a signature and no text must be sent back too.
		block, err := json.Marshal(object{
			"type": "thinking", "thinking": p.thinking.String(), "signature": p.signature.String(),
		})
		if err != nil {
			return err
		}
		p.reply.AddOpaque(block)
	}
	return nil
}

func (p *streamParser) setStopReason(reason string) error {
	switch reason {
	case "":
	case "max_tokens", "model_context_window_exceeded":
		p.reply.Stop = llm.StopLength
	case "refusal":
		p.reply.Stop = llm.StopRefusal
	case "end_turn", "tool_use", "stop_sequence":
		p.reply.Stop = llm.StopEnd
	default:
		return client.NewIncompleteError(reason)
	}
	return nil
}

// updateUsage merges the token counts of one event. They are totals, not increments, and any may be absent.
func (p *streamParser) updateUsage(counts usage) {
	p.usage = usage{
		Input:      max(p.usage.Input, counts.Input),
		CacheWrite: max(p.usage.CacheWrite, counts.CacheWrite),
		CacheRead:  max(p.usage.CacheRead, counts.CacheRead),
		Output:     max(p.usage.Output, counts.Output),
	}
	p.reply.Usage = llm.Usage{
		Input:  p.usage.Input + p.usage.CacheWrite + p.usage.CacheRead,
		Cached: p.usage.CacheRead,
		Output: p.usage.Output,
	}
}
