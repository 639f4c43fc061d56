package openai

import (
	"cmp"
	"encoding/json"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/llm"
)

type responsesEvent struct {
	Type, Delta    string
	OutputIndex    int `json:"output_index"`
	Item, Response json.RawMessage
}

type responseObject struct {
	Status            string
	Output            []json.RawMessage
	IncompleteDetails struct{ Reason string } `json:"incomplete_details"`
	Usage             struct {
		InputTokens  int `json:"input_tokens"`
		OutputTokens int `json:"output_tokens"`
		Details      struct {
			CachedTokens int `json:"cached_tokens"`
		} `json:"input_tokens_details"`
	}
}

type outputItem struct {
	Type, Name, Arguments string
	CallID                string `json:"call_id"`
	EncryptedContent      string `json:"encrypted_content"`
	Phase                 json.RawMessage
	Content               []struct{ Text, Refusal string }
}

type responsesParser struct {
	reply        *client.ReplyBuilder
	callsByIndex map[int]*client.CallBuilder
	sawTextDelta bool // for the current message item
	sawItemDone  bool
	sawRefusal   bool
}

func (*responsesFormat) NewEventHandler(reply *client.ReplyBuilder) client.EventHandler {
	return (&responsesParser{reply: reply, callsByIndex: map[int]*client.CallBuilder{}}).handleEvent
}

func (p *responsesParser) handleEvent(data client.Event) error {
	event := client.DecodeLenient[responsesEvent](data)
	switch event.Type {
	case "response.output_text.delta", "response.refusal.delta":
		p.sawTextDelta = true
		p.sawRefusal = p.sawRefusal || event.Type == "response.refusal.delta"
		p.reply.AddText(event.Delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		p.reply.AddReasoning(event.Delta)
	case "response.output_item.added", "response.output_item.done":
		p.addItem(event.OutputIndex, event.Item, event.Type == "response.output_item.done")
	case "response.function_call_arguments.delta":
		if call := p.callsByIndex[event.OutputIndex]; call != nil {
			call.Arguments.WriteString(event.Delta)
		}
	case "response.failed":
		return client.ParseErrorEvent(event.Response)
	case "response.completed", "response.incomplete":
		response := client.DecodeLenient[responseObject](event.Response)
		return p.finishReply(response, event.Type == "response.incomplete")
	case "": // from a proxy that does not stream
		if response := client.DecodeLenient[responseObject](data); response.Output != nil {
			return p.finishReply(response, false)
		}
	}
	return nil
}

func (p *responsesParser) finishReply(response responseObject, isIncomplete bool) error {
	if !p.sawItemDone {
		for i, item := range response.Output {
			p.addItem(i, item, true)
		}
	}
	usage := response.Usage
	p.reply.Usage = llm.Usage{Input: usage.InputTokens, Cached: usage.Details.CachedTokens, Output: usage.OutputTokens}
	switch {
	case p.sawRefusal || response.IncompleteDetails.Reason == "content_filter":
		p.reply.Stop = llm.StopRefusal
	case isIncomplete || response.Status == "incomplete":
		p.reply.Stop = llm.StopLength
	case response.Status == "" || response.Status == "completed":
		p.reply.Stop = llm.StopEnd
	default:
		return client.NewIncompleteError(response.Status)
	}
	return client.ErrDone
}

func (p *responsesParser) addItem(index int, rawItem json.RawMessage, isDone bool) {
	item := client.DecodeLenient[outputItem](rawItem)
	p.sawItemDone = p.sawItemDone || isDone
	switch {
	case item.Type == "function_call":
		call := p.callsByIndex[index]
		if call == nil || item.CallID != "" && call.ID != "" && item.CallID != call.ID {
			call = p.reply.StartCall(item.CallID, "")
			p.callsByIndex[index] = call
		}
		call.ID = cmp.Or(item.CallID, call.ID)
		call.Name = cmp.Or(item.Name, call.Name)
		if isDone && item.Arguments != "" {
			call.Arguments.Reset()
			call.Arguments.WriteString(item.Arguments)
		}
	case item.Type == "message" && isDone:
		if !p.sawTextDelta {
			for _, part := range item.Content {
				p.sawRefusal = p.sawRefusal || part.Refusal != ""
				p.reply.AddText(part.Text + part.Refusal)
			}
		}
		if client.DecodeLenient[string](item.Phase) == "" {
			item.Phase = nil
		}
		p.reply.EndText(item.Phase)
		p.sawTextDelta = false
	// With store:false, the service rejects a reasoning item that has only an ID.
	case item.Type == "reasoning" && isDone && (item.EncryptedContent != "" || len(item.Content) > 0):
		p.reply.AddOpaque(rawItem)
	}
}
