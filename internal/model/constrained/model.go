// Package constrained lets a small model use tools. Each step is one action, which the server's JSON Schema
// support restricts to the name and the argument schema of a real tool, and the history is plain text, so that the
// model's chat template needs no support for tools.
package constrained

import (
	"bytes"
	"cmp"
	"context"

	"github.com/patchbay-mcp/patchbay/llm"
)

// maxStepTokens ends a runaway reply, and leaves room for an answer or a file of about 150 lines.
const maxStepTokens = 2048

type model struct{ inner llm.Model }

// New returns a model that always takes constrained steps on inner.
func New(inner llm.Model) llm.Model { return model{inner} }

// Info implements llm.Model.
func (m model) Info() llm.Info {
	info := m.inner.Info()
	info.Constrained = true
	return info
}

// Generate implements llm.Model. An action that findObjection rejects is generated again, with the reason.
func (m model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	if len(req.Tools) == 0 {
		return m.inner.Generate(ctx, req, stream)
	}
	if stream == nil {
		stream = func(llm.Delta) {}
	}
	step := &llm.Request{
		System:          renderSystemPrompt(req),
		Messages:        renderHistory(req.Messages),
		ResponseSchema:  buildActionSchema(req.Tools),
		MaxOutputTokens: cmp.Or(req.MaxOutputTokens, maxStepTokens),
		Temperature:     new(0.0),
	}
	var usage llm.Usage
	for attempt := 0; ; attempt++ {
		reply, err := m.generateAction(ctx, step, stream)
		if err != nil {
			return nil, err
		}
		usage = usage.Add(reply.Usage)
		actionText := reply.Message.Text
		parseAction(reply)
		objection := findObjection(req, reply.Message, attempt)
		if objection == nil {
			reply.Usage = usage
			return reply, nil
		}
		stream(llm.Delta{Retry: objection.reason})
		step.Messages = append(step.Messages,
			llm.Message{Role: llm.RoleAssistant, Text: actionText},
			llm.Message{Role: llm.RoleUser, Text: objection.instruction})
		if objection.allowedTools != nil {
			step.ResponseSchema = buildActionSchema(objection.allowedTools)
		}
	}
}

// generateAction sends step. Greedy decoding can repeat a phrase until the token limit, so such a reply is
// cancelled, and step is sent again with sampling.
func (m model) generateAction(ctx context.Context, step *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	greedyCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	action := &actionStream{emit: stream}
	reply, err := m.inner.Generate(greedyCtx, step, func(delta llm.Delta) {
		action.write(delta)
		if isRepetitive(action.received) {
			cancel()
		}
	})
	if err == nil || greedyCtx.Err() == nil || ctx.Err() != nil {
		return reply, err
	}
	stream(llm.Delta{Retry: "the model kept repeating a phrase"})
	sampledStep := *step
	sampledStep.Temperature = new(0.7)
	return m.inner.Generate(ctx, &sampledStep, (&actionStream{emit: stream}).write)
}

// isRepetitive reports whether the end of text has already occurred several times in it.
func isRepetitive(text []byte) bool {
	const phraseBytes, maxOccurrences = 48, 4
	return len(text) > phraseBytes && bytes.Count(text, text[len(text)-phraseBytes:]) > maxOccurrences
}
