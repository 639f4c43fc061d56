package console

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/term"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// ReadValue prints prompt and returns the next line without surrounding whitespace. If isSecret is set, the input is
// not echoed.
func (t *Terminal) ReadValue(ctx context.Context, prompt string, isSecret bool) (string, error) {
	release, err := t.acquirePromptLock(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	prompt = text.EscapeControlChars(prompt)
	if !isSecret || t.files == nil {
		line, err := t.readLine(ctx, prompt)
		return strings.TrimSpace(line), err
	}
	descriptor := int(t.files[0].Fd())
	state, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}
	fmt.Fprint(t.out, prompt)
	defer fmt.Fprintln(t.out)
	results := make(chan readResult, 1)
	go func() {
		secret, err := term.ReadPassword(descriptor)
		results <- readResult{string(secret), err}
	}()
	select {
	case result := <-results:
		return strings.TrimSpace(result.text), result.err
	case <-ctx.Done():
		_ = term.Restore(descriptor, state) // ReadPassword is still blocked, with echo disabled
		return "", ctx.Err()
	}
}
