package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
)

const (
	chunkSize       = 384 << 10 // fits in the L2 cache for all passes over a chunk
	smallWindowSize = 2 << 10   // the first window that is searched for an entry boundary
	largeWindowSize = 256 << 10 // the second window; a longer entry is split
	// MaxLineBytes is the maximum number of bytes that are read of one line.
	MaxLineBytes = 32 << 20
)

// A source produces the chunks of one file, up to the size that the file had when it was opened.
type source struct {
	file      *File
	shareable atomic.Bool // workers can read chunks concurrently
	exhausted atomic.Bool

	mu       sync.Mutex
	readers  sync.WaitGroup
	handle   *os.File
	modified time.Time
	offset   int64
	size     int64
	chunks   int
	stream   *bufio.Reader // nil while the file can be read by offset
	decoded  bool
	format   *format.Format
	timing   lazyTiming
}

func newSource(f *File) *source { return &source{file: f, format: new(format.Format)} }

func (s *source) open(buffer []byte) (err error) {
	s.handle = s.file.spool
	if s.handle == nil {
		// O_NONBLOCK prevents blocking if the file has been replaced by a FIFO.
		s.handle, err = s.file.dir.OpenFile(s.file.relativePath, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
	}
	info, err := s.handle.Stat()
	if err != nil {
		return err
	}
	s.size, s.modified = info.Size(), info.ModTime()
	head, err := s.readHead(buffer)
	if err != nil {
		return err
	}
	encoding := s.file.options.Encoding
	if encoding.isSeekable(head[:min(len(head), sniffSize)]) {
		s.shareable.Store(s.size > chunkSize)
	} else {
		text, decoded, err := encoding.openStream(s.newRemainderReader())
		if err != nil {
			return err
		}
		s.stream, s.decoded = bufio.NewReaderSize(text, largeWindowSize), decoded
		head, _ = s.stream.Peek(format.SampleSize) // the stream repeats its error when the chunk is read
	}
	sample := Chunk{File: s.file, Format: s.format, raw: bytes.Clone(head)}
	sample.normalize(s.decoded)
	if len(head) == format.SampleSize && sample.Lines > 1 {
		sample.raw = trimToLines(sample.raw, len(sample.raw)-1)
	}
	s.format = format.Detect(sample.raw)
	s.timing.sample = s.format.JoinFragments(sample.raw)
	return nil
}

// readHead reads the first bytes of the file. It advances past the sparse region that a writer leaves when its
// file is truncated.
func (s *source) readHead(buffer []byte) ([]byte, error) {
	for {
		head := buffer[:min(s.size-s.offset, format.SampleSize)]
		if _, err := s.handle.ReadAt(head, s.offset); err != nil {
			return nil, err
		}
		zeroCount := len(head) - len(bytes.TrimLeft(head, "\x00"))
		if zeroCount < 4 { // UTF-16 and UTF-32 can start with a few
			return head, nil
		}
		s.offset += int64(zeroCount)
	}
}

func (s *source) newRemainderReader() io.Reader {
	remaining := s.size - s.offset
	return &stickyReader{Reader: &exactReader{io.NewSectionReader(s.handle, s.offset, remaining), remaining}}
}

// An exactReader returns truncatedError if its input ends before the remaining bytes were read.
type exactReader struct {
	io.Reader
	remaining int64
}

func (r *exactReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.remaining -= int64(n)
	if errors.Is(err, io.EOF) && r.remaining > 0 {
		err = truncatedError{}
	}
	return n, err
}

type truncatedError struct{}

func (truncatedError) Error() string { return "it was truncated while it was being read" }

// close waits for in-flight reads and closes the file.
func (s *source) close() {
	s.readers.Wait()
	if s.handle != nil && s.handle != s.file.spool {
		_ = s.handle.Close()
	}
	s.handle, s.stream = nil, nil
}

// next reads the next chunk into buffer, which it may reallocate. It returns nil after the last chunk.
func (s *source) next(buffer *[]byte) *Chunk {
	s.mu.Lock()
	if s.exhausted.Load() {
		s.mu.Unlock()
		return nil
	}
	c := &Chunk{File: s.file, Index: s.chunks}
	s.chunks++
	start, err := s.reserveChunk(c, buffer)
	c.Format, c.timing = s.format, &s.timing
	c.Modified, c.last = s.modified, c.last || err != nil
	s.exhausted.Store(c.last)
	s.readers.Add(1)
	byOffset := s.stream == nil && err == nil
	s.mu.Unlock()

	if byOffset { // the expensive read needs no lock
		var n int
		n, err = s.handle.ReadAt(c.raw, start)
		c.raw = c.raw[:n]
	}
	s.readers.Done()
	if c.last {
		s.close()
	}
	if errors.Is(err, io.EOF) {
		err = truncatedError{}
	}
	if err != nil && c.Index == 0 && len(c.raw) == 0 {
		c.warnings = append(c.warnings, "not read: "+unwrapPathError(err).Error())
	} else if err != nil {
		c.warnings = append(c.warnings, "not read to its end: "+unwrapPathError(err).Error())
	}
	c.normalize(s.decoded)
	return c
}

// reserveChunk determines the byte range of c. If the source is a stream, it also reads the content.
func (s *source) reserveChunk(c *Chunk, buffer *[]byte) (start int64, err error) {
	if c.Index == 0 {
		if err := s.open(*buffer); err != nil {
			return 0, err
		}
	}
	if s.stream == nil {
		size, err := s.findChunkSize(*buffer)
		if err != nil {
			return 0, err
		}
		if size >= 0 {
			start, s.offset = s.offset, s.offset+size
			c.raw, c.last = (*buffer)[:size], s.offset == s.size
			return start, nil
		}
		// A very long line requires sequential reading.
		s.stream = bufio.NewReaderSize(s.newRemainderReader(), largeWindowSize)
	}
	err = s.readFromStream(c, (*buffer)[:chunkSize])
	*buffer = c.raw[:cap(c.raw)]
	return 0, err
}

// findChunkSize returns the size of the next chunk, or -1 if no line ends within largeWindowSize of chunkSize.
func (s *source) findChunkSize(scratch []byte) (int64, error) {
	for _, size := range []int64{smallWindowSize, largeWindowSize} {
		if remaining := s.size - s.offset; remaining <= chunkSize+size {
			return remaining, nil
		}
		if _, err := s.handle.ReadAt(scratch[:size], s.offset+chunkSize); err != nil {
			return 0, err
		}
		if boundary := entry.FindBoundary(scratch[:size], s.format, size == largeWindowSize); boundary >= 0 {
			return chunkSize + int64(boundary), nil
		}
	}
	return -1, nil
}

// readFromStream reads the next chunk of a stream.
func (s *source) readFromStream(c *Chunk, buffer []byte) (err error) {
	n := 0
	for n < len(buffer) && err == nil { // io.ReadFull would conflate EOF with a truncated archive
		var more int
		more, err = s.stream.Read(buffer[n:])
		n += more
	}
	c.raw = buffer[:n]
	for size, boundary := smallWindowSize, -1; boundary < 0 && err == nil; size = largeWindowSize {
		var window []byte
		window, err = s.stream.Peek(size)
		if err == nil {
			boundary = entry.FindBoundary(window, s.format, size == largeWindowSize)
		}
		if boundary >= 0 {
			window = window[:boundary]
		} else if size == smallWindowSize && err == nil {
			continue
		}
		c.extend(window)
		_, _ = s.stream.Discard(len(window))
	}
	if errors.Is(err, io.EOF) {
		c.last, err = true, nil
	}
	return err
}
