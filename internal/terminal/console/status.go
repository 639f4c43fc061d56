package console

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const (
	dim    = "2"
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"

	frameInterval = 100 * time.Millisecond
)

// A statusLine is the terminal's last line, which is redrawn for each frame. A nil pointer draws nothing.
type statusLine struct {
	file  *os.File
	color bool
	width int // the width of the current frame, in columns
	done  chan struct{}
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// isColorEnabled reports whether the terminal supports escape sequences and NO_COLOR is unset. The legacy Windows
// console prints them as text by default.
func isColorEnabled() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" &&
		(runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}

// newStatusLine returns nil unless out is a terminal. It calls tick for each frame, until it is stopped.
func newStatusLine(out io.Writer, tick func()) *statusLine {
	if !IsTerminal(out) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	s := &statusLine{file: out.(*os.File), color: isColorEnabled(), done: make(chan struct{})}
	go func() {
		for frames := time.Tick(frameInterval); ; {
			select {
			case <-frames:
				tick()
			case <-s.done:
				return
			}
		}
	}()
	return s
}

func (s *statusLine) draw(since time.Time, label string) {
	columns, _ := getTerminalSize(s.file)
	if columns == 0 {
		columns = 80
	}
	spinner, elapsed := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Since(since)
	line := fmt.Sprintf("%c %.0f s %s", spinner[int(elapsed/frameInterval)%len(spinner)], elapsed.Seconds(), label)
	line = ansi.Truncate(line, columns-2, "…")
	width := ansi.StringWidth(line)
	fmt.Fprint(s.file, "\r", s.applyStyle(dim, line), strings.Repeat(" ", max(0, min(s.width, columns-1)-width)))
	s.width = width
}

func (s *statusLine) clear() {
	if s != nil && s.width > 0 {
		fmt.Fprint(s.file, "\r", strings.Repeat(" ", s.width), "\r")
		s.width = 0
	}
}

func (s *statusLine) applyStyle(style, line string) string {
	if s == nil || !s.color || style == "" {
		return line
	}
	return "\x1b[" + style + "m" + line + "\x1b[0m"
}

func (s *statusLine) stop() {
	if s != nil {
		close(s.done)
	}
}
