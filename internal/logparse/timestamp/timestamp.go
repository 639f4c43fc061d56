// Package timestamp parses the timestamps in log lines, and infers what they omit from the rest of their file.
package timestamp

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
)

// A Timestamp contains the fields of a time as they appear in a line. A Calendar converts it to a time.Time.
type Timestamp struct {
	date           date // each field is 0 if absent; in the written order if isAmbiguous is set
	seconds, nanos int  // since midnight, or since 1970 if isEpoch is set
	offset         int  // seconds east of UTC
	zoneName       string

	hasOffset, isEpoch bool
	isAmbiguous        bool // the date is numeric, and does not start with a four-digit year
	isDotted           bool // the date's fields are separated by periods
	isTwelveHour       bool

	// HasMonthName is set for a date with a month name and no four-digit year, as in syslog.
	HasMonthName bool
	// End is the end offset in the line. It is 0 if there is no timestamp.
	End int
}

// IsZero reports whether no timestamp was found.
func (t *Timestamp) IsZero() bool { return t.End == 0 }

// IsComplete reports whether t has a year, a month and a day in a known order.
func (t *Timestamp) IsComplete() bool { return t.isEpoch || t.date.year != 0 && !t.isAmbiguous }

// HasSameDate reports whether t and other were written with the same month and day.
func (t *Timestamp) HasSameDate(other *Timestamp) bool {
	return t.date.month != 0 && t.date == other.date
}

// maxOffset is the number of bytes at the start of a line that are searched for a timestamp.
const maxOffset = 120

// Parse returns the timestamp of a JSON record or a line of text.
func Parse(line []byte) Timestamp {
	if jsonfield.IsObject(line) {
		return findInJSON(line, 0)
	}
	return findInText(line)
}

func findInText(line []byte) Timestamp {
	if t := FindInHeader(line); !t.IsZero() {
		return t
	}
	return findUncommon(line[:min(len(line), maxOffset)])
}

// IsInHeader reports whether FindInHeader would find a timestamp in line. It is faster for ISO 8601.
func IsInHeader(line []byte) bool {
	return len(line) > 16 && line[4] == '-' && line[7] == '-' && line[13] == ':' || FindInHeader(line).End > 0
}

// FindInHeader returns the first timestamp of a line of text in one of the forms that delimit a log header.
func FindInHeader(line []byte) Timestamp {
	head := line[:min(len(line), maxOffset)]
	for from := 0; ; {
		n := bytes.IndexByte(head[from:], ':')
		if n < 0 {
			return parseCompact(head)
		}
		colon := from + n
		if ascii.IsDigit(ascii.At(line, colon-1)) && ascii.IsDigit(ascii.At(line, colon+1)) {
			if t := parseAtClock(line, colon); !t.IsZero() {
				return t
			}
		}
		from = colon + 1
	}
}

// parseAtClock parses the time whose hour ends at line[colon], and the date that precedes it.
func parseAtClock(line []byte, colon int) (t Timestamp) {
	start := ascii.SpanBack(line, colon, ascii.IsDigit)
	hour, _ := ascii.ParseInt(line, start)
	minute, end := ascii.ParseInt(line, colon+1)
	if colon-start > 2 || end-colon > 3 || hour > 24 || minute > 59 {
		return Timestamp{}
	}
	second, isExact := 0, ascii.MatchesLayout(line[end:], ":0")
	if isExact {
		second, end = ascii.ParseInt(line, end+1)
	}
	if ascii.OneOf(ascii.At(line, end), ".,:") && ascii.IsDigit(ascii.At(line, end+1)) {
		t.nanos, end = parseFraction(line, end+1)
	}
	dateText, hour := trimChinesePeriod(line[:start], hour)
	after := ascii.SkipAny(line, end, " am", " pm", "am", "pm")
	if after > end && !ascii.IsLetter(ascii.At(line, after)) {
		hour %= 12
		if ascii.ToLower(line[after-2]) == 'p' {
			hour += 12
		}
		end, isExact, t.isTwelveHour = after, true, true
	}
	t.seconds = hour*3600 + minute*60 + second
	t.End = t.parseOffset(line, end)
	isPadded, hasDate := ascii.IsDigit(ascii.At(line, colon+2)), t.parseDate(dateText)
	if second > 61 || !isPadded && !isExact || !hasDate && (len(dateText) > 1 || !isExact || !isPadded) {
		return Timestamp{}
	}
	end = t.parseZoneName(line, t.End)
	if t.date.year == 0 && ascii.IsLetter(ascii.At(line, start-5)) {
		t.parseTrailingYear(line, end)
	}
	return t
}

// parseTrailingYear parses the year of "Mon Jan 02 15:04:05 2006", which follows the separator at line[at].
func (t *Timestamp) parseTrailingYear(line []byte, at int) {
	year, end := ascii.ParseInt(line, at+1)
	if end == at+5 && year/100 == 20 && ascii.At(line, end) != '-' {
		t.date.year, t.End = year, end
	}
}

// trimChinesePeriod removes a period of the day such as 下午 from the end of text, and converts hour to 24 hours.
func trimChinesePeriod(text []byte, hour int) ([]byte, int) {
	trimmed := bytes.TrimSuffix(text, []byte(" "))
	switch {
	case ascii.At(trimmed, len(trimmed)-1) < 0x80:
		return text, hour
	case ascii.EndsInAny(trimmed, "上午", "凌晨", "早上", "午前"):
		hour %= 12
	case ascii.EndsInAny(trimmed, "下午", "晚上", "午後"):
		hour = hour%12 + 12
	case !ascii.HasSuffix(trimmed, "中午"):
		return text, hour
	}
	return trimmed[:len(trimmed)-len("下午")], hour
}

func parseFraction(line []byte, start int) (nanos, end int) {
	end = ascii.Span(line, start, ascii.IsDigit)
	for i := start; i < start+9; i++ {
		nanos *= 10
		if i < end {
			nanos += int(line[i] - '0')
		}
	}
	return nanos, end
}
