// Package cli parses the command line and prints results. Each command has its own file.
// Package app does the wiring.
package cli

import (
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/wirelog"
)

// A CLI is the state that all commands share: the standard streams, the global flags and the runtime.
type CLI struct {
	In       io.Reader
	Out, Err io.Writer

	options           app.Options
	jsonOutput, trace bool

	stdinUse     atomic.Pointer[string] // set by claimStdin
	redactor     redact.Redactor
	logLine      func(line string) // if set, it replaces the output of logf
	tracePrinter *wirelog.Printer
	runtime      *app.Runtime // nil until getRuntime or loadRuntime succeeds
}

func newCLI(stdin io.Reader, stdout, stderr io.Writer) *CLI {
	c := &CLI{In: stdin, Out: stdout, Err: stderr}
	c.tracePrinter = wirelog.NewPrinter(stderr, &c.redactor)
	c.options.OpenStdin = c.openStdinForServer
	c.options.Redactor = &c.redactor
	c.options.Log = func(message string) { c.logf("%s", message) }
	return c
}

// sanitize redacts credentials in s and escapes its control characters.
func (c *CLI) sanitize(s string) string { return text.EscapeControlChars(c.redactor.String(s)) }

// logf prints a sanitized line on stderr.
func (c *CLI) logf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if c.logLine != nil {
		c.logLine(line)
		return
	}
	fmt.Fprintln(c.Err, c.sanitize(line))
}

// printText writes s to stdout and adds a final newline if s lacks one.
// It escapes control characters only if stdout is a terminal.
func (c *CLI) printText(s string) error {
	if s == "" {
		return nil
	}
	if console.IsTerminal(c.Out) {
		s = text.EscapeControlChars(s)
	}
	_, err := io.WriteString(c.Out, s)
	if err == nil && !strings.HasSuffix(s, "\n") {
		_, err = io.WriteString(c.Out, "\n")
	}
	return err
}

// printSanitized prints a message that may quote a config file or a server on stdout.
func (c *CLI) printSanitized(s string) error { return c.printText(c.sanitize(s)) }
