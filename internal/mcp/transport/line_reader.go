package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"
)

// A LineReader reads lines of up to MaxMessage bytes.
type LineReader struct {
	in         *bufio.Reader
	chunkPool  sync.Pool // of *[]byte, for the chunks of long lines
	isSkipping bool      // the reader is inside a line that exceeded the limit
}

// NewLineReader returns a reader of r with a buffer of size bytes.
func NewLineReader(r io.Reader, size int) *LineReader {
	return &LineReader{
		in:        bufio.NewReaderSize(r, size),
		chunkPool: sync.Pool{New: func() any { return new([]byte) }},
	}
}

// Next returns a copy of the next line, without its terminator. It returns ErrTooLarge
// as soon as a line exceeds the limit. The following call then returns the next line.
func (r *LineReader) Next() ([]byte, error) {
	// Unlike one growing slice, separate chunks keep the memory for an endless line at the limit.
	var chunks [][]byte
	defer func() {
		for _, chunk := range chunks {
			r.chunkPool.Put(&chunk)
		}
	}()
	size := 0
	for {
		chunk, err := r.in.ReadSlice('\n')
		isPartial := errors.Is(err, bufio.ErrBufferFull)
		if r.isSkipping {
			if err != nil && !isPartial {
				return nil, err
			}
			r.isSkipping = isPartial
			continue
		}
		size += len(chunk)
		if size > MaxMessage+len("\r\n") {
			r.isSkipping = isPartial
			return nil, ErrTooLarge
		}
		if isPartial {
			chunks = append(chunks, append((*r.chunkPool.Get().(*[]byte))[:0], chunk...))
			continue
		}
		if err != nil && size == 0 {
			return nil, err
		}
		if chunks == nil {
			return trimLineEnd(bytes.Clone(chunk)), nil
		}
		return trimLineEnd(bytes.Join(append(chunks, chunk), nil)), nil
	}
}

func trimLineEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}
