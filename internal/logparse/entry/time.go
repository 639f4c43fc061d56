package entry

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// A timeFinder remembers the last result of FindTimeLine, which makes its total cost linear.
type timeFinder struct {
	line     []byte
	searched int // the offset or record index before which the text has been searched
}

// OwnTimeLine returns the line of e that would contain its timestamp, including any envelope.
func (r *Reader) OwnTimeLine(e *Entry) []byte {
	if r.format.IsPlain() {
		return FirstLine(r.text[e.start:])
	}
	return r.records[e.start].TimeText
}

// FindTimeLine returns the line that determines the time of e: its own if that has a timestamp, or else the nearest
// one above, or else the nearest one below. It returns nil if there is none. Entries must be passed in order,
// and before Redact.
func (r *Reader) FindTimeLine(e *Entry) []byte {
	if e.start < r.times.searched {
		return r.times.line
	}
	if r.format.IsPlain() && startsWithISODate(r.text[e.start:]) {
		r.times = timeFinder{r.text[e.start : e.start+e.firstLineLength], e.start + 1}
		return r.times.line
	}
	line := r.findTimeLineAbove(e.start)
	if line == nil && r.times.searched == 0 {
		line = r.findTimeLineBelow(e.start)
	}
	if line != nil {
		r.times.line = line
	}
	r.times.searched = e.start + 1
	return r.times.line
}

func (r *Reader) findTimeLineAbove(start int) []byte {
	for isPlain := r.format.IsPlain(); start >= r.times.searched; start-- {
		var line []byte
		if isPlain {
			start = substring.LineStart(r.text, start)
			line = FirstLine(r.text[start:])
		} else {
			line = r.records[start].TimeText
		}
		if hasTimestamp(line) {
			return line
		}
	}
	return nil
}

func (r *Reader) findTimeLineBelow(start int) []byte {
	if r.format.IsPlain() {
		for line := range bytes.Lines(r.text[start:]) {
			if hasTimestamp(line) {
				return line
			}
		}
		return nil
	}
	for _, record := range r.records[start:] {
		if hasTimestamp(record.TimeText) {
			return record.TimeText
		}
	}
	return nil
}

func startsWithISODate(line []byte) bool {
	return len(line) > 16 && line[0] == '2' && line[4] == '-' && line[7] == '-' && line[10] >= ' ' && line[13] == ':'
}

func hasTimestamp(line []byte) bool { return startsWithISODate(line) || timestamp.Parse(line).End > 0 }
