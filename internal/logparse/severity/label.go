package severity

import (
	"bytes"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
)

const (
	// headerSize is the maximum offset of a bare level name in a line.
	headerSize = 200
	// lookAhead is the number of bytes after a level name that isLabel examines.
	lookAhead = 2
)

var getLevelNameSet = sync.OnceValue(func() *substring.Set { return newNameSet(levelNames[:]) })

// findLabel returns the first level name in line that is a label and not a word of the message.
// It examines at most lookAhead bytes after the label; Cache relies on that.
func findLabel(line []byte) (v Classification) {
	getLevelNameSet().Find(line[:min(len(line), 4096)], 0, func(index, at int) bool {
		end := at + len(levelNames[index].text)
		if ascii.IsAlnum(ascii.At(line, end)) || ascii.IsAlnum(ascii.At(line, at-1)) || !isLabel(line, at, end) {
			return false
		}
		v = Classification{levelNames[index].level, Label, at, end}
		return true
	})
	return v
}

func isLabel(line []byte, at, end int) bool {
	name, head := line[at:end], line[:at]
	before, after, next := ascii.At(line, at-1), ascii.At(line, end), ascii.At(line, end+1)
	if before == '=' || before == '"' {
		return ascii.EndsInAny(bytes.TrimRight(head, `=":\ `), "level", "lvl", "severity", "levelname") &&
			!ascii.HasSuffix(head, `\"`) && !ascii.EndsInAny(head, "_level=") &&
			(before == '"' || !endsInsideQuotes(head)) ||
			ascii.EndsInAny(head, "log_level=")
	}
	if at > headerSize || before == '_' || before == '/' || after == '_' || after == '=' ||
		after == '.' && next > ' ' || endsInsideQuotes(head) {
		return false
	}
	upper := ascii.IsUpper(name[0]) && ascii.IsUpper(name[len(name)-1])
	switch {
	case after == '/' && !upper: // Icinga's "[time] critical/Checker: "
		return (at == 0 || ascii.HasSuffix(head, "0] ")) && ascii.IsLetter(next) &&
			ascii.IsAny(name, "information", "notice", "warning", "critical", "debug")
	case after == '/': // Celery's [time: ERROR/MainProcess]
		return upper && line[0] == '[' && ascii.HasSuffix(head, ": ") && bytes.IndexByte(head, ']') < 0
	case ascii.IsAny(name, "success"): // Loguru's
		return upper && ascii.HasSuffix(head, "| ") && next == ' ' && countWords(head) == 0
	case ascii.IsAny(name, "log"): // PostgreSQL's
		return upper && after == ':'
	case ascii.IsAny(name, "note"): // MySQL's
		return before == '[' && after == ']'
	case after == ']' || after == '>' || after == '|' ||
		after == ' ' && (next == ']' || next == '|' || next == ' ' && before == '['):
		return upper || ascii.OneOf(before, "[<|: ") && countWords(head) < 3
	case name[0] >= 0x80:
		// A bare 错误 is classified by keyword, which recognises zero counts such as 错误：0.
		isDelimited := after == ':' || ascii.IsBlank(after) || after == 0xEF && next == 0xBC
		return countWords(head) == 0 && (ascii.HasSuffix(head, "【") ||
			before <= ' ' && string(name) != "错误" && isDelimited)
	case upper:
		return (after != '-' || before == '-' || next == ' ') && countWords(head) < 3
	case before == '.': // syslog's daemon.err
		return after == ' ' &&
			ascii.EndsInAny(head, "daemon.", "kern.", "user.", "auth.", "authpriv.", "cron.", "mail.", "syslog.")
	case before > ' ' && before != ':':
		return false
	case after == ':':
		return (countWords(head) == 0 || ascii.HasSuffix(head, ": ") && countWords(head) < 3) &&
			!ascii.IsAny(name, "error", "err", "fail", "trace", "alert")
	}
	hasSeparator := after == '\t' || after == ' ' && (next == ' ' || next == '[' || next == '-')
	return countWords(head) == 0 &&
		(hasSeparator || at > 0 && after == ' ' && ascii.IsLower(name[0]) &&
			ascii.IsAny(name, "info", "warn", "debug"))
}

func endsInsideQuotes(head []byte) bool { return bytes.Count(head, []byte(`"`))%2 == 1 }

// countWords returns the number of plain words outside brackets in head. A header has few, and a message many.
func countWords(head []byte) (count int) {
	depth := 0
	for i := 0; i < len(head); i++ {
		switch c := head[i]; {
		case c == '[' || c == '(':
			depth++
		case c == ']' || c == ')':
			depth--
		case depth > 0 || i > 0 && head[i-1] != ' ':
		case ascii.SkipAny(head, i, "上午", "下午") > i: // part of the timestamp
		case c >= 0xE4 && c <= 0xE9: // Chinese
			count++
		case ascii.IsLetter(c):
			end := ascii.Span(head, i+1, ascii.IsLower)
			if end > i+1 && ascii.At(head, end) == ' ' && !IsCalendarName(head[i:end]) {
				count++
			}
			i = end - 1
		}
	}
	return count
}

// IsCalendarName reports whether word is an abbreviated month or weekday name.
func IsCalendarName(word []byte) bool {
	return len(word) == 3 && ascii.IsUpper(word[0]) &&
		ascii.IsAny(word, "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
			"mon", "tue", "wed", "thu", "fri", "sat", "sun")
}
