package entry

import (
	"bytes"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// skipHeader returns line without its leading timestamp, host, level, process ID and thread.
// It keeps the logger or program name.
func skipHeader(line []byte, v severity.Classification) []byte {
	at := 0
	if v.Source == severity.Priority || v.Source >= severity.Letter {
		at = v.End
	}
	if at < 16 { // otherwise any timestamp precedes the level
		if s := timestamp.FindInHeader(line); s.End > at && (s.End-at < 28 || !isProse(line[at:s.End])) {
			at = skipHost(line, s.End, s.HasMonthName)
		}
	}
	// RFC 5424 has a host field, and no colon after its tag.
	if v.Source == severity.Priority && ascii.HasPrefix(line[v.End:], "1 ") && at > v.End {
		at = ascii.Span(line, min(at+1, len(line)), func(c byte) bool { return c > ' ' })
	}
	if next := ascii.At(line, at); next == '"' || next == '/' && at == v.End {
		at++
	}
	for i := at; ; {
		i = ascii.Span(line, i, func(c byte) bool {
			return c <= ' ' || c == '-' || c == ':' || c == '|' || c == ']' || c == ',' || c == '>'
		})
		if ascii.HasPrefix(line[i:], "】") || ascii.HasPrefix(line[i:], "：") {
			i += len("】")
			continue
		}
		if i == len(line) {
			return line[at:]
		}
		if ascii.IsDigit(line[i]) { // a process ID, if another header field follows
			end := ascii.Span(line, i, func(c byte) bool { return ascii.IsDigit(c) || c == '#' })
			after := ascii.Span(line, end, ascii.IsBlank)
			if !ascii.OneOf(ascii.At(line, after), "-[|") && ascii.At(line, end) != ':' ||
				ascii.IsDigit(ascii.At(line, after+1)) && after == end {
				return line[i:]
			}
			i = end
			continue
		}
		end := findClosingBracket(line, i)
		if end < 0 || isComponent(line[i+1:end]) && !startsWithLogger(line[end+1:]) {
			return line[i:]
		}
		at, i = i, end+1
	}
}

// isProse reports whether text, which ends in a timestamp, is a sentence and not a header.
func isProse(text []byte) bool {
	words := 0
	for word := range bytes.FieldsSeq(text) {
		if ascii.Span(word, 0, ascii.IsLower) == len(word) {
			words++
		}
	}
	return words > 2
}

// skipHost returns the offset after syslog's host field, which lies between the timestamp and a tag ending in ":".
func skipHost(line []byte, at int, isClassicSyslog bool) int {
	isField := func(c byte) bool { return c > ' ' }
	hostEnd := ascii.Span(line, at+1, isField)
	tag := line[min(hostEnd+1, len(line)):ascii.Span(line, min(hostEnd+1, len(line)), isField)]
	if ascii.At(line, at) != ' ' || line[hostEnd-1] == ':' || line[hostEnd-1] == ']' {
		return at
	}
	if ascii.HasSuffix(tag, "]:") || isClassicSyslog && hasProcessID(line[hostEnd:]) ||
		ascii.HasSuffix(tag, ":") && (isClassicSyslog || ascii.At(line, 10) == 'T' && !ascii.IsUpper(line[at+1])) {
		return hostEnd
	}
	return at
}

// hasProcessID reports whether rest starts with "name[123", where name may contain spaces.
func hasProcessID(rest []byte) bool {
	name, id, _ := bytes.Cut(rest, []byte("["))
	return len(name) < 60 && bytes.IndexByte(name, ':') < 0 && !ascii.HasSuffix(name, " ") &&
		ascii.IsDigit(ascii.At(id, 0))
}

// findClosingBracket returns the index of the bracket that matches the "[" at line[at], or -1.
func findClosingBracket(line []byte, at int) int {
	if line[at] != '[' {
		return -1
	}
	depth := 0
	for i, c := range line[at:min(len(line), at+200)] {
		switch c {
		case '[':
			depth++
		case ']':
			depth--
			if depth == 0 {
				return at + i
			}
		}
	}
	return -1
}

// isComponent reports whether name is a component, such as payments, and not a thread, such as pool-1-thread-2.
func isComponent(name []byte) bool {
	isInvalid := func(c byte) bool { return !ascii.IsLetter(c) && c != '-' && c != '_' && c != '.' && c < 0x80 }
	return len(name) > 1 && !slices.ContainsFunc(name, isInvalid) && !ascii.EndsInAny(name, "main", "thread")
}

// startsWithLogger reports whether text starts with a logger name such as " com.shop.Cart - ".
func startsWithLogger(text []byte) bool {
	start := ascii.Span(text, 0, ascii.IsBlank)
	end := ascii.Span(text, start, func(c byte) bool { return ascii.IsAlnum(c) || c == '.' || c == '$' })
	dot := bytes.LastIndexByte(text[:end], '.')
	return dot > 0 && ascii.IsUpper(ascii.At(text, dot+1)) &&
		ascii.OneOf(ascii.At(text, ascii.Span(text, end, ascii.IsBlank)), "-:")
}
