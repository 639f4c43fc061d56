package patchbay

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/timing"
	"github.com/patchbay-mcp/patchbay/llm"
)

// samplingBytesPerToken converts a server's maxTokens to a length of text. The limit is not sent to the model,
// because a reasoning model would spend all of it on reasoning.
const samplingBytesPerToken = 4

// Messages converts the "messages" of an MCP prompt, or of a request for sampling, for a model.
func Messages(result json.RawMessage) []llm.Message {
	var messages []llm.Message
	for _, raw := range rawjson.Items(rawjson.Get(result, "messages")) {
		content := rawjson.Get(raw, "content")
		if rawjson.IsObject(content) {
			content = rawjson.Array([][]byte{content})
		}
		blocks := hub.Result(rawjson.Set(nil, "content", content))
		message := llm.Message{Role: llm.RoleUser, Text: blocks.Text(), Images: extractImages(blocks.Content())}
		if rawjson.String(rawjson.Get(raw, "role")) == string(llm.RoleAssistant) {
			message.Role, message.Images = llm.RoleAssistant, nil
		}
		messages = append(messages, message)
	}
	return messages
}

// handleSampling answers an approved sampling request. The model receives params, and nothing of the conversation.
func (t *task) handleSampling(ctx context.Context, event agent.Event, params json.RawMessage) (json.RawMessage, error) {
	req := &llm.Request{System: rawjson.String(rawjson.Get(params, "systemPrompt")), Messages: Messages(params)}
	if len(req.Messages) == 0 || len(rawjson.Items(rawjson.Get(params, "tools"))) > 0 {
		const message = "sampling needs messages, and tools are not supported in it"
		return nil, &hub.RPCError{Code: protocol.CodeInvalidParams, Message: message}
	}
	maxTokens, _ := strconv.ParseInt(string(rawjson.Get(params, "maxTokens")), 10, 28)
	start := time.Now()
	reply, err := generateUpTo(ctx, t.model, req, int(maxTokens)*samplingBytesPerToken)
	event.Type, event.Model, event.DurationMS = agent.EventSampling, t.model.Info().Name, timing.MillisecondsSince(start)
	if err != nil {
		event.Error = err.Error()
		t.emit(event)
		return nil, errors.New("the model failed") // the cause may name the user's account
	}
	event.Usage, event.Stop, event.Arguments = &reply.Usage, reply.Stop, params
	stopReasons := map[llm.Stop]string{llm.StopEnd: "endTurn", llm.StopLength: "maxTokens", llm.StopRefusal: "refusal"}
	event.Result = rawjson.Marshal(map[string]any{
		"role":       llm.RoleAssistant,
		"model":      event.Model,
		"content":    map[string]string{"type": "text", "text": reply.Message.Text},
		"stopReason": stopReasons[reply.Stop],
	})
	t.emit(event)
	return event.Result, nil
}

// generateUpTo cancels the reply once its text exceeds maxBytes. Zero means no limit.
func generateUpTo(ctx context.Context, model llm.Model, req *llm.Request, maxBytes int) (*llm.Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var output strings.Builder
	exceedsLimit := func() bool { return maxBytes > 0 && output.Len() > maxBytes }
	reply, err := model.Generate(ctx, req, func(delta llm.Delta) {
		if delta.Retry != "" {
			output.Reset()
		}
		output.WriteString(delta.Text)
		if exceedsLimit() {
			cancel()
		}
	})
	if exceedsLimit() {
		return &llm.Reply{Message: llm.Message{Text: text.Truncate(output.String(), maxBytes)},
			Stop: llm.StopLength}, nil
	}
	return reply, err
}
