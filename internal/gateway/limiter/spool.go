package limiter

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// MaxUncountedBytes is the size up to which a message is not counted. A connection's own buffers are as large.
	MaxUncountedBytes = 16 << 10

	responseMemoryBytes     = 80 << 20
	responseMemoryShare     = 32 << 20
	guaranteedResponseBytes = 1 << 20
	responseFileBytes       = 8 << 30
	responseFileShare       = 2 << 30
	// backpressureThreshold is the size of a principal's temporary files at which its new calls wait.
	backpressureThreshold = 512 << 20
	// collectionInterval is the number of bytes moved to files after which their memory is garbage collected.
	collectionInterval = 16 << 20
)

// A Spool contains the responses that clients have not read yet. A response's size is known only after its call has
// run, so a response that exceeds the memory budget is moved to a temporary file rather than discarded.
type Spool struct {
	Memory, Files *Budget
	movedBytes    atomic.Int64
}

// NewSpool returns a spool with the default budgets.
func NewSpool() *Spool {
	return &Spool{
		Memory: NewBudget(responseMemoryBytes, responseMemoryShare, guaranteedResponseBytes),
		Files:  NewBudget(responseFileBytes, responseFileShare, 0),
	}
}

// WaitForReader delays a call, for at most timeout, while principal has too many unread responses.
func (s *Spool) WaitForReader(ctx context.Context, principal string, timeout time.Duration) error {
	if !s.Files.WaitBelow(ctx, principal, backpressureThreshold, timeout) {
		return NewOverloadedError("this token has too many unread responses")
	}
	return nil
}

// A Payload is a response body in a Spool. It must be closed.
type Payload struct {
	io.Reader
	Size int

	file      *os.File
	budget    *Budget // nil if the payload is not counted
	principal string
}

// Add counts data against the budget of principal until the result is closed. The caller must drop its references
// to data, since the payload may be a copy in a file.
func (s *Spool) Add(principal string, data []byte) (*Payload, error) {
	payload := &Payload{Size: len(data), principal: principal}
	if len(data) > MaxUncountedBytes {
		if !s.Memory.TryReserve(principal, len(data)) {
			return payload, s.moveToFile(payload, data)
		}
		payload.budget = s.Memory
	}
	payload.Reader = bytes.NewReader(data)
	return payload, nil
}

func (s *Spool) moveToFile(payload *Payload, data []byte) (err error) {
	if !s.Files.TryReserve(payload.principal, len(data)) {
		return errors.New("the limit on temporary files is reached")
	}
	payload.budget = s.Files
	payload.file, err = os.CreateTemp("", "patchbay-response-")
	if err == nil {
		_ = os.Remove(payload.file.Name()) // so that a crash leaves no file; Windows allows this only after Close
		_, err = payload.file.Write(data)
	}
	if err != nil {
		payload.Close()
		return err
	}
	size := int64(payload.Size)
	payload.Reader = io.NewSectionReader(payload.file, 0, size)
	// Otherwise the heap would grow to twice its live size before the memory is reused.
	if movedBytes := s.movedBytes.Add(size); movedBytes/collectionInterval != (movedBytes-size)/collectionInterval {
		go runtime.GC()
	}
	return nil
}

// Close releases the payload's memory or file.
func (p *Payload) Close() {
	if p.file != nil {
		_ = p.file.Close()
		_ = os.Remove(p.file.Name())
	}
	if p.budget != nil {
		p.budget.Release(p.principal, p.Size)
	}
	p.Reader, p.file, p.budget = nil, nil, nil
}
