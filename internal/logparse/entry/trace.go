package entry

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/stacktrace"
)

// A traceSummary contains the lines of a stack trace that belong in a message. Each may be nil.
type traceSummary struct {
	exception, rootCause []byte
	firstText            []byte // the first line that is not part of the trace
	frames               []byte
}

// summarizeTrace parses text, which follows the line first, and sets m.Frames unless an earlier trace has set it.
// It caches its results, because a log repeats the same traces.
func (m *Message) summarizeTrace(first, text []byte, hasRepeatedHeader bool) traceSummary {
	const maxCachedTraces, maxCachedBytes = 256, 16 << 10
	key := traceKey{xxhash.Sum64(text), classifyLine(first) == traceback, hasRepeatedHeader}
	isCacheable := len(text) <= maxCachedBytes && !isRustPanic(first) && stacktrace.FindPHPFile(first) == nil
	summary, isCached := m.traces[key]
	if !isCached || !isCacheable {
		if isCacheable {
			text = bytes.Clone(text)
		}
		m.trace.Reset()
		m.trace.AddFirstLine(first)
		summary = m.scanTrace(text, key.inTraceback, hasRepeatedHeader)
	}
	if !isCached && isCacheable {
		if m.traces == nil || len(m.traces) == maxCachedTraces {
			m.traces = map[traceKey]traceSummary{}
		}
		m.traces[key] = summary
	}
	if len(m.Frames) == 0 {
		m.Frames = summary.frames
	}
	return summary
}

type traceKey struct {
	hash                           uint64
	inTraceback, hasRepeatedHeader bool
}

func (m *Message) scanTrace(text []byte, inTraceback, hasRepeatedHeader bool) (summary traceSummary) {
	var lastText []byte // the last line before the first frame
	for start := 0; start < len(text); {
		var line []byte
		line, start = format.LineAt(text, start)
		if hasRepeatedHeader && severity.FindExplicit(line).Source == severity.Letter { // logcat
			_, line, _ = bytes.Cut(line, []byte(": "))
		}
		_, line = cutRubyHeader(line)
		line = TrimRequestTags(line)
		margin := ascii.Span(line, 0, ascii.IsBlank)
		if ascii.SkipAny(line, margin, "| ", "+ exception group ") > margin {
			line = bytes.TrimPrefix(line[margin+len("| "):], []byte("Exception Group ")) // Python's exception groups
		}
		isFrame := m.trace.AddLine(line)
		switch kind := classifyLine(line); {
		case kind == traceback:
			inTraceback = true
		case kind == exception || kind == qualified || inTraceback && kind == plainLine:
			inTraceback = false
			if summary.exception == nil {
				summary.exception = line
			} else {
				summary.rootCause = line
			}
		case kind == frame && ascii.HasPrefix(line, "Caused by:"):
			summary.rootCause = line
		case !isFrame && !inTraceback && !m.trace.HasFrames() && (kind == plainLine || kind == indented):
			if kind == plainLine || !ascii.HasSuffix(lastText, "):") { // Rails indents source code after the exception
				lastText = line
			}
			if summary.firstText == nil {
				summary.firstText = line
			}
		}
	}
	if summary.exception == nil && m.trace.HasFrames() && !m.trace.IsGo() {
		summary.exception = lastText // a type whose name ends in neither Error nor Exception
	}
	summary.frames = m.trace.AppendFrames(nil)
	return summary
}

// parseContinuation adds the exception, root cause and frames in text, which follows the entry's first line.
func (m *Message) parseContinuation(first, text []byte, hasRepeatedHeader bool) {
	summary := m.summarizeTrace(first, text, hasRepeatedHeader)
	m.NextLine = bytes.TrimLeft(summary.firstText, " \t-")
	isException := bytes.Equal(summary.firstText, summary.exception)
	if len(m.Parts) == 1 && !isException && len(bytes.TrimSpace(m.NextLine)) > 0 &&
		(isRustPanic(first) || introducesNextLine(m.Parts[0], summary.firstText)) {
		m.Parts = append(m.Parts, m.NextLine)
	}
	for _, line := range [][]byte{summary.exception, summary.rootCause} {
		if line != nil {
			m.Parts = append(m.Parts, line)
		}
	}
}

// parseEmbeddedTrace adds the exception, root cause and frames of a multi-line field.
func (m *Message) parseEmbeddedTrace(text []byte) {
	if bytes.IndexByte(text, '\n') < 0 {
		return
	}
	summary := m.summarizeTrace(nil, text, false)
	for _, line := range [][]byte{summary.exception, summary.rootCause} {
		isKnown := slices.ContainsFunc(m.Parts, func(part []byte) bool { return bytes.Equal(part, line) })
		if line != nil && !isKnown {
			m.Parts = append(m.Parts, line)
		}
	}
}

// introducesNextLine reports whether message is only a name or ends in a colon, so that next completes it.
func introducesNextLine(message, next []byte) bool {
	message = bytes.TrimSpace(message)
	name := bytes.TrimRight(message, " -:")
	switch {
	case ascii.HasSuffix(message, "]"): // .NET's "fail: Shop.Cart[13]"
		return ascii.IsBlank(next[0]) && bytes.Count(message, []byte(" ")) < 2
	case ascii.OneOf(bytes.TrimSpace(next)[0], `{["`): // a dump of data
		return false
	}
	return ascii.EndsInAny(message, ":", "：") ||
		ascii.Span(name, 0, isIdentifierByte) == len(name) && classifyException(name) == plainLine
}

// TrimRequestTags removes the request IDs that Rails writes before each line, as in "[0b1c2d3e-…] ".
func TrimRequestTags(line []byte) []byte {
	const minIDLength = 16
	for ascii.At(line, 0) == '[' {
		end := ascii.Span(line, 1, func(c byte) bool { return ascii.IsDigit(c) || c >= 'a' && c <= 'f' || c == '-' })
		if end <= minIDLength || ascii.At(line, end) != ']' {
			break
		}
		line = bytes.TrimPrefix(line[end+1:], []byte(" "))
	}
	return line
}
