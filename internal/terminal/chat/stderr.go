package chat

import (
	"io"
	"strings"
	"sync"
)

// An StderrRedirector replaces stderr during a chat, so that warnings and traces do not overwrite the editor.
type StderrRedirector struct {
	mu        sync.Mutex
	out       io.Writer
	printLine func(line string) // nil unless a chat is running
	partial   string
}

// NewStderrRedirector returns a writer that passes its output to out unless a chat is running.
func NewStderrRedirector(out io.Writer) *StderrRedirector { return &StderrRedirector{out: out} }

func (a *StderrRedirector) Write(p []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.printLine == nil {
		return a.out.Write(p)
	}
	lines := strings.Split(a.partial+string(p), "\n")
	for _, line := range lines[:len(lines)-1] {
		a.printLine(line)
	}
	a.partial = lines[len(lines)-1]
	return len(p), nil
}

func (a *StderrRedirector) redirect(printLine func(line string)) (restore func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.printLine = printLine
	return func() { a.redirect(nil) }
}
