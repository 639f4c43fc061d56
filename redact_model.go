package patchbay

import (
	"bytes"
	"context"
	"slices"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A redactingModel redacts every request, so that no credential reaches the model through a prompt, an attachment or a
// tool's definition, and the model reads the same text as it would after a resume.
type redactingModel struct {
	llm.Model
	host *Host
}

func (m redactingModel) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	redactor := m.host.getRedactor()
	redacted := *req
	redacted.System = redactor.String(req.System)
	redacted.Messages, redacted.Tools = slices.Clone(req.Messages), slices.Clone(req.Tools)
	for i, message := range req.Messages {
		redacted.Messages[i] = redactMessage(redactor, message)
	}
	for i, tool := range req.Tools {
		redacted.Tools[i].Description = redactor.String(tool.Description)
		redacted.Tools[i].Schema = redactor.JSON(tool.Schema)
	}
	return m.Model.Generate(ctx, &redacted, stream)
}

func redactMessage(redactor *redact.Redactor, message llm.Message) llm.Message {
	message.Text, message.Reasoning = redactor.String(message.Text), redactor.String(message.Reasoning)
	message.Calls = slices.Clone(message.Calls)
	for i, call := range message.Calls {
		// The arguments may be invalid JSON, which only String covers.
		message.Calls[i].Arguments = redactor.String(string(redactor.JSON([]byte(call.Arguments))))
	}
	if !bytes.Equal(redactor.JSON(message.Native), message.Native) {
		message.Native = nil // it is signed, so the service would reject a modified copy
	}
	return message
}

// callRedacted sends call through the hub, and redacts its result before that is stored under a handle, split into
// pages or given to a model's script. A script that the user runs without a model gets the exact result.
func (t *task) callRedacted(ctx context.Context, call hub.Call) (hub.Result, error) {
	if t.hasUnnamedPlaceholder && bytes.Contains(call.Arguments, []byte(redact.UnnamedPlaceholder)) {
		return hub.TextResult(redact.ExplainRejection(redact.UnnamedPlaceholder), true), nil
	}
	result, err := t.host.hub.Call(ctx, call)
	if t.model == nil {
		return result, err
	}
	return t.host.getRedactor().JSON(result), err
}

// containsUnnamedPlaceholder reports whether messages were saved by a release whose placeholders had no name. The hub
// does not reject those, because ordinary documents contain the same text.
func containsUnnamedPlaceholder(messages []llm.Message) bool {
	return slices.ContainsFunc(messages, func(message llm.Message) bool {
		return bytes.Contains(rawjson.Marshal(message), []byte(redact.UnnamedPlaceholder))
	})
}
