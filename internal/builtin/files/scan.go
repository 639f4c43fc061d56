package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxLineBytes  = 32_000_000
	maxShownBytes = 500 // of each line in a result
)

// A skipCounts counts the files that a search skipped, by reason.
type skipCounts struct{ secret, binary, unreadable, longLine atomic.Int64 }

func (t *skipCounts) formatNotes() []string {
	return []string{
		formatSkipNote(int(t.secret.Load()), "may contain secrets"),
		formatSkipNote(int(t.binary.Load()), "contain binary data"),
		formatSkipNote(int(t.longLine.Load()), "have a line over "+formatSize(maxLineBytes)+", from that line on"),
	}
}

// A scanner searches files sequentially, one buffer at a time.
type scanner struct {
	*contentSearch
	emit   func(line string) error
	buffer []byte
	finder finder

	path           string
	lineNumber     int // the line number at countedOffset
	countedOffset  int
	emittedOffset  int // the offset after the last emitted line
	pendingContext int // context lines still to emit after a match
}

func (s *contentSearch) newScanner(emit func(string) error) *scanner {
	return &scanner{
		contentSearch: s,
		emit:          emit,
		buffer:        make([]byte, chunkBytes),
		finder:        finder{matcher: s.matcher},
	}
}

func (s *scanner) scan(ctx context.Context, file io.Reader, path, realPath string) error {
	size, isEOF, err := fillBuffer(file, s.buffer)
	if head := s.buffer[:size]; text.HasUTF16BOM(head) || bytes.HasPrefix(head, []byte(text.UTF8BOM)) {
		file = text.NewDecodingReader(io.MultiReader(bytes.NewReader(bytes.Clone(head)), file))
		size, isEOF, err = fillBuffer(file, s.buffer)
	}
	if isBinary(s.buffer[:size]) {
		s.skipCounts.binary.Add(1)
		return nil
	}
	if s.guard.containsSecret(realPath, s.buffer[:size]) {
		s.skipCounts.secret.Add(1)
		return nil
	}
	s.path, s.lineNumber = path, 1
	s.countedOffset, s.emittedOffset, s.pendingContext = 0, 0, 0
	for from := 0; err == nil; {
		if isEOF {
			return s.search(s.buffer[:size], from)
		}
		end := bytes.LastIndexByte(s.buffer[:size], '\n') + 1
		if err := errors.Join(s.search(s.buffer[:end], from), ctx.Err()); err != nil {
			return err
		}
		// Keep the incomplete last line, and the context lines before it.
		overlap := bytes.Clone(s.buffer[max(0, size-keyHeaderBytes):size])
		keep := s.findContextStart(s.buffer, end)
		s.advanceLineNumber(s.buffer, keep)
		size = copy(s.buffer, s.buffer[keep:size])
		from = end - keep
		s.countedOffset, s.emittedOffset = 0, 0
		if size > maxLineBytes {
			s.skipCounts.longLine.Add(1)
			return nil
		}
		if size > len(s.buffer)/2 {
			s.buffer = append(s.buffer, make([]byte, len(s.buffer))...)
		}
		var readCount int
		readCount, isEOF, err = fillBuffer(file, s.buffer[size:])
		overlap = append(overlap, s.buffer[size:size+min(readCount, keyHeaderBytes)]...)
		if s.guard.containsPrivateKey(overlap) || s.guard.containsPrivateKey(s.buffer[size:size+readCount]) {
			s.skipCounts.secret.Add(1)
			return nil
		}
		size += readCount
	}
	return err
}

func fillBuffer(file io.Reader, buffer []byte) (size int, isEOF bool, err error) {
	size, err = io.ReadFull(file, buffer)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return size, true, nil
	}
	return size, false, err
}

// search emits the matches, with their context, in the complete lines of data[from:].
func (s *scanner) search(data []byte, from int) error {
	s.finder.reset(data)
	for {
		start, matchOffset, found := s.finder.findNext(from)
		if !found {
			start = len(data)
		}
		for ; s.pendingContext > 0 && s.emittedOffset < start; s.pendingContext-- {
			if err := s.emitLine(data, s.emittedOffset, '-', 0); err != nil {
				return err
			}
		}
		if !found {
			return nil
		}
		for s.emittedOffset = s.findContextStart(data, start); s.emittedOffset < start; {
			if err := s.emitLine(data, s.emittedOffset, '-', 0); err != nil {
				return err
			}
		}
		if err := s.emitLine(data, start, ':', matchOffset); err != nil {
			return err
		}
		from, s.pendingContext = s.emittedOffset, s.args.Context
	}
}

// findContextStart returns the offset of the first context line before start that has not been emitted.
func (s *scanner) findContextStart(data []byte, start int) int {
	for n := 0; n < s.args.Context && start > s.emittedOffset; n++ {
		start = bytes.LastIndexByte(data[:start-1], '\n') + 1
	}
	return start
}

func (s *scanner) advanceLineNumber(data []byte, offset int) int {
	s.lineNumber += bytes.Count(data[s.countedOffset:offset], newline())
	s.countedOffset = offset
	return s.lineNumber
}

// emitLine emits the line at start in grep's format. A long line is truncated around matchOffset.
func (s *scanner) emitLine(data []byte, start int, delimiter byte, matchOffset int) error {
	line, next := getLine(data, start)
	s.emittedOffset = next
	before, after := "", ""
	if len(line) > maxShownBytes {
		from := max(0, min(matchOffset-maxShownBytes/4, len(line)-maxShownBytes))
		for from > 0 && from < len(line) && !utf8.RuneStart(line[from]) {
			from++
		}
		line = line[from:]
		if from > 0 {
			before = "…"
		}
		if len(line) > maxShownBytes {
			line, after = trimPartialRune(line[:maxShownBytes]), "…"
		}
	}
	excerpt := before + strings.ToValidUTF8(string(line), "\uFFFD") + after
	return s.emit(fmt.Sprintf("%s%c%d%c%s", quoteIfNeeded(s.path), delimiter, s.advanceLineNumber(data, start),
		delimiter, excerpt))
}

// getLine returns the line at start without its line ending, and the offset of the next line.
func getLine(data []byte, start int) (line []byte, next int) {
	line, _, isEOF := bytes.Cut(data[start:], newline())
	next = start + len(line)
	if isEOF {
		next++
	}
	return bytes.TrimSuffix(line, []byte{'\r'}), next
}
