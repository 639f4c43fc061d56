package inspector

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/timing"
)

// An operation is a request that can report progress, ask for input and be cancelled. It stores its output lines,
// so that a page can receive them again after a reload. It is safe for concurrent use.
type operation struct {
	in     *Inspector
	cancel context.CancelFunc
	done   <-chan struct{} // closed when the operation has finished

	mu            sync.Mutex
	info          operationInfo
	lines         [][]byte // nil for a retracted line
	finished      bool
	changed       chan struct{} // closed and replaced when lines or finished changes
	progressIndex int           // the index of the last progress line, or 0
}

// operationInfo tells a page where to display a running operation. The page chooses its values.
type operationInfo struct {
	ID   string   `json:"id"`
	Key  []string `json:"key"`
	Href string   `json:"href"`
}

// A line is one message of an operation's output.
type line struct {
	Type       string          `json:"type"`
	Value      any             `json:"value"`
	Data       json.RawMessage `json:"data,omitempty"`
	DurationMS float64         `json:"ms"`
	Bytes      int             `json:"bytes"`
}

// operationFunc does the work of op, and returns its result.
type operationFunc func(ctx context.Context, op *operation) (json.RawMessage, error)

// runOperation starts run and streams its output to w. If r has "key" parameters, the operation continues after
// the client disconnects. Otherwise a disconnect cancels it.
func (in *Inspector) runOperation(w http.ResponseWriter, r *http.Request, run operationFunc) error {
	query := r.URL.Query()
	info := operationInfo{cmp.Or(query.Get("operation"), rand.Text()), query["key"], query.Get("href")}
	parent := r.Context()
	if info.Key != nil {
		parent = in.ctx
	}
	ctx, cancel := context.WithCancel(parent)
	done := make(chan struct{})
	op := &operation{in: in, cancel: cancel, done: done, info: info, changed: make(chan struct{})}
	op.emit(line{Type: "started"})
	if err := in.operations.add(op); err != nil {
		cancel()
		return err
	}
	go func() {
		defer close(done)
		defer in.operations.remove(info.ID)
		defer cancel()
		start := time.Now()
		result, err := run(ctx, op)
		op.emit(buildFinalLine(ctx, result, err, start))
		op.update(func() { op.finished = true })
	}()
	op.streamLines(w, r)
	return nil
}

func buildFinalLine(ctx context.Context, result json.RawMessage, err error, start time.Time) line {
	if err == nil {
		return line{Type: "result", Value: result, DurationMS: timing.MillisecondsSince(start), Bytes: len(result)}
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return line{Type: "cancelled"}
	}
	failure := line{Type: "error", Value: err.Error()}
	if rpcErr, ok := errors.AsType[*hub.RPCError](err); ok {
		failure.Data = rpcErr.Data
	}
	return failure
}

// update calls mutate under the lock and wakes the readers. It does nothing once op has finished.
func (op *operation) update(mutate func()) {
	op.mu.Lock()
	defer op.mu.Unlock()
	if !op.finished {
		mutate()
		close(op.changed)
		op.changed = make(chan struct{})
	}
}

// emit appends value to the output with credentials redacted, and returns its index.
func (op *operation) emit(value line) (index int) {
	encoded, err := op.in.encodeRedacted(value)
	if err != nil {
		encoded, _ = op.in.encodeRedacted(line{Type: "error", Value: err.Error()})
	}
	return op.emitEncoded(encoded)
}

func (op *operation) emitEncoded(encoded []byte) (index int) {
	op.update(func() {
		index = len(op.lines)
		op.lines = append(op.lines, encoded)
	})
	return index
}

// emitProgress appends progress and retracts the previous progress line.
func (op *operation) emitProgress(progress hub.Progress) {
	index := op.emit(line{Type: "progress", Value: progress})
	op.update(func() {
		if op.progressIndex > 0 {
			op.lines[op.progressIndex] = nil
		}
		op.progressIndex = index
	})
}

// retract removes the line at index from the output of readers that have not received it yet.
func (op *operation) retract(index int) { op.update(func() { op.lines[index] = nil }) }

// setKey replaces the key of an operation that has one.
func (op *operation) setKey(key ...string) {
	op.update(func() {
		if op.info.Key != nil {
			op.info.Key = key
		}
	})
	op.in.operations.markChanged()
}

// streamLines writes all lines of op to w until op finishes or the client disconnects.
func (op *operation) streamLines(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	for sentCount := 0; ; {
		op.mu.Lock()
		unsent, finished, changed := slices.Clone(op.lines[sentCount:]), op.finished, op.changed
		op.mu.Unlock()
		sentCount += len(unsent)
		for _, encoded := range unsent {
			if encoded != nil {
				writeLine(w, encoded)
			}
		}
		if finished {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
