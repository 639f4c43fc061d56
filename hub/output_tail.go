package hub

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxTailLines  = 200
	maxLineLength = 4000
	// maxLineBytes exceeds maxLineLength by one rune, so that text.Truncate detects a longer line.
	maxLineBytes = maxLineLength + 4
)

// An outputTail is an io.Writer that retains the last maxTailLines lines, and calls onLine for each line.
type outputTail struct {
	onLine func(line string)

	mu          sync.Mutex
	lines       []string
	partialLine []byte
}

func (t *outputTail) Write(p []byte) (int, error) {
	for chunk := range bytes.Lines(p) {
		t.mu.Lock()
		capacity := max(0, maxLineBytes-len(t.partialLine))
		t.partialLine = append(t.partialLine, chunk[:min(len(chunk), capacity)]...)
		line := t.partialLine
		isComplete := chunk[len(chunk)-1] == '\n'
		if isComplete {
			t.partialLine = nil
		}
		t.mu.Unlock()
		if isComplete {
			t.addLine(line)
		}
	}
	return len(p), nil
}

func (t *outputTail) addLine(raw []byte) {
	line := text.Truncate(strings.TrimRight(string(raw[:min(len(raw), maxLineBytes)]), " \r\n"), maxLineLength)
	if line == "" {
		return
	}
	t.mu.Lock()
	t.lines = append(t.lines, line)
	if len(t.lines) > maxTailLines {
		t.lines = t.lines[1:]
	}
	t.mu.Unlock()
	t.onLine(line)
}

// getLastLines returns at most count lines, including an unterminated last line.
func (t *outputTail) getLastLines(count int) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := slices.Clone(t.lines)
	if len(t.partialLine) > 0 {
		lines = append(lines, string(t.partialLine))
	}
	return lines[max(0, len(lines)-count):]
}

func (t *outputTail) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines, t.partialLine = nil, nil
}
