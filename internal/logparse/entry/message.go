package entry

import (
	"bytes"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/stacktrace"
)

// A Message is the content of an entry without its header.
type Message struct {
	Parts  [][]byte // the message, then its errors and causes
	Status []byte   // the HTTP status of an access log entry
	// Frames contains the identifying frames of the entry's stack trace, one to a line, or is empty.
	Frames []byte
	// NextLine is the first continuation line that is neither blank nor part of a stack trace, or nil.
	NextLine []byte

	trace  stacktrace.Parser
	traces map[traceKey]traceSummary
	buffer []byte // the backing store of unescaped strings
}

// Parse extracts the message of e. The result is valid until the next call, and as long as e is.
func (m *Message) Parse(e *Entry) {
	m.Parts, m.Status, m.Frames, m.NextLine, m.buffer = m.Parts[:0], nil, nil, nil, m.buffer[:0]
	line, rest := e.Text[:e.firstLineLength], e.Text[e.firstLineLength:]
	if e.Source == severity.Status {
		m.Status = line[e.Start:e.End]
	}
	switch {
	case isUnclosedJSON(line):
		m.parseJSON(e.Text, 0)
		return
	case jsonfield.IsObject(line):
		m.parseJSON(line, 0)
	case e.Source == severity.Status:
		m.parseRequest(line, e.Start)
	default:
		m.parseText(line, e.Classification)
	}
	if len(rest) > len("\r\n") {
		_, next := format.LineAt(rest, 0)
		m.parseContinuation(line, rest[next:], e.Source == severity.Letter)
	}
}

// parseRequest adds the method and target of an access log line whose status is at line[statusStart].
func (m *Message) parseRequest(line []byte, statusStart int) {
	_, quoted, _ := bytes.Cut(line[:statusStart], []byte(`"`))
	request, rest, isQuoted := bytes.Cut(quoted, []byte(`" `))
	if !isQuoted || len(rest) > 0 {
		method, target := format.FindRequest(line)
		request = slices.Concat(method, []byte(" "), target)
	} else if protocol := bytes.LastIndex(request, []byte(" HTTP/")); protocol >= 0 {
		request = request[:protocol]
	}
	m.Parts = append(m.Parts, request)
}

func (m *Message) parseText(line []byte, c severity.Classification) {
	isName := c.Source == severity.Label || c.Source == severity.Marker
	if isName && ascii.OneOf(ascii.At(line, c.Start-1), `="`) && m.parseFields(line) {
		return
	}
	text := skipHeader(line, c)
	if jsonfield.IsObject(text) {
		m.parseJSON(text, 0)
	} else {
		m.Parts = append(m.Parts, text)
	}
}

// parseFields parses logfmt, or JSON that follows another logger's header. It reports whether it found a message.
func (m *Message) parseFields(line []byte) bool {
	at := bytes.Index(line, []byte(`{"`))
	if at >= 0 && line[len(line)-1] == '}' && !bytes.Contains(line[:at], []byte("=")) {
		m.parseJSON(line[at:], 0)
		return true
	}
	hasMessage := false
	for at := 0; ; {
		n := bytes.IndexByte(line[at:], '=')
		if n < 0 {
			break
		}
		key := line[ascii.SpanBack(line, at+n, func(c byte) bool { return c > ' ' }) : at+n]
		var value []byte
		value, at = parseFieldValue(line, at+n+1)
		role := getFieldRole(key)
		if role == messageField || role == reasonField {
			m.Parts, hasMessage = append(m.Parts, value), hasMessage || role == messageField
		}
		if role != otherField && bytes.Contains(value, []byte(`\n`)) {
			m.parseEmbeddedTrace(jsonfield.Value{Raw: line[at-len(value)-1 : min(at+1, len(line))]}.TextIn(&m.buffer))
		}
	}
	if !hasMessage {
		m.Parts = m.Parts[:0]
	}
	return hasMessage
}

func parseFieldValue(line []byte, start int) (value []byte, end int) {
	if ascii.At(line, start) != '"' {
		end = ascii.Span(line, start, func(c byte) bool { return c > ' ' })
		return line[start:end], end
	}
	for end = start + 1; end < len(line) && line[end] != '"'; end++ {
		if line[end] == '\\' {
			end++
		}
	}
	end = min(end, len(line))
	return line[start+1 : end], end
}
