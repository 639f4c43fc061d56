package logfile

import (
	"context"
	"slices"
	"sync"
)

// A Report contains the statistics and warnings of a scan.
type Report struct {
	Lines          int
	Warnings       []string
	HasInvalidText bool // some text was invalid in its encoding
	UnreadFiles    int  // the number of files that could not be read at all

	base               int // the line count of the current file so far
	fileHasInvalidText bool
}

// add records the next chunk, and returns the number of lines of its file that precede it.
func (r *Report) add(c *Chunk) (base int) {
	if c.Index == 0 {
		r.base, r.fileHasInvalidText = 0, false
		if c.Lines == 0 && len(c.warnings) > 0 {
			r.UnreadFiles++
		}
	}
	if c.invalidLine > 0 && !r.fileHasInvalidText {
		r.HasInvalidText, r.fileHasInvalidText = true, true
		c.warnings = append(c.warnings, c.File.options.Encoding.formatInvalidTextWarning(r.base+c.invalidLine))
	}
	for _, message := range c.warnings {
		if warning := c.File.Name + ": " + message; c.Index == 0 || !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	r.Lines += c.Lines
	r.base += c.Lines
	return r.base - c.Lines
}

// Each calls visit with each chunk of f in order, and the number of preceding lines, until visit returns false.
func Each(ctx context.Context, f *File, visit func(c *Chunk, base int) bool) (report Report, err error) {
	s, buffer := newSource(f), make([]byte, chunkSize+largeWindowSize)
	defer s.close()
	for ctx.Err() == nil {
		if c := s.next(&buffer); c == nil || !visit(c, report.add(c)) {
			break
		}
	}
	return report, ctx.Err()
}

// A Result is a worker's output for one chunk.
type Result interface {
	// Size returns the approximate memory use in bytes.
	Size() int
}

// maxPendingBytes limits the total size of the results that wait for an earlier chunk.
const maxPendingBytes = 4 << 20

// Scan processes the chunks of files concurrently, and calls merge with the results serially in file order,
// so the outcome is deterministic.
func Scan[R Result](
	ctx context.Context, files []*File, workers int,
	newWorker func(context.Context) func(*Chunk) R, merge func(ctx context.Context, c *Chunk, base int, result R),
) (Report, error) {
	queue := &queue{files: files}
	merger := &merger[R]{files: files, merge: merge, pending: map[chunkPosition]pendingResult[R]{}}
	merger.progress.L = &merger.mu
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			scanWorker, buffer := newWorker(ctx), make([]byte, chunkSize+largeWindowSize)
			for s := queue.take(); s != nil; s = queue.take() {
				for ctx.Err() == nil {
					c := s.next(&buffer)
					if c == nil {
						break
					}
					merger.deliver(ctx, c, scanWorker(c))
				}
				if ctx.Err() != nil {
					return
				}
			}
		})
	}
	defer context.AfterFunc(ctx, merger.wake)()
	group.Wait()
	for _, s := range queue.open {
		s.close()
	}
	return merger.report, ctx.Err()
}

// A queue assigns files to workers.
type queue struct {
	mu    sync.Mutex
	files []*File
	open  []*source
}

// take returns an open source that supports concurrent reads, or else the next file. It returns nil at the end.
func (q *queue) take() *source {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.open = slices.DeleteFunc(q.open, func(s *source) bool { return s.exhausted.Load() })
	for _, s := range q.open {
		if len(q.files) == 0 || s.shareable.Load() {
			return s
		}
	}
	if len(q.files) == 0 {
		return nil
	}
	s := newSource(q.files[0])
	q.files, q.open = q.files[1:], append(q.open, s)
	return s
}

type chunkPosition struct {
	file  *File
	chunk int
}

type pendingResult[R Result] struct {
	chunk  *Chunk
	result R
}

// A merger reorders results. The worker that delivers the next result merges all consecutive pending results.
type merger[R Result] struct {
	merge  func(context.Context, *Chunk, int, R)
	report Report

	mu       sync.Mutex
	progress sync.Cond
	files    []*File // the files that are not completely merged
	chunk    int     // the index of the next chunk of files[0]
	pending  map[chunkPosition]pendingResult[R]
	size     int
}

func (m *merger[R]) wake() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress.Broadcast()
}

func (m *merger[R]) deliver(ctx context.Context, c *Chunk, result R) {
	c.raw = nil
	position := chunkPosition{c.File, c.Index}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pending[position] = pendingResult[R]{c, result}
	m.size += result.Size()
	for m.mergeNext(ctx) {
		m.progress.Broadcast()
	}
	for m.size > maxPendingBytes && m.pending[position].chunk != nil && ctx.Err() == nil {
		m.progress.Wait()
	}
}

// mergeNext merges the next result, if it is pending, with the mutex unlocked. No other worker can merge
// concurrently, because that result has been removed from pending and the position has not advanced.
func (m *merger[R]) mergeNext(ctx context.Context) bool {
	if len(m.files) == 0 {
		return false
	}
	at := chunkPosition{m.files[0], m.chunk}
	next, ok := m.pending[at]
	if !ok {
		return false
	}
	delete(m.pending, at)
	m.size -= next.result.Size()
	m.mu.Unlock()
	m.merge(ctx, next.chunk, m.report.add(next.chunk), next.result)
	m.mu.Lock()
	m.chunk++
	if next.chunk.last {
		m.files, m.chunk = m.files[1:], 0
	}
	return true
}
