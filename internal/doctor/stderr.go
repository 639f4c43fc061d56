package doctor

import (
	"slices"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
)

const (
	maxCapturedLines = 100
	// stderrDelay allows for stderr being a separate pipe, whose lines can arrive after the response.
	stderrDelay = 150 * time.Millisecond
)

// A StderrCapture retains the last lines that a server writes to stderr while a request runs.
type StderrCapture struct {
	// Stop ends the capture.
	Stop func()

	mu    sync.Mutex
	lines []string
}

// CaptureStderr starts to capture the stderr of server, or of all servers if server is empty.
func CaptureStderr(h *hub.Hub, server string) *StderrCapture {
	capture := &StderrCapture{}
	capture.Stop = h.Watch(func(event hub.Event) {
		if event.Kind != hub.EventStderr || server != "" && event.Server != server {
			return
		}
		capture.mu.Lock()
		defer capture.mu.Unlock()
		capture.lines = append(capture.lines[max(0, len(capture.lines)+1-maxCapturedLines):], event.Text)
	})
	return capture
}

// WaitForLines waits stderrDelay for lines in transit, and returns the captured lines.
func (c *StderrCapture) WaitForLines() []string {
	time.Sleep(stderrDelay)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.lines)
}
