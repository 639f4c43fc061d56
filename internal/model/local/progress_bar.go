package local

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// A progressBar reports a download: redrawn on a terminal, and otherwise as one line for each tenth.
type progressBar struct {
	output          io.Writer
	isTerminal      bool
	received, total int64 // total is 0 when unknown
	onData          func()

	lastDrawn time.Time
	lastTenth int64
}

func newProgressBar(output io.Writer, name string, received, remaining int64, onData func()) *progressBar {
	file, isFile := output.(*os.File)
	b := &progressBar{output: output, received: received, onData: onData}
	b.isTerminal = isFile && term.IsTerminal(int(file.Fd()))
	if remaining >= 0 {
		b.total = received + remaining
	}
	fmt.Fprintf(output, "downloading %s\n", name)
	return b
}

func (b *progressBar) Write(p []byte) (int, error) {
	b.onData()
	b.received += int64(len(p))
	progressStep := b.received / 250e6
	if b.total > 0 {
		progressStep = 10 * b.received / b.total
	}
	switch {
	case b.isTerminal && time.Since(b.lastDrawn) > 100*time.Millisecond:
		b.lastDrawn = time.Now()
		fmt.Fprintf(b.output, "\r%s", b)
	case !b.isTerminal && progressStep > b.lastTenth:
		b.lastTenth = progressStep
		fmt.Fprintln(b.output, b)
	}
	return len(p), nil
}

func (b *progressBar) finish() {
	if b.isTerminal {
		fmt.Fprintf(b.output, "\r%s\n", b)
	}
}

func (b *progressBar) String() string {
	if b.total == 0 {
		return fmt.Sprintf("%d MB", b.received/1e6)
	}
	const width = 16
	filled := strings.Repeat("#", int(width*b.received/b.total))
	return fmt.Sprintf("[%-*s] %3d%% of %d MB", width, filled, 100*b.received/b.total, b.total/1e6)
}
