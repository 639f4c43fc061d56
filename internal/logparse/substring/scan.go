package substring

import (
	"bytes"
	"encoding/binary"
)

const escape = 0x1B

// Stats describes a text. One pass computes all fields, because a large search is limited by memory bandwidth.
type Stats struct {
	LineBreaks  int
	HasNonASCII bool
	HasEscape   bool // the text contains the first byte of an ANSI escape sequence
}

// ComputeStats returns the Stats of text.
func ComputeStats(text []byte) Stats {
	stats, done := computeBlockStats(text)
	rest := text[done:]
	stats.LineBreaks += bytes.Count(rest, []byte("\n"))
	stats.HasEscape = stats.HasEscape || bytes.IndexByte(rest, escape) >= 0
	stats.HasNonASCII = stats.HasNonASCII || !IsASCII(rest)
	return stats
}

// IsASCII reports whether text has only ASCII characters.
func IsASCII(text []byte) bool {
	var union uint64
	for ; len(text) >= 8; text = text[8:] {
		union |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		union |= uint64(c)
	}
	return union&highBits == 0
}

// LineEndBlock is the maximum number of bytes that one call of FindLineEnds examines.
const LineEndBlock = 4096

// FindLineEnds stores the offsets of the line breaks in the first LineEndBlock bytes of text in ends, and returns their
// number. It is several times faster than calling bytes.IndexByte for each short line.
func FindLineEnds(text []byte, ends *[LineEndBlock + 2]uint16) int {
	text = text[:min(len(text), LineEndBlock)]
	count, at := findBlockLineEnds(text, ends)
	for {
		length := bytes.IndexByte(text[at:], '\n')
		if length < 0 {
			return count
		}
		ends[count] = uint16(at + length) //nolint:gosec // less than LineEndBlock
		count, at = count+1, at+length+1
	}
}
