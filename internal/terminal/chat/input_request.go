package chat

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

func (c *chat) handleInputRequest(ctx context.Context, question hub.InputRequest) (json.RawMessage, error) {
	if question.Method != "elicitation/create" {
		return nil, errors.New("sampling is supported only during a tool call")
	}
	return c.newLineTerminal(ctx).Elicit(ctx, question.Server, question.Params)
}

func (c *chat) confirm(ctx context.Context, question string) bool {
	isYes, _ := c.newLineTerminal(ctx).Confirm(ctx, question) // an error counts as no
	return isYes
}

// newLineTerminal returns a line-mode terminal whose prompts appear on the chat screen.
func (c *chat) newLineTerminal(ctx context.Context) *console.Terminal {
	readLine := func(prompt string) (string, error) { return c.readLine(ctx, prompt) }
	adapter := &promptAdapter{readLine: readLine, transcript: c.transcript}
	return console.NewTerminal(adapter, adapter)
}

// readLine reads a line, and prints the prompt and the answer to the scrollback.
func (c *chat) readLine(ctx context.Context, prompt string) (string, error) {
	answer, err := c.screen.Prompt(ctx, text.EscapeControlChars(prompt))
	if err == nil {
		c.transcript.printNote(screen.Plain, prompt+answer)
	}
	return answer, err
}

// A promptAdapter adapts the screen to io.ReadWriter. Write prints complete lines. Read prompts the user, with the
// incomplete last line as the prompt.
type promptAdapter struct {
	readLine   func(prompt string) (string, error)
	transcript *transcript
	answer     strings.Reader

	mu     sync.Mutex
	prompt string
}

func (d *promptAdapter) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.prompt += string(p)
	if end := strings.LastIndexByte(d.prompt, '\n'); end >= 0 {
		d.transcript.printNote(screen.Plain, d.prompt[:end])
		d.prompt = d.prompt[end+1:]
	}
	return len(p), nil
}

func (d *promptAdapter) Read(p []byte) (int, error) {
	if d.answer.Len() == 0 {
		d.mu.Lock()
		prompt := d.prompt
		d.prompt = ""
		d.mu.Unlock()
		answer, err := d.readLine(prompt)
		if err != nil {
			return 0, err
		}
		// A second line would be read as the answer to the next prompt.
		d.answer.Reset(strings.ReplaceAll(answer, "\n", " ") + "\n")
	}
	return d.answer.Read(p)
}
