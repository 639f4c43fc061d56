package timestamp

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// parseCompact parses 20260102 150405, 260102 150405, and Unix time in seconds or milliseconds.
func parseCompact(line []byte) Timestamp {
	digits, end := ascii.ParseInt(line, 0)
	if (end == 6 || end == 8) && len(line) > end && ascii.MatchesLayout(line[end+1:], "000000") {
		clock, after := ascii.ParseInt(line[:end+7], end+1)
		t := Timestamp{
			date:    date{2000 + digits/10000%100, digits / 100 % 100, digits % 100},
			seconds: clock/10000*3600 + clock/100%100*60 + clock%100,
			End:     after,
		}
		if t.date.isValid() && clock < 240000 {
			t.parseOffset(line, ascii.Span(line, after, func(c byte) bool { return c == '.' || ascii.IsDigit(c) }))
			return t
		}
	}
	if t := parseEpochColumn(line, end); !t.IsZero() {
		return t
	}
	// Unix time must be the first field, or follow only a marker or a code, because an ID can look the same.
	start := ascii.Span(line, 0, func(c byte) bool { return c == '[' || c == '-' || c == ' ' || ascii.IsUpper(c) })
	t := parseEpoch(line, start)
	if t.End-start > 10 && line[start+10] != '.' && t.End-start != 13 {
		return Timestamp{}
	}
	return t
}

// parseEpochColumn parses the time of a table row: a serial number that ends at i, some columns, then Unix time.
func parseEpochColumn(line []byte, i int) Timestamp {
	if i == 0 || i >= 10 {
		return Timestamp{}
	}
	for column := 1; column < 6 && ascii.At(line, i) == ' '; column++ {
		if column > 3 && ascii.MatchesLayout(line[i:], " 1000000000 ") {
			return parseEpoch(line, i+1)
		}
		i = ascii.Span(line, i+1, func(c byte) bool { return c > ' ' })
	}
	return Timestamp{}
}

// parseEpoch parses Unix time in seconds, milliseconds, microseconds or nanoseconds at text[start].
func parseEpoch(text []byte, start int) Timestamp {
	size := ascii.Span(text, start, ascii.IsDigit) - start
	if size < 10 || size > 19 || size%3 != 1 || text[start] > '2' || text[start] == '0' {
		return Timestamp{}
	}
	t := Timestamp{isEpoch: true}
	t.seconds, _ = ascii.ParseInt(text[:start+10], start)
	if ascii.At(text, start+10) == '.' {
		start++
	}
	t.nanos, t.End = parseFraction(text, start+10)
	return t
}

// findUncommon parses labelled Unix time, TAI64N, and clocks whose separators are not colons.
func findUncommon(head []byte) Timestamp {
	for _, key := range [...]string{"ts=", "time=", "timestamp=", "audit("} {
		at := bytes.Index(head, []byte(key))
		if at < 0 || ascii.IsLetter(ascii.At(head, at-1)) {
			continue
		}
		if t := parseEpoch(head, at+len(key)); !t.IsZero() {
			return t
		}
	}
	if ascii.HasPrefix(head, "@40000000") && len(head) >= 25 {
		const taiOffset = 10
		if seconds, err := strconv.ParseUint(string(head[9:17]), 16, 32); err == nil {
			return Timestamp{isEpoch: true, seconds: int(seconds) - taiOffset, End: 25}
		}
	}
	if !ascii.IsDigit(ascii.At(head, 0)) && !ascii.IsDigit(ascii.At(head, 1)) {
		return Timestamp{}
	}
	for at := 7; at < min(len(head), 30); at++ {
		if ascii.MatchesLayout(head[at:], "00.00.00") && ascii.OneOf(head[at-1], " -T_") {
			return parseAtClock(slices.Concat(head[:at+2], []byte{':', head[at+3], head[at+4], ':'}, head[at+6:]), at+2)
		}
	}
	if hourEnd := bytes.Index(head, []byte("时")); hourEnd > 0 {
		clock := bytes.Replace(head[hourEnd+len("时"):], []byte("分"), []byte(":"), 1)
		return parseAtClock(slices.Concat(head[:hourEnd], []byte(":"), clock), hourEnd)
	}
	return Timestamp{}
}
