package entry

import "github.com/patchbay-mcp/patchbay/internal/logparse/substring"

// A lineScanner finds the lines of one text in order, a block at a time.
type lineScanner struct {
	ends      [substring.LineEndBlock + 2]uint16
	remaining []uint16 // the offsets from base of the line breaks that findNextLine has not returned
	base      int
}

func (s *lineScanner) reset() { s.remaining = nil }

// findNextLine returns the offset after the line at text[start], which must be the result of the previous call or 0.
func (s *lineScanner) findNextLine(text []byte, start int) int {
	if len(s.remaining) == 0 {
		return s.scanBlocks(text, start)
	}
	end := s.remaining[0]
	s.remaining = s.remaining[1:]
	return s.base + int(end) + 1
}

func (s *lineScanner) scanBlocks(text []byte, start int) int {
	for s.base = start; s.base < len(text); s.base += substring.LineEndBlock {
		if count := substring.FindLineEnds(text[s.base:], &s.ends); count > 0 {
			s.remaining = s.ends[1:count]
			return s.base + int(s.ends[0]) + 1
		}
	}
	return len(text)
}
