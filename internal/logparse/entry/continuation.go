package entry

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// An entryState is the parser state of the entry that is being read.
type entryState struct {
	first          []byte // starts with the entry's first line
	classification severity.Classification
	lineIndex      int // of the line that isContinuation examines; the first line is 0

	isInitialized  bool // the following fields have been derived from first
	hasTime        bool
	hasHeader      bool // the first line has a logger's header
	expectsMessage bool // the next line is the message of a Rust panic
	inTraceback    bool // inside a Python traceback, whose last line is not indented
	isChained      bool // a chained traceback follows
	hasTrace       bool // another trace would start a new entry
}

func (s *entryState) initialize() {
	if s.isInitialized {
		return
	}
	s.first = FirstLine(s.first)
	s.isInitialized, s.hasTime = true, timestamp.IsInHeader(s.first)
	s.inTraceback = classifyLine(s.first) == traceback
	s.expectsMessage = isRustPanic(s.first) && ascii.HasSuffix(bytes.TrimSpace(s.first), ":")
	s.hasHeader = s.hasTime || s.classification.Source != severity.Keywords ||
		ascii.HasPrefix(s.first, "Internal Server Error: ") // Django's default format has no header
}

// isContinuation reports whether line, classified as c, continues the entry. following starts with the next line.
func (s *entryState) isContinuation(line []byte, c severity.Classification, nextLine []byte) bool {
	isSevere := s.classification.Level >= severity.Warn
	s.lineIndex++
	switch {
	case isSevere && s.repeatsRubyHeader(line, nextLine):
		return true
	case isSevere && s.classification.Source == severity.Letter && c.Source == severity.Letter:
		return s.repeatsLogcatHeader(line[c.Start:])
	case s.classification.Source == severity.Label && isPostgresDetail(line, c):
		return true
	case ascii.At(line, 0) == '"' && isUnclosedJSON(FirstLine(s.first)): // Elasticsearch 7 wraps its stack traces
		return true
	}
	kind := classifyLine(line)
	if kind == crash || kind == plainLine && (c.Source != severity.Keywords || !isSevere && !s.hasTrace ||
		jsonfield.IsObject(line) || timestamp.IsInHeader(line)) {
		return false
	}
	s.initialize()
	if s.expectsMessage {
		s.expectsMessage = false
		return true
	}
	switch kind {
	case blank:
		return true
	case frame:
		s.isChained = s.isChained || bytes.Contains(line[:min(len(line), 40)], []byte("above exception"))
		s.hasTrace = true
		return true
	case indented:
		return s.inTraceback || s.hasTrace || (s.hasHeader || isSevere) && !isPaddedHeader(line)
	case traceback:
		belongsToEntry := s.isChained || isSevere && s.hasHeader && !s.hasTrace
		s.inTraceback, s.isChained = true, false
		return belongsToEntry
	default:
	}
	if s.inTraceback {
		s.inTraceback = false
		return true
	}
	nextLine = FirstLine(nextLine)
	if kind == plainLine {
		return isGoLocation(nextLine) || isSevere && s.hasTime
	}
	return !s.hasTrace && (s.hasHeader && (isSevere || kind == qualified) ||
		isSevere && classifyLine(nextLine) == frame && classifyException(s.first) == plainLine)
}

func isUnclosedJSON(line []byte) bool {
	return jsonfield.IsObject(line) &&
		ascii.OneOf(ascii.At(line, ascii.SpanBack(line, len(line), ascii.IsBlank)-1), ",[")
}

// repeatsLogcatHeader reports whether line, from its level letter on, is a line of the entry's stack trace.
func (s *entryState) repeatsLogcatHeader(line []byte) bool {
	header, message, _ := bytes.Cut(line, []byte(": "))
	kind := classifyLine(message)
	return (kind == frame || kind == qualified || ascii.HasPrefix(message, "Process: ")) &&
		bytes.Contains(FirstLine(s.first), header)
}

// isPostgresDetail reports whether line, classified as c, is a secondary field of a PostgreSQL message.
func isPostgresDetail(line []byte, c severity.Classification) bool {
	end := 200
	if c.Source == severity.Label {
		end = c.Start
	}
	colon := bytes.Index(line[:min(len(line), end)], []byte(":  "))
	if colon < 0 {
		return false
	}
	switch string(line[ascii.SpanBack(line, colon, ascii.IsUpper):colon]) {
	case "DETAIL", "HINT", "STATEMENT", "CONTEXT", "QUERY", "LOCATION", "BACKTRACE":
		return true
	}
	return ascii.EndsInAny(line[:colon], "详细信息", "提示", "语句", "上下文")
}

// isPaddedHeader reports whether an indented line starts with a left-padded level or timestamp.
func isPaddedHeader(line []byte) bool {
	text := bytes.TrimLeft(line, " ")
	v := severity.FindExplicit(text)
	return v.Level != severity.None && v.Start == 0 && len(line)-len(text) < 3 ||
		(ascii.IsDigit(text[0]) || text[0] == '[') && timestamp.IsInHeader(text)
}

// isGoLocation reports whether line is the file:line of a frame in a Go stack trace.
func isGoLocation(line []byte) bool {
	return ascii.At(line, 0) == '\t' && (bytes.Contains(line, []byte(".go:")) || bytes.Contains(line, []byte(".s:")))
}
