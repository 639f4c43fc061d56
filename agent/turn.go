package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/model/textcall"
	"github.com/patchbay-mcp/patchbay/internal/timing"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	maxOverflowRetries = 3
	maxTextCallRetries = 2

	textCallNotice = "[Your reply contains a tool call written as text, which did not run. To run it, make a real tool call. " +
		"If it was only an example, reply again and explain it in a sentence after it.]"
)

// generateTurn returns the model's next turn. It summarises the history when the context is full, and sends the
// request again when the reply contains a call written as text.
func (a *Agent) generateTurn(ctx context.Context, step Event) (*llm.Reply, error) {
	system, tools, err := a.Tools.ListTools(ctx)
	if err != nil {
		return nil, err
	}
	req := &llm.Request{System: system, Messages: a.Messages, Tools: tools}
	if a.checkTokenBudget() == nil && a.estimator.isNearLimit(req, a.Model.Info().Context) {
		// The estimate may be wrong, so the request is sent even if this fails.
		err := a.compactHistory(ctx, step, req, false)
		if err != nil && !errors.Is(err, errNothingToSummarise) && ctx.Err() == nil {
			a.emit(Event{Type: EventWarning, Text: err.Error()})
		}
	}
	overflowCount, textCallCount := 0, 0
	for {
		reply, err := a.sendRequest(ctx, step, req, textCallCount > 0)
		switch {
		case errors.Is(err, ErrTextCall) && textCallCount < maxTextCallRetries:
			textCallCount++
			// The exchange is not added to the conversation, where the model would imitate it.
			req.Messages = slices.Concat(a.Messages, []llm.Message{
				{Role: llm.RoleAssistant, Text: reply.Message.Text},
				{Role: llm.RoleUser, Text: textCallNotice},
			})
		case errors.Is(err, llm.ErrContextOverflow) && overflowCount < maxOverflowRetries:
			overflowCount++
			if summaryErr := a.compactHistory(ctx, step, req, true); summaryErr != nil {
				return nil, fmt.Errorf("%w; %w", err, summaryErr)
			}
		default:
			return reply, err
		}
	}
}

func (a *Agent) checkTokenBudget() error {
	if a.MaxTokens > 0 && a.usedTokens >= a.MaxTokens {
		return fmt.Errorf("%w (%d of %d tokens)", ErrTokenLimit, a.usedTokens, a.MaxTokens)
	}
	return nil
}

// sendRequest sends req once and emits its events. With ErrTextCall it also returns the rejected reply.
// allowExample accepts a reply that quotes a call in the middle of prose.
func (a *Agent) sendRequest(ctx context.Context, step Event, req *llm.Request, allowExample bool) (*llm.Reply, error) {
	if err := a.checkTokenBudget(); err != nil {
		return nil, err
	}
	start, requestBytes := time.Now(), getRequestSize(req)
	step.Model = a.Model.Info().Name
	a.emit(Event{
		Type: EventRequest, ID: step.ID, Step: step.Step, Model: step.Model, Bytes: requestBytes, Tools: len(req.Tools),
	})
	reply, err := a.Model.Generate(ctx, req, func(delta llm.Delta) { a.emitDelta(step, delta) })
	if err == nil {
		a.usedTokens += countTokens(reply, requestBytes)
		step.Usage = &reply.Usage
		err = a.checkReply(step, reply, req.Tools, allowExample)
	}
	step.Type, step.DurationMS = EventReply, timing.MillisecondsSince(start)
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
		step.Error = err.Error()
		a.emit(step)
		return reply, err
	}
	a.estimator = tokenEstimator{bytes: requestBytes, tokens: reply.Usage.Input}
	step.Message, step.Stop, step.Bytes = &reply.Message, reply.Stop, getMessageSize(reply.Message)
	a.emit(step)
	return reply, nil
}

func (a *Agent) emitDelta(step Event, delta llm.Delta) {
	emitText := func(eventType EventType, text string) {
		if text != "" {
			a.emit(Event{Type: eventType, ID: step.ID, Step: step.Step, Text: text})
		}
	}
	emitText(EventRetry, delta.Retry)
	emitText(EventReasoning, delta.Reasoning)
	emitText(EventText, delta.Text)
}

// checkReply rejects a reply that cannot be the answer. It converts text that consists of calls alone into calls.
func (a *Agent) checkReply(step Event, reply *llm.Reply, tools []llm.Tool, allowExample bool) error {
	message := &reply.Message
	if reply.Stop != llm.StopEnd || len(message.Calls) > 0 {
		return nil
	}
	if strings.TrimSpace(message.Text) == "" {
		return ErrEmpty
	}
	position, calls := textcall.Detect(message.Text, tools)
	if position == textcall.None || position == textcall.Embedded && allowExample {
		return nil
	}
	a.emitDelta(step, llm.Delta{Retry: "the model wrote a tool call as text"})
	if calls == nil {
		return ErrTextCall
	}
	message.Text, message.Calls, message.Native = "", calls, nil
	return nil
}
