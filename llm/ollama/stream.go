package ollama

import (
	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/llm"
)

type streamEvent struct {
	Message      message
	Done         bool
	DoneReason   string `json:"done_reason"`
	InputTokens  int    `json:"prompt_eval_count"`
	CachedTokens int    `json:"prompt_eval_cached_count"` // included in InputTokens
	OutputTokens int    `json:"eval_count"`
}

func (*chatFormat) NewEventHandler(reply *client.ReplyBuilder) client.EventHandler {
	return func(data client.Event) error {
		event := client.DecodeLenient[streamEvent](data)
		reply.AddReasoning(event.Message.Thinking)
		reply.AddText(event.Message.Content)
		for _, call := range event.Message.Calls {
			reply.StartCall(call.ID,
				call.Function.Name).Arguments.WriteString(client.DecodeText(call.Function.Arguments))
		}
		if !event.Done {
			return nil
		}
		reply.Usage = llm.Usage{Input: event.InputTokens, Cached: event.CachedTokens, Output: event.OutputTokens}
		reply.Stop = llm.StopEnd
		if event.DoneReason == "length" {
			reply.Stop = llm.StopLength
		}
		return client.ErrDone
	}
}
