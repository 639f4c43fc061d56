package patchbay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/timing"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
	"github.com/patchbay-mcp/patchbay/llm"
)

const maxTitleBytes = 200

// Send returns these errors without starting a task.
var (
	ErrBusy   = errors.New("the conversation is in the middle of a turn")
	ErrClosed = errors.New("the conversation is closed")
)

// A Conversation is a series of tasks that share their context. It is safe for concurrent use.
type Conversation struct {
	host       *Host
	id         string
	system     string
	pastEvents []agent.Event

	hasUnnamedPlaceholder bool // past contains redact.UnnamedPlaceholder

	mu             sync.Mutex
	model          llm.Model
	usage          llm.Usage
	permissions    []Permission
	privateSources []string

	sendMu           sync.Mutex // held by Send; guards the fields below
	agent            agent.Agent
	file             *history.Writer
	closed           bool
	saveFailed       bool
	offer            toolOffer
	reportedFailures map[string]string // the last one of each server

	promptLock chan struct{} // held while the user is being prompted
}

// ID returns the id under which the conversation is saved.
func (c *Conversation) ID() string { return c.id }

// Past returns the events that a resumed conversation was restored from.
func (c *Conversation) Past() []agent.Event { return slices.Clone(c.pastEvents) }

// Model returns the model that the next Send will use.
func (c *Conversation) Model() llm.Model {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.model
}

// SetModel changes the model, to any provider's, from the next Send on.
func (c *Conversation) SetModel(model llm.Model) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.model = model
}

// Usage returns the tokens used by the conversation, including those before a resume.
func (c *Conversation) Usage() llm.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage
}

func (c *Conversation) addUsage(event agent.Event) {
	if event.Usage != nil && event.Type != agent.EventDone {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.usage = c.usage.Add(*event.Usage)
	}
}

// Attach returns text for inclusion in a prompt. For a large text it returns a preview, with a handle by which
// the model can read the rest.
func (c *Conversation) Attach(text string) string {
	opts := toolset.Options{Context: c.Model().Info().Context, Store: c.host.results}
	return toolset.New(nil, opts).ShrinkText(c.id, c.host.redact(text))
}

// Send appends prompt to the conversation and runs the task until the model answers or ctx is cancelled.
// Another Send can follow, also after an error.
func (c *Conversation) Send(ctx context.Context, callbacks Callbacks, prompt ...llm.Message) (string, error) {
	if !c.sendMu.TryLock() {
		return "", ErrBusy
	}
	defer c.sendMu.Unlock()
	if c.closed {
		return "", ErrClosed
	}
	taskCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t := &task{Conversation: c, callbacks: callbacks, model: redactingModel{c.Model(), c.host}, cancel: cancel}
	if len(prompt) > 0 {
		t.prompt = prompt[len(prompt)-1].Text
	}
	start := time.Now()
	saveErr := c.createFile(t.model, prompt)
	t.emit(agent.Event{Type: agent.EventStart, Conversation: c.id, Model: t.model.Info().Name, Text: c.system})
	if saveErr != nil {
		t.emit(c.stopSaving(saveErr))
	}

	c.agent.Model, c.agent.Tools, c.agent.Emit = t.model, t, t.relayEvent
	c.agent.MaxSteps, c.agent.MaxTokens = c.host.opts.MaxSteps, c.host.opts.MaxTokens
	answer, err := c.agent.Run(taskCtx, prompt...)
	if err != nil {
		cancel(err)
	}
	t.pendingStarts.Wait()
	if cause := context.Cause(taskCtx); cause != nil && !errors.Is(err, cause) {
		answer, err = "", cmp.Or(ctx.Err(), cause)
	}
	t.warnOfLateFailures()

	done := agent.Event{Type: agent.EventDone, Conversation: c.id, Text: answer}
	done.DurationMS = timing.MillisecondsSince(start)
	if err != nil {
		done.Error = err.Error()
	}
	t.emit(done)
	return answer, err
}

// Compact replaces the conversation's messages with a summary, in order to free the model's context. focus, if it is
// not empty, tells the model what to keep. The events go to callbacks.Event.
func (c *Conversation) Compact(ctx context.Context, callbacks Callbacks, focus string) error {
	if !c.sendMu.TryLock() {
		return ErrBusy
	}
	defer c.sendMu.Unlock()
	if c.closed {
		return ErrClosed
	}
	t := &task{Conversation: c, callbacks: callbacks, model: redactingModel{c.Model(), c.host}}
	c.agent.Model, c.agent.Emit = t.model, t.relayEvent
	return c.agent.Compact(ctx, focus)
}

func (c *Conversation) createFile(model llm.Model, prompt []llm.Message) (err error) {
	if c.file != nil || c.saveFailed || c.host.opts.NoSave {
		return nil
	}
	header := history.Header{ID: c.id, Model: model.Info().Name, Dir: getWorkingDirectory()}
	if len(prompt) > 0 {
		header.Title = text.FormatLine(text.Truncate(c.host.redact(prompt[0].Text), 10*maxTitleBytes), maxTitleBytes)
	}
	c.file, err = c.host.history.Create(header)
	return err
}

// stopSaving disables further writes, because a file with missing events would be misleading, and returns a warning.
func (c *Conversation) stopSaving(err error) agent.Event {
	c.saveFailed = true
	message := "the conversation is not being saved: " + err.Error()
	return agent.Event{Type: agent.EventWarning, Time: time.Now(), Text: message}
}

// Close waits for a Send in progress, and releases the conversation so that it can be resumed.
func (c *Conversation) Close() error {
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	if c.host.opts.NoSave {
		return c.host.results.Forget(c.id)
	}
	if c.file == nil {
		return nil
	}
	return c.file.Close()
}
