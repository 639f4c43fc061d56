package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"
)

const (
	// StdinName is the name of standard input in results.
	StdinName = "stdin"

	maxSpoolBytes = 8 << 30
	// A stream that delivers less than minFlowBytes in flowInterval is following a live log, and may never end.
	flowInterval = 3 * time.Second
	minFlowBytes = 64 << 10
	// firstByteTimeout is the time that the producer has to write anything.
	firstByteTimeout = 30 * time.Second
)

// A spool copies a stream to a temporary file, so that it can be read repeatedly and concurrently.
type spool struct {
	file        *os.File
	size        atomic.Int64
	isFollowing atomic.Bool // an earlier wait ended before the stream did
	done        chan struct{}
	err         error // valid after done is closed
}

// AddStdin allows the content of stream under StdinName. The copy is removed when ctx ends or the process exits.
func (c *Catalog) AddStdin(ctx context.Context, stream io.Reader) error {
	file, err := os.CreateTemp("", "patchbay-stdin-*")
	if err != nil {
		return fmt.Errorf("cannot buffer stdin: %w", err)
	}
	isRemoved := os.Remove(file.Name()) == nil // Windows cannot remove an open file
	context.AfterFunc(ctx, func() {
		_ = file.Close()
		if !isRemoved {
			_ = os.Remove(file.Name())
		}
	})
	c.stdin = &spool{file: file, done: make(chan struct{})}
	go c.stdin.copyFrom(stream)
	return nil
}

func (s *spool) copyFrom(stream io.Reader) {
	defer close(s.done)
	_, s.err = io.Copy(s, stream)
}

func (s *spool) Write(data []byte) (int, error) {
	if s.size.Load() >= maxSpoolBytes {
		return 0, fmt.Errorf("it exceeds %d GiB", maxSpoolBytes>>30)
	}
	n, err := s.file.WriteAt(data, s.size.Load())
	s.size.Add(int64(n))
	return n, err
}

// wait blocks until the stream ends or slows to a trickle. It returns the reason if the copy is incomplete.
func (s *spool) wait(ctx context.Context) error {
	ticker := time.NewTicker(flowInterval)
	defer ticker.Stop()
	start, previousSize := time.Now(), int64(0)
	for !s.isFollowing.Load() {
		select {
		case <-s.done:
			return s.err
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		size := s.size.Load()
		hasSlowed := previousSize > 0 && size-previousSize < minFlowBytes
		s.isFollowing.Store(hasSlowed || size == 0 && time.Since(start) >= firstByteTimeout)
		previousSize = size
	}
	select {
	case <-s.done:
		return s.err
	default:
		return errors.New("it is still open, so the result covers only what has arrived")
	}
}
