// Package chat implements the interactive terminal chat.
package chat

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

// Options configure a chat.
type Options struct {
	In    io.Reader
	Out   io.Writer
	Color bool
	// Stderr is redirected into the transcript while the chat runs.
	Stderr *StderrRedirector

	Hub          *hub.Hub
	Host         *patchbay.Host
	Conversation *patchbay.Conversation // Run closes it
	Saved        history.Store          // the source of the input history
	NoSave       bool
	AssumeYes    bool // --yes, which /permissions reports

	// Models are the names that /model suggests. Model opens the model with the given name.
	Models []string
	Model  func(ctx context.Context, name string) (llm.Model, error)
	// SaveRule persists an "always" approval, and returns the path of the modified file.
	SaveRule func(hub.Rule) (file string, err error)
	// Redact replaces credentials in text that is displayed.
	Redact func(string) string
}

type chat struct {
	Options
	screen      *screen.Screen
	transcript  *transcript
	completions *completionCache
	hasTurns    bool // the conversation has at least one turn
}

// Run runs the chat until the user exits. It returns context.Canceled after an exit with Ctrl-C.
func Run(ctx context.Context, opts Options) error {
	c := &chat{Options: opts, completions: &completionCache{hub: opts.Hub, refresh: make(chan struct{}, 1)}}
	screenOptions := screen.Options{
		In: opts.In, Out: opts.Out, Color: opts.Color,
		History: loadInputHistory(opts.Saved, opts.Conversation), Suggest: c.suggestCompletions,
	}
	return screen.Run(ctx, screenOptions, func(ctx context.Context, s *screen.Screen) error {
		c.screen, c.transcript = s, newTranscript(s, opts.Redact)
		restoreStderr := opts.Stderr.redirect(func(line string) { c.transcript.printNote(screen.Faint, line) })
		defer restoreStderr()
		stopWatching := c.completions.startRefreshing(ctx, s.RefreshSuggestions)
		defer stopWatching()
		go c.Hub.Catalog(ctx) // start the servers while the user types
		c.printBanner()
		return errors.Join(c.runInputLoop(ctx), c.endConversation())
	})
}

func (c *chat) printBanner() {
	servers := "none (add some with --with or patchbay add)"
	if names := c.Hub.Servers(); len(names) > 0 {
		servers = text.Truncate(strings.Join(names, ", "), 300)
	}
	c.transcript.printNote(screen.Faint, "servers: "+servers+"\n/help lists the commands.")
	if pastEvents := c.Conversation.Past(); len(pastEvents) > 0 {
		c.hasTurns = true
		c.transcript.replayHistory(c.Conversation.ID(), pastEvents)
	}
}

func (c *chat) runInputLoop(ctx context.Context) error {
	for {
		c.updateStatus()
		switch input, err := c.screen.ReadInput(ctx); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, screen.ErrInterrupted):
			return context.Canceled
		case err != nil:
			return err
		case !c.handleInput(ctx, input):
			return nil
		}
	}
}

// errExit is returned by a command that ends the chat.
var errExit = errors.New("exit requested")

func (c *chat) handleInput(ctx context.Context, input screen.Input) (keepRunning bool) {
	ctx, done := c.screen.BeginOperation(ctx)
	defer done()
	c.transcript.printUserMessage(input.Typed)
	var err error
	if name, rest, ok := parseCommand(input.Text); ok {
		err = c.runCommand(ctx, name, rest)
	} else {
		err = c.sendInput(ctx, input)
		if err != nil {
			c.screen.RestoreInput(input)
		}
	}
	switch {
	case errors.Is(err, errExit):
		return false
	case ctx.Err() != nil || errors.Is(err, io.EOF):
		c.transcript.printNote(screen.Yellow, "Stopped.")
	case err != nil:
		c.transcript.printNote(screen.Red, err.Error())
	}
	return true
}

// sendInput sends input with its attachments. It returns an error only if nothing was sent.
func (c *chat) sendInput(ctx context.Context, input screen.Input) error {
	attachments, err := c.loadAttachments(ctx, input.Typed)
	if err == nil {
		c.sendMessages(ctx, append([]llm.Message{{Role: llm.RoleUser, Text: input.Text}}, attachments...))
	}
	return err
}

func (c *chat) sendMessages(ctx context.Context, messages []llm.Message) {
	c.hasTurns = true
	c.transcript.showSpinner("starting")
	callbacks := patchbay.Callbacks{
		Event: c.handleEvent, Approve: c.requestApproval, ApproveTurn: c.requestApprovals, Ask: c.handleInputRequest,
	}
	_, err := c.Conversation.Send(ctx, callbacks, messages...)
	if err != nil && ctx.Err() == nil {
		c.transcript.printNote(screen.Red, err.Error())
	}
}

func (c *chat) handleEvent(event agent.Event) {
	c.transcript.handleEvent(event)
	if event.Usage != nil {
		c.updateStatus()
	}
}

func (c *chat) updateStatus() {
	tokens := ""
	if usage := c.Conversation.Usage(); usage != (llm.Usage{}) {
		tokens = console.FormatUsage(usage)
	}
	c.screen.SetStatus(text.FormatLine(c.Conversation.Model().Info().Name, 200), tokens)
}

func (c *chat) endConversation() error {
	if c.hasTurns && !c.NoSave {
		c.transcript.printNote(screen.Faint, "\nTo resume this conversation:\npatchbay chat --resume "+
			c.Conversation.ID())
	}
	c.hasTurns = false
	return c.Conversation.Close()
}
