package format

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// unwrapSyslog parses "[<PRI>]TIME [HOST] TAG[PID]: payload" and RFC 5424.
func unwrapSyslog(_ *[]byte, line []byte) (payload, stream []byte, ok bool) {
	at := 0
	if ascii.At(line, 0) == '<' {
		at = min(ascii.Span(line, 1, ascii.IsDigit)+1, len(line))
		if ascii.HasPrefix(line[at:], "1 ") {
			return unwrapRFC5424(line, at+2)
		}
	}
	rest := line[at:]
	isClassic := len(rest) > 15 && severity.IsCalendarName(rest[:3]) && ascii.MatchesLayout(rest[5:], "0 00:00:00")
	if !isClassic && !startsWithRFC3339(rest) {
		return nil, nil, false
	}
	start := skipField(rest, 15) + 1
	end := start - 1
	for index := range 2 {
		field := rest[min(end+1, len(rest)):]
		field = field[:skipField(field, 0)]
		end += 1 + len(field)
		mayBeLevel := !ascii.HasSuffix(field, "]:") && (!isClassic || ascii.HasSuffix(field, ":") ||
			ascii.IsUpper(ascii.At(field, 0)))
		isLevel := mayBeLevel && severity.Parse(bytes.TrimSuffix(field, []byte(":"))) != severity.None
		if len(field) == 0 || isLevel || field[0] == '[' {
			break
		}
		if ascii.HasSuffix(field, "]:") || ascii.HasSuffix(field, ":") && (index == 1 || isClassic) {
			return skipSpace(rest, end), rest[start:end], true
		}
	}
	return nil, nil, false
}

// unwrapRFC5424 parses "TIME HOST APP PID MSGID STRUCTURED-DATA payload" at line[at].
func unwrapRFC5424(line []byte, at int) (payload, stream []byte, ok bool) {
	var fieldStarts [5]int
	for i := range fieldStarts {
		fieldStarts[i] = at
		at = skipField(line, at) + 1
	}
	if at >= len(line) {
		return nil, nil, false
	}
	end := at + 1
	if line[at] == '[' {
		end = len(line)
		if length := bytes.Index(line[at:], []byte("] ")); length >= 0 {
			end = at + length + 1
		}
	}
	return bytes.TrimPrefix(skipSpace(line, end), []byte("\ufeff")), line[fieldStarts[1]:fieldStarts[4]], true
}
