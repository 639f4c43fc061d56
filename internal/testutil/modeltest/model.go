package modeltest

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/llm"
)

// A Model is a scripted llm.Model. It fails the test if a call is not followed by its result.
type Model struct {
	script
	// Context is reported by Info.
	Context int
}

// NewModel returns a model that replies with turns, in order.
func NewModel(t testing.TB, turns ...Turn) *Model { return NewModelFunc(t, replyInOrder(t, turns)) }

// NewModelFunc returns a model that calls reply for each request.
func NewModelFunc(t testing.TB, reply func(*Request) Turn) *Model {
	return &Model{t: t, reply: reply}
}

// Info implements llm.Model.
func (m *Model) Info() llm.Info { return llm.Info{Name: "compat/test", Context: m.Context} }

// Generate implements llm.Model.
func (m *Model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := checkCallResults(req.Messages); err != nil {
		m.t.Errorf("modeltest: %v", err)
		return nil, err
	}
	r := &Request{Request: *req, Model: "test", Arrived: time.Now()}
	r.Messages, r.Tools = slices.Clone(req.Messages), slices.Clone(req.Tools)
	turn := m.recordRequest(r)
	defer m.recordReplyTime(r)
	switch {
	case turn.Status != 0 && turn.Text == overflowMessage:
		return nil, llm.ErrContextOverflow
	case turn.Status != 0:
		return nil, errors.New(turn.Text)
	}
	if stream != nil {
		for _, chunk := range splitIntoChunks(turn.Reasoning) {
			stream(llm.Delta{Reasoning: chunk})
		}
		for _, chunk := range splitIntoChunks(turn.Text) {
			stream(llm.Delta{Text: chunk})
		}
	}
	if turn.Wait != nil {
		select {
		case <-turn.Wait:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if turn.Break {
		return nil, errors.New("the reply is incomplete")
	}
	if last := len(turn.Calls) - 1; last >= 0 && turn.Stop == llm.StopLength {
		turn.Calls[last].Truncated = true
	}
	message := llm.Message{
		Role: llm.RoleAssistant, Text: turn.Text, Reasoning: turn.Reasoning, Calls: turn.Calls, Model: m.Info().Name,
	}
	return &llm.Reply{Message: message, Stop: turn.Stop, Usage: turn.Usage}, nil
}
