package entry

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// A boundaryScore rates the start of a line as a chunk boundary. Higher is safer.
type boundaryScore int8

const (
	noLine boundaryScore = iota
	anyLine
	outsideKeys
	likelyEntry
	certainEntry
)

// interleaveDistance is the number of lines around a boundary in which other streams must also start entries.
const interleaveDistance = 8

// FindBoundary returns the offset of a line in window that certainly starts an entry, or -1. window may begin
// in the middle of a line. If force is set, it returns the highest-scoring line start instead of -1.
func FindBoundary(window []byte, f *format.Format, force bool) int {
	var previousLine []byte
	at, bestScore := -1, noLine
	for start := bytes.IndexByte(window, '\n') + 1; start > 0 && bestScore < certainEntry; {
		line, next := format.LineAt(window, start)
		line = format.StripColours(bytes.Clone(line))
		score := anyLine
		isComplete := next < len(window) && bestScore > noLine // both this line and the previous one
		if isComplete && !f.MayEndInFragment(window[:start], interleaveDistance) {
			score = scoreBoundary(f, previousLine, line, window[next:])
		}
		if score > bestScore {
			at, bestScore = start, score
		}
		previousLine, start = line, next
		if next == len(window) {
			break
		}
	}
	if bestScore < certainEntry && !force {
		return -1
	}
	return at
}

// scoreBoundary rates the boundary between the lines above and line. rest is the text after line.
func scoreBoundary(f *format.Format, previousLine, line, rest []byte) boundaryScore {
	switch {
	case f.IsPlain():
		return scorePlainLine(previousLine, line, rest[0])
	case !redact.CanSplit(previousLine, line):
		return anyLine
	case !f.HasMultiLineRecords():
		return scoreEnvelopedLine(f, previousLine, line, rest)
	case f.StartsRecord(line):
		return certainEntry
	}
	return outsideKeys
}

func scorePlainLine(previousLine, line []byte, nextByte byte) boundaryScore {
	if !redact.CanSplit(previousLine, line) {
		return anyLine
	}
	c := severity.FindExplicit(line)
	switch {
	case classifyLine(line) != plainLine, isPostgresDetail(line, c), mayRepeatRubyHeader(previousLine, line):
		return outsideKeys
	case jsonfield.IsObject(line), c.Source == severity.Label,
		timestamp.IsInHeader(line) && (c.Source != severity.Letter || c.Level < severity.Warn):
		return certainEntry
	case !ascii.IsBlank(ascii.At(previousLine, 0)) && !ascii.IsBlank(nextByte):
		return likelyEntry
	}
	return outsideKeys
}

// scoreEnvelopedLine requires that no stream continues an entry in the lines from line on.
func scoreEnvelopedLine(f *format.Format, previousLine, line, rest []byte) boundaryScore {
	end := 0
	for range interleaveDistance {
		_, end = format.LineAt(rest, end)
	}
	if end == len(rest) {
		end = bytes.LastIndexByte(rest, '\n') + 1
	}
	var decoder format.Decoder
	text := format.StripColours(bytes.Join([][]byte{previousLine, line, rest[:end]}, []byte("\n")))
	records := decoder.Decode(text, f)
	if len(records) < 2 {
		return anyLine
	}
	score := likelyEntry
	seen := map[uint64]bool{}
	for i, record := range records {
		if record.Line == 0 || seen[record.Stream] {
			continue
		}
		seen[record.Stream] = true
		var previous []byte
		if i > 0 {
			previous = records[i-1].Text
		}
		score = min(score, scorePlainLine(previous, record.Text, 0))
	}
	if score == likelyEntry && !hasFrames(records) {
		return certainEntry
	}
	return score
}

// hasFrames detects the unindented lines of Go and Python traces by their indented neighbours.
func hasFrames(records []format.Record) bool {
	for _, record := range records {
		if classifyLine(record.Text) == frame || isGoLocation(record.Text) {
			return true
		}
	}
	return false
}
