package timestamp

import (
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

type date struct{ year, month, day int }

func (d date) isValid() bool {
	monthLengths := [...]int{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	return d.month >= 1 && d.month <= 12 && d.day >= 1 && d.day <= monthLengths[d.month-1]
}

func (d date) toTime(location *time.Location) time.Time {
	return time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, location)
}

func getDate(t time.Time) date {
	year, month, day := t.Date()
	return date{year, int(month), day}
}

// A dateField is a number or a month name in a date.
type dateField struct {
	value, size int
	isName      bool
	separator   byte // the byte that precedes the field
}

// parseFieldBefore parses backwards from line[i]: a separator of at most four bytes, then one field.
func parseFieldBefore(line []byte, i int) (f dateField, start int) {
	end := ascii.SpanBack(line, i, func(c byte) bool {
		return c == '-' || c == ' ' || c == '/' || c == '.' || c == ',' || c == '\t' || c >= 0x80
	})
	if i-end > 4 {
		return f, 0
	}
	start = ascii.SpanBack(line, end, ascii.IsDigit)
	if start < end {
		f.value, _ = ascii.ParseInt(line[:end], start)
	} else {
		start = ascii.SpanBack(line, end, ascii.IsLetter)
		f.value, f.isName = parseMonthName(line[start:end]), true
		if f.value == 0 {
			return dateField{}, 0
		}
	}
	f.size, f.separator = end-start, ascii.At(line, start-1)
	return f, start
}

func parseMonthName(word []byte) int {
	if len(word) < 3 {
		return 0
	}
	abbreviation := [...]byte{ascii.ToLower(word[0]), ascii.ToLower(word[1]), ascii.ToLower(word[2])}
	at := strings.Index("jan feb mar apr may jun jul aug sep oct nov dec", string(abbreviation[:]))
	month := time.Month(at/4 + 1)
	if at < 0 || len(word) > 3 && !strings.EqualFold(string(word), month.String()) && !ascii.IsAny(word, "sept") {
		return 0
	}
	return int(month)
}

// parseDate parses the date at the end of text, and reports whether it is valid.
func (t *Timestamp) parseDate(text []byte) bool {
	if n := len(text) - 1; n > 0 && (text[n] == 'T' || text[n] == ':' || text[n] == '_') {
		text = text[:n]
	}
	thirdField, i := parseFieldBefore(text, len(text))
	second, i := parseFieldBefore(text, i)
	first, i := parseFieldBefore(text, i)
	isJoined := first.size > 0 && second.separator != ' ' && second.separator != '\t'
	switch {
	case thirdField.size == 8 && !thirdField.isName:
		t.date = date{thirdField.value / 10000, thirdField.value / 100 % 100, thirdField.value % 100}
	case thirdField.size == 6 && !thirdField.isName && thirdField.separator == 0: // MySQL 5.5
		t.date = date{2000 + thirdField.value/10000, thirdField.value / 100 % 100, thirdField.value % 100}
	case thirdField.isName:
		t.date, t.HasMonthName = date{0, thirdField.value, second.value}, true
	case thirdField.size == 4 && ascii.IsUpper(thirdField.separator): // klog
		t.date = date{0, thirdField.value / 100, thirdField.value % 100}
	case thirdField.size == 4 && second.isName:
		t.date = date{thirdField.value, second.value, first.value}
	case thirdField.size == 4 && first.isName:
		t.date = date{thirdField.value, first.value, second.value}
	case first.size == 4 && !first.isName && (isJoined || second.isName && i == 0):
		t.date = date{first.value, second.value, thirdField.value}
	case isJoined && first.size <= 2 && !second.isName && (thirdField.size == 4 || thirdField.size == 2):
		t.date = date{first.value, second.value, thirdField.value}
		t.isAmbiguous, t.isDotted = true, second.separator == '.'
		return MonthFirst.apply(t.date).isValid() || DayFirst.apply(t.date).isValid() ||
			YearFirst.apply(t.date).isValid()
	// 15-JAN-26
	case second.isName && thirdField.size == 2 && first.size > 0 && first.size <= 2 && (isJoined || i == 0):
		t.date, t.HasMonthName = date{2000 + thirdField.value, second.value, first.value}, true
	case second.isName || second.size == 2 && thirdField.separator != ' ':
		t.date, t.HasMonthName = date{0, second.value, thirdField.value}, second.isName
	}
	return t.date.isValid()
}
