// Package agent implements the tool-calling loop: it sends the conversation to a model, runs the model's calls and
// returns their results, until the model answers. It prints nothing and depends on no protocol.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/llm"
)

// DefaultMaxSteps is the step limit of a task when MaxSteps is zero.
const DefaultMaxSteps = 50

// Run returns these errors, besides the model's own, when a task ends without a complete answer.
var (
	ErrStepLimit  = errors.New("the step limit was reached")
	ErrTokenLimit = errors.New("the token budget was exhausted")
	ErrCircling   = errors.New("the model keeps repeating the same calls and getting the same results")
	ErrCutOff     = errors.New("the answer was truncated by the model's token limit")
	ErrRefusal    = errors.New("the model's service refused to answer")
	ErrEmpty      = errors.New("the model's reply was empty")
	ErrTextCall   = errors.New("the model keeps writing tool calls as text")
)

// An Agent owns one conversation, and runs one task at a time.
type Agent struct {
	Model    llm.Model
	Tools    Toolbox
	MaxSteps int
	// MaxTokens ends a task, before its next request, once it has used that many input and output tokens.
	// Zero means no limit.
	MaxTokens int
	// Emit, which may be nil, receives the events serially. The loop blocks until it returns.
	Emit func(Event)
	// Messages is the conversation that is sent to the model. When Run returns, with or without an error,
	// every call in it has a result, so another Run can follow.
	Messages []llm.Message

	emitMu     sync.Mutex
	estimator  tokenEstimator
	usedTokens int // by the current task
}

// Run appends prompt to the conversation and loops until the model answers.
// With ErrCutOff and ErrRefusal it also returns the partial text.
func (a *Agent) Run(ctx context.Context, prompt ...llm.Message) (string, error) {
	a.appendPrompt(prompt)
	taskID := strings.ToLower(rand.Text()[:8])
	maxSteps := cmp.Or(a.MaxSteps, DefaultMaxSteps)
	a.usedTokens = 0
	var detector loopDetector
	for number := 1; number <= maxSteps; number++ {
		step := Event{ID: fmt.Sprintf("%s.%d", taskID, number), Step: number}
		reply, err := a.generateTurn(ctx, step)
		if err != nil {
			return "", err
		}
		a.Messages = append(a.Messages, reply.Message)
		if len(reply.Message.Calls) == 0 {
			return reply.Message.Text, getStopError(reply.Stop)
		}
		a.Messages = append(a.Messages, a.runCalls(ctx, step, reply.Message.Calls, &detector)...)
		if hooks, ok := a.Tools.(TurnHooks); ok {
			a.appendPrompt(hooks.EndTurn())
		}
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		detector.endStep()
		if detector.isLooping() {
			return "", ErrCircling
		}
	}
	return "", fmt.Errorf("%w (%d)", ErrStepLimit, maxSteps)
}

func (a *Agent) appendPrompt(prompt []llm.Message) {
	for _, message := range prompt {
		a.Messages = append(a.Messages, message)
		a.emit(Event{Type: EventPrompt, Message: &message})
	}
}

func getStopError(stop llm.Stop) error {
	switch stop {
	case llm.StopLength:
		return ErrCutOff
	case llm.StopRefusal:
		return ErrRefusal
	}
	return nil
}

func (a *Agent) emit(event Event) {
	if a.Emit == nil {
		return
	}
	a.emitMu.Lock()
	defer a.emitMu.Unlock()
	event.Time = time.Now()
	a.Emit(event)
}
