// Package wirelog prints protocol messages for --trace, with credentials redacted.
package wirelog

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// A Printer writes each message as one line, prefixed with the time since the Printer was created.
type Printer struct {
	out       io.Writer
	redactor  *redact.Redactor
	startTime time.Time
	mu        sync.Mutex
}

// NewPrinter returns a Printer that writes to out.
func NewPrinter(out io.Writer, redactor *redact.Redactor) *Printer {
	return &Printer{out: out, redactor: redactor, startTime: time.Now()}
}

// PrintMessage prints data, a message that was sent to peer or, if sent is false, received from it.
func (p *Printer) PrintMessage(timestamp time.Time, peer string, sent bool, data []byte) {
	arrow := "←"
	if sent {
		arrow = "→"
	}
	p.PrintLine(timestamp, arrow+" "+peer+" "+string(p.redactor.JSON(data)))
}

// PrintLine prints line with credentials redacted and control characters escaped.
func (p *Printer) PrintLine(timestamp time.Time, line string) {
	line = text.EscapeControlChars(p.redactor.String(line))
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.out, "%8.1fms %s\n", timestamp.Sub(p.startTime).Seconds()*1000, line)
}
