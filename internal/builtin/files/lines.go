package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"
)

const chunkBytes = 256 << 10

// An excerpt is a range of a text file.
type excerpt struct {
	data           []byte
	offset         int64
	truncationNote string // empty if data is all that was requested
}

// readLines returns the lines that args selects, up to limit bytes, and reads no further than necessary.
func readLines(ctx context.Context, file *io.SectionReader, args readArgs, limit int) (part excerpt, err error) {
	first := max(args.StartLine, 1)
	start := args.Offset
	if first > 1 {
		start, err = findLineOffset(ctx, file, first)
		if err != nil {
			return part, err
		}
	} else if start > file.Size() {
		return part, fmt.Errorf("the file has only %d bytes", file.Size())
	}
	count, size := args.Head, limit
	if args.EndLine > 0 {
		count = args.EndLine - first + 1
	}
	if count > 0 {
		size = min(limit, chunkBytes)
	}
	for ; ; size = min(limit, 4*size) {
		data, err := readAt(file, start, size)
		if end, found := skipLines(data, count); count > 0 && found == count {
			return excerpt{data: data[:end], offset: start}, err
		}
		if err != nil || start+int64(len(data)) >= file.Size() {
			return excerpt{data: data, offset: start}, err
		}
		if size == limit {
			return truncateLines(data, start, file.Size(), args), nil
		}
	}
}

// truncateLines ends data, which is at offset, at a line or character boundary, and says how to continue.
func truncateLines(data []byte, offset, fileSize int64, args readArgs) excerpt {
	if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
		data = data[:end+1]
	} else {
		data = trimPartialRune(data)
	}
	next := fmt.Sprintf("offset=%d", offset+int64(len(data)))
	if lineCount := bytes.Count(data, newline()); lineCount > 0 && args.Offset == 0 {
		next = fmt.Sprintf("startLine=%d", max(args.StartLine, 1)+lineCount)
	}
	note := fmt.Sprintf("Truncated at %d bytes of the file's %s. For the rest, call read_text_file with %s.",
		len(data), formatSize(fileSize), next)
	return excerpt{data, offset, note}
}

func newline() []byte { return []byte{'\n'} }

// skipLines returns the offset after up to count line feeds in data, and how many it found.
func skipLines(data []byte, count int) (end, found int) {
	for ; found < count; found++ {
		i := bytes.IndexByte(data[end:], '\n')
		if i < 0 {
			break
		}
		end += i + 1
	}
	return end, found
}

func findLineOffset(ctx context.Context, file *io.SectionReader, line int) (int64, error) {
	chunk := make([]byte, min(chunkBytes, file.Size()))
	skippedCount, partialLineCount := 0, 0
	for offset := int64(0); offset < file.Size() && ctx.Err() == nil; {
		n, err := file.ReadAt(chunk, offset)
		if n == 0 {
			return 0, err
		}
		end, found := skipLines(chunk[:n], line-1-skippedCount)
		skippedCount += found
		if skippedCount == line-1 && offset+int64(end) < file.Size() {
			return offset + int64(end), nil
		}
		offset, partialLineCount = offset+int64(n), min(n-end, 1)
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	return 0, fmt.Errorf("the file has only %d lines", skippedCount+partialLineCount)
}

func readLastLines(file *io.SectionReader, count, limit int) (excerpt, error) {
	start := max(0, file.Size()-int64(limit))
	data, err := readAt(file, start, limit)
	if err != nil {
		return excerpt{}, err
	}
	from, end := 0, len(bytes.TrimSuffix(data, newline()))
	for ; count > 0; count-- {
		end = bytes.LastIndexByte(data[:end], '\n')
		if end < 0 {
			break
		}
		from = end + 1
	}
	switch {
	case count == 0:
		return excerpt{data: data[from:], offset: start + int64(from)}, nil
	case start == 0:
		return excerpt{data: data}, nil
	}
	for from < len(data) && !utf8.RuneStart(data[from]) {
		from++
	}
	note := fmt.Sprintf("Truncated to the last %d bytes, which start at offset=%d.", len(data)-from, start+int64(from))
	return excerpt{data[from:], start + int64(from), note}, nil
}

// trimPartialRune removes an incomplete UTF-8 sequence from the end of data.
func trimPartialRune(data []byte) []byte {
	for i := len(data) - 1; i > 0 && i >= len(data)-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return data[:i]
			}
			break
		}
	}
	return data
}

// toText returns the excerpt as valid UTF-8, which may alias e.data, and the notes about it.
func (e excerpt) toText() (body string, notes []string) {
	if utf8.Valid(e.data) {
		return unsafe.String(unsafe.SliceData(e.data), len(e.data)), []string{e.truncationNote} // avoids a copy
	}
	note := "This file is not UTF-8, and \uFFFD replaces the invalid bytes. " +
		"To read or edit it, specify its encoding, such as encoding=gbk."
	return strings.ToValidUTF8(string(e.data), "\uFFFD"), []string{note, e.truncationNote}
}
