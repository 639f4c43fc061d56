//go:build unix

package chat_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/creack/pty"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const (
	enter = "\r"
	esc   = "\x1b"
	up    = "\x1b[A"
	ctrlC = "\x03"
	ctrlD = "\x04"
	rows  = 16
)

// A terminal runs patchbay on a pseudo-terminal.
type terminal interface {
	sendKeys(keys string)
	// captureScreen returns the scrollback and the visible rows.
	captureScreen() string
	// waitForExit waits for patchbay to exit, and returns its exit status.
	waitForExit() int
}

type openTerminalFunc func(t *testing.T, user *testutil.User, columns int, args ...string) terminal

// waitForText waits until the screen contains each of the texts, ignoring whitespace.
func waitForText(t *testing.T, term terminal, texts ...string) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for _, expected := range texts {
		for !strings.Contains(removeWhitespace(term.captureScreen()), removeWhitespace(expected)) {
			if time.Now().After(deadline) {
				t.Fatalf("no %q on the screen:\n%s", expected, term.captureScreen())
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func removeWhitespace(s string) string { return strings.Join(strings.Fields(s), "") }

// emulatedTerminal is a terminal backed by an in-process emulator.
type emulatedTerminal struct {
	cmd      *exec.Cmd
	file     *os.File
	drained  chan struct{}
	mu       sync.Mutex
	emulator *cvt.Emulator
	raw      bytes.Buffer
}

func openEmulatedTerminal(t *testing.T, user *testutil.User, columns int, args ...string) terminal {
	e := &emulatedTerminal{cmd: user.Command(args...), emulator: cvt.NewEmulator(columns, rows),
		drained: make(chan struct{})}
	e.cmd.Env = append([]string{"TERM=xterm-256color"}, e.cmd.Env...)
	var err error
	size := &pty.Winsize{Rows: rows, Cols: uint16(columns)} //nolint:gosec // columns is small
	e.file, err = pty.StartWithAttrs(e.cmd, size, &syscall.SysProcAttr{Setsid: true, Setctty: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		e.waitForExit()
		_ = e.file.Close()
	})
	go func() { _, _ = io.Copy(e.file, e.emulator) }()
	go func() {
		_, _ = io.Copy(e, e.file)
		close(e.drained)
	}()
	waitForText(t, e, "\n> ")
	return e
}

func (e *emulatedTerminal) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.raw.Write(p)
	return e.emulator.Write(p)
}

func (e *emulatedTerminal) sendKeys(keys string) { _, _ = e.file.WriteString(keys) }

func (e *emulatedTerminal) captureScreen() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var all strings.Builder
	for _, line := range e.emulator.Scrollback().Lines() {
		all.WriteString(line.String() + "\n")
	}
	return all.String() + e.emulator.String()
}

func (e *emulatedTerminal) waitForExit() int {
	_ = e.cmd.Wait()
	<-e.drained
	return e.cmd.ProcessState.ExitCode()
}
