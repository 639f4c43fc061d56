package transport

import (
	"context"
	"fmt"
	"io"
	"time"
)

// flushTimeout is how long Close waits for the queued frames, such as a cancellation, to be written.
const flushTimeout = 200 * time.Millisecond

// stream is the stdio transport: one message per line, in both directions.
type stream struct {
	out *LineWriter
}

// NewStream returns a connection over in and out, which the caller must close.
// mapError converts the read error that ends the connection to the error that requests receive.
func NewStream(in io.Reader, out io.Writer, hooks Hooks, mapError func(error) error) *Conn {
	c := newConn(hooks)
	c.transport = &stream{NewLineWriter(out)}
	go func() {
		lines := NewLineReader(in, 64<<10)
		for {
			line, err := lines.Next()
			if err != nil {
				c.fail(mapError(err))
				return
			}
			if len(line) > 0 {
				c.receive(line, nil)
			}
		}
	}()
	return c
}

func (s *stream) send(ctx context.Context, f *Frame, _ *Exchange) error {
	if err := s.out.Write(ctx, f); err != nil {
		return fmt.Errorf("is not reading its input: %w", err)
	}
	return nil
}

func (s *stream) close() {
	select {
	case <-s.out.Close():
	case <-time.After(flushTimeout):
	}
}

// IsCongested reports whether the write queue is full, so that Send would block.
func (c *Conn) IsCongested() bool {
	s, ok := c.transport.(*stream)
	return ok && s.out.IsFull()
}
