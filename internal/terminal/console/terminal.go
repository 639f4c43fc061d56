package console

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// A Terminal shows prompts to the user, one at a time.
type Terminal struct {
	in         *bufio.Reader
	out        io.Writer
	files      []*os.File
	promptLock chan struct{}   // a cancellable mutex, held while a prompt is open
	pending    chan readResult // the result of a read that a cancelled prompt started
}

type readResult struct {
	text string
	err  error
}

// Open returns the controlling terminal, regardless of how stdin and stdout are redirected, or nil if there is none.
func Open() *Terminal {
	names := []string{"/dev/tty", "/dev/tty"}
	if runtime.GOOS == "windows" {
		names = []string{"CONIN$", "CONOUT$"}
	}
	in, err := os.OpenFile(names[0], os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	out, err := os.OpenFile(names[1], os.O_WRONLY, 0)
	if err != nil {
		_ = in.Close()
		return nil
	}
	t := NewTerminal(in, out)
	t.files = []*os.File{in, out}
	return t
}

// NewTerminal returns a terminal that reads from in and writes to out.
func NewTerminal(in io.Reader, out io.Writer) *Terminal {
	return &Terminal{in: bufio.NewReader(in), out: out, promptLock: make(chan struct{}, 1)}
}

// Close releases the terminal, which may be nil.
func (t *Terminal) Close() {
	if t != nil {
		for _, file := range t.files {
			go file.Close() // on some systems this waits for a read in progress
		}
	}
}

// Confirm asks a yes/no question. The default is no.
func (t *Terminal) Confirm(ctx context.Context, question string) (bool, error) {
	answer, err := t.promptDecision(ctx, text.EscapeControlChars(question), " [y/N] ", false)
	return answer == Yes, err
}

// An Answer is the user's decision on an approval prompt.
type Answer int

// The answers to Approve.
const (
	No Answer = iota
	Yes
	YesToAll // for every call of this tool
)

// Approve prints a call with all of its arguments, and prompts for approval.
func (t *Terminal) Approve(ctx context.Context, server, tool string, arguments json.RawMessage) (Answer, error) {
	name := FormatToolName(server, tool)
	question := "\n" + name + "\n" + FormatArguments(arguments) + "Allow " + name + "?"
	return t.promptDecision(ctx, question, " [y]es, [N]o, [a]ll its calls this time: ", true)
}

func (t *Terminal) promptDecision(ctx context.Context, question, choices string, offerAll bool) (Answer, error) {
	release, err := t.acquirePromptLock(ctx)
	if err != nil {
		return No, err
	}
	defer release()
	for {
		inputText, err := t.readLine(ctx, question+choices)
		isYes, isValid := parseYesNo(inputText)
		inputText = normalizeInput(inputText)
		switch {
		case errors.Is(err, io.EOF):
			return No, nil
		case err != nil:
			return No, err
		case isYes:
			return Yes, nil
		case offerAll && (inputText == "a" || inputText == "all"):
			return YesToAll, nil
		case isValid || inputText == "":
			return No, nil
		}
		question = "Please answer"
	}
}

// acquirePromptLock waits until no other prompt is open.
func (t *Terminal) acquirePromptLock(ctx context.Context) (release func(), err error) {
	select {
	case t.promptLock <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case <-t.pending: // discard the answer to a cancelled prompt
		t.pending = nil
	default:
	}
	return func() { <-t.promptLock }, nil
}

// readLine prints prompt and returns the next input line. A terminal read cannot be cancelled on every platform, so if
// ctx is cancelled, the read stays pending for the next prompt.
func (t *Terminal) readLine(ctx context.Context, prompt string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if _, err := io.WriteString(t.out, prompt); err != nil {
		return "", err
	}
	if t.pending == nil {
		readResults := make(chan readResult, 1)
		t.pending = readResults
		go func() {
			text, err := t.in.ReadString('\n')
			readResults <- readResult{text, err}
		}()
	}
	lineResult := readResult{}
	select {
	case lineResult = <-t.pending:
		t.pending = nil
	case <-ctx.Done():
		lineResult.err = ctx.Err()
	}
	if lineResult.err != nil {
		fmt.Fprintln(t.out)
		return "", lineResult.err
	}
	return strings.TrimRight(lineResult.text, "\r\n"), nil
}
