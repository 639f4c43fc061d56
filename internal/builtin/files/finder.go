package files

import "bytes"

// windowBytes is the approximate input size of one call to the prefilter, which copies its input.
const windowBytes = 4096

// A finder applies a matcher to one buffer.
type finder struct {
	*matcher
	data    []byte
	lowered []byte // data with ASCII letters in lower case, for a case-insensitive needle
}

func (f *finder) reset(data []byte) {
	f.data = data
	if f.foldsCase {
		lowered := append(f.lowered[:0], data...)
		for i, c := range lowered {
			if c-'A' < 26 {
				lowered[i] = c | 0x20
			}
		}
		f.lowered = lowered
	}
}

// findNext finds the first matching line at or after the line offset from. It returns the offset of that line, and the
// offset of the match within it.
func (f *finder) findNext(from int) (start, matchOffset int, found bool) {
	haystack := f.data
	if f.foldsCase {
		haystack = f.lowered
	}
	for from < len(f.data) {
		i := bytes.Index(haystack[from:], f.needle)
		if i < 0 {
			break
		}
		start = f.findLineStart(from, i)
		_, from = getLine(f.data, min(from+i+windowBytes, len(f.data)))
		window := f.data[start:from]
		if bytes.IndexByte(window, '\r') >= 0 {
			window = bytes.ReplaceAll(window, []byte("\r\n"), []byte("\n\n")) // so that $ matches before a CR
		}
		candidate := f.prefilter.FindIndex(window)
		if candidate == nil {
			continue
		}
		start = f.findLineStart(start, candidate[0])
		if start == len(f.data) {
			break
		}
		var line []byte
		line, from = getLine(f.data, start)
		if match := f.linePattern.FindIndex(line); match != nil {
			return start, match[0], true
		}
	}
	return 0, 0, false
}

// findLineStart returns the offset of the line that contains the byte at from+distance. A line starts at from.
func (f *finder) findLineStart(from, distance int) int {
	return from + bytes.LastIndexByte(f.data[from:from+distance], '\n') + 1
}
