package gemini

import (
	"encoding/json"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/llm"
)

type streamEvent struct {
	UsageMetadata *struct {
		PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int
	}
	PromptFeedback struct{ BlockReason string }
	Candidates     []struct {
		Content      struct{ Parts []json.RawMessage }
		FinishReason string
	}
}

type streamPart struct {
	Text             string
	Thought          bool
	ThoughtSignature json.RawMessage
	FunctionCall     *function
}

func (contentFormat) NewEventHandler(reply *client.ReplyBuilder) client.EventHandler {
	return func(data client.Event) error {
		event := client.DecodeLenient[streamEvent](data)
		if usage := event.UsageMetadata; usage != nil {
			reply.Usage = llm.Usage{
				Input:  usage.PromptTokenCount,
				Cached: usage.CachedContentTokenCount,
				Output: usage.CandidatesTokenCount + usage.ThoughtsTokenCount,
			}
		}
		if event.PromptFeedback.BlockReason != "" {
			reply.Stop = llm.StopRefusal
		}
		if len(event.Candidates) == 0 {
			return nil
		}
		candidate := event.Candidates[0]
		for _, rawPart := range candidate.Content.Parts {
			addPart(reply, rawPart)
		}
		switch candidate.FinishReason {
		case "":
		case "STOP":
			reply.Stop = llm.StopEnd
		case "MAX_TOKENS":
			reply.Stop = llm.StopLength
		case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR":
			reply.Stop = llm.StopRefusal
		default: // such as MALFORMED_FUNCTION_CALL
			return client.NewIncompleteError(candidate.FinishReason)
		}
		return nil
	}
}

func addPart(reply *client.ReplyBuilder, rawPart json.RawMessage) {
	decoded := client.DecodeLenient[streamPart](rawPart)
	signature := decoded.ThoughtSignature
	if client.DecodeLenient[string](signature) == "" {
		signature = nil
	}
	switch {
	case decoded.FunctionCall != nil:
		call := reply.StartCall(decoded.FunctionCall.ID, decoded.FunctionCall.Name)
		if client.IsObject(decoded.FunctionCall.Args) {
			call.Arguments.Write(decoded.FunctionCall.Args)
		}
		call.SetExtra(signature)
	case decoded.Thought:
		reply.AddReasoning(decoded.Text)
		if signature != nil {
			reply.AddOpaque(rawPart)
		}
	default:
		reply.AddText(decoded.Text)
		// The signature of a text block is on its last part, which may have no text.
		if signature != nil && !reply.EndText(signature) {
			reply.AddOpaque(rawPart)
		}
	}
}
