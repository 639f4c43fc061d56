package script

import (
	"fmt"
	"strings"
	"sync"
)

const maxLogBytes = 16 << 20

// An output collects a script's log and value. An engine that did not stop in time may write to it after close.
type output struct {
	forwardLog func(line string, isError bool)

	mu           sync.Mutex
	result       Result
	logText      strings.Builder
	lineCount    int
	droppedCount int
	isClosed     bool
}

func (o *output) log(line string, isError bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lineCount++
	switch {
	case o.isClosed:
	case o.forwardLog != nil:
		o.forwardLog(line, isError)
	case o.droppedCount > 0 || o.logText.Len()+len(line) >= maxLogBytes:
		o.droppedCount++
	default:
		o.logText.WriteString(line + "\n")
	}
}

func (o *output) hasLogged() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lineCount > 0
}

func (o *output) setValue(value string, isJSON bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.result.Value, o.result.IsJSON = value, isJSON
}

func (o *output) close() *Result {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.isClosed = true
	if o.droppedCount > 0 {
		fmt.Fprintf(&o.logText, "[%d more lines exceeded the log limit of %d MB]\n", o.droppedCount, maxLogBytes>>20)
	}
	return &Result{Value: o.result.Value, IsJSON: o.result.IsJSON, Log: strings.TrimSuffix(o.logText.String(), "\n")}
}
