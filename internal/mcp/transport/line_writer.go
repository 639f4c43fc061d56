package transport

import (
	"context"
	"io"
	"runtime"
	"sync"
)

// maxBacklog is the number of queued bytes above which Write blocks.
const maxBacklog = 4 << 20

// A LineWriter writes frames as lines. It batches concurrent frames into one write,
// since the system call dominates the cost of relaying a small call.
type LineWriter struct {
	out  io.Writer
	wake chan struct{}
	done chan struct{}

	mu      sync.Mutex
	queued  []byte
	drained chan struct{} // created by blocked writers, and closed when the queue is emptied
	err     error
}

// NewLineWriter returns a writer to out. The caller must close it.
func NewLineWriter(out io.Writer) *LineWriter {
	w := &LineWriter{out: out, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go w.flush()
	return w
}

// Write queues f, and blocks while the queue is full. If it returns an error, f was not queued.
func (w *LineWriter) Write(ctx context.Context, f *Frame) error {
	return w.WriteFunc(ctx, f.Append)
}

// WriteFunc is like Write, for the line that appendLine appends.
func (w *LineWriter) WriteFunc(ctx context.Context, appendLine func([]byte) []byte) error {
	w.mu.Lock()
	for w.err == nil && len(w.queued) > maxBacklog {
		if w.drained == nil {
			w.drained = make(chan struct{})
		}
		drained := w.drained
		w.mu.Unlock()
		select {
		case <-drained:
		case <-w.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		w.mu.Lock()
	}
	err := w.err
	if err == nil {
		w.queued = append(appendLine(w.queued), '\n')
	}
	w.mu.Unlock()
	signal(w.wake)
	return err
}

// IsFull reports whether Write would block.
func (w *LineWriter) IsFull() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.queued) > maxBacklog
}

// Close rejects further frames. The returned channel is closed when the queue is written or a write has failed.
func (w *LineWriter) Close() <-chan struct{} {
	w.fail(io.ErrClosedPipe)
	signal(w.wake)
	return w.done
}

func (w *LineWriter) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
}

func (w *LineWriter) flush() {
	defer close(w.done)
	var batch []byte
	for range w.wake {
		runtime.Gosched() // lets runnable goroutines add their frames to this batch
		w.mu.Lock()
		batch, w.queued = w.queued, batch[:0]
		if w.drained != nil {
			close(w.drained)
			w.drained = nil
		}
		closed := w.err != nil
		w.mu.Unlock()
		if len(batch) > 0 {
			if _, err := w.out.Write(batch); err != nil {
				w.fail(err)
				return
			}
		}
		if closed {
			return
		}
		if cap(batch) > maxBacklog {
			batch = nil
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
