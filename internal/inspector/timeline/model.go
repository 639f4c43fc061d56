package timeline

import (
	"context"
	"slices"

	"github.com/patchbay-mcp/patchbay/llm"
)

// WrapModel returns a model that records each request body, which agent events do not include.
func (r *Recorder) WrapModel(model llm.Model) llm.Model { return recordingModel{model, r} }

type recordingModel struct {
	llm.Model
	recorder *Recorder
}

type modelRequestBody struct {
	System   string        `json:"system,omitempty"`
	Messages []llm.Message `json:"messages"`
	Tools    []llm.Tool    `json:"tools,omitempty"`
}

func (m recordingModel) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	t := m.recorder.timeline
	t.mu.Lock()
	if current := m.recorder.modelRequest; current != nil {
		current.Request = modelRequestBody{req.System, slices.Clone(req.Messages), req.Tools}
		t.addBodyBytes(current, current.SentBytes)
	}
	t.mu.Unlock()
	return m.Model.Generate(ctx, req, stream)
}
