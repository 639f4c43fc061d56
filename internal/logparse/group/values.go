package group

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// trimTrailingDots ends the word at a final period or an ellipsis, and returns its new end offset and class.
func trimTrailingDots(text []byte, start int, class uint8) (end int, trimmedClass uint8) {
	end = len(text)
	if n := bytes.Index(text[start:], []byte("..")); n == 0 {
		return ascii.Span(text, start, func(c byte) bool { return c == '.' }), dot
	} else if n > 0 && class&slash == 0 {
		end = start + n
	} else if text[end-1] == '.' && end > start+1 {
		end--
	} else {
		return end, class
	}
	for _, c := range text[start:end] {
		trimmedClass |= classes[c]
	}
	return end, trimmedClass
}

// isClassName reports whether word is a qualified class name such as org.shop.v2.Cart.
func isClassName(word []byte, class uint8) bool {
	if class&(dot|slash|atSign) != dot || !ascii.IsLower(word[0]) {
		return false
	}
	last := word[bytes.LastIndexByte(word, '.')+1:]
	return len(last) > 3 && ascii.IsUpper(last[0]) && ascii.IsLower(last[len(last)-1]) &&
		!bytes.ContainsAny(word, "-_")
}

func isVariable(word []byte, class uint8, next byte) bool {
	switch {
	case class&digit != 0:
		return !ascii.HasSuffix(word, "Exception") && !ascii.HasSuffix(word, "Error") && !isClassName(word, class)
	case class&letter == 0:
		return class&slash != 0
	case class&slash != 0: // a path, but not I/O or read/write
		return class&(dot|joiner) != 0 || classes[word[0]] == slash || bytes.Count(word, []byte("/")) > 1
	case class&atSign != 0:
		return true
	case class&dot != 0: // a host or file name, but not a class name or a call
		last := word[bytes.LastIndexByte(word, '.')+1:]
		isDomain := len(last) <= 3 && ascii.Span(last, 0, ascii.IsUpper) == len(last) &&
			bytes.Count(word, []byte(".")) > 1
		return next != '(' && len(last) > 1 && (isDomain || ascii.Span(last, 0, ascii.IsLower) == len(last))
	case class&notHex == 0:
		return len(word) > 6
	}
	return isValueWord(word)
}

// isValuePart reports whether word belongs to an adjacent value: a unit, a month or an octet of an address.
func (w *patternWriter) isValuePart(word []byte, class uint8, rest []byte) bool {
	part := w.pattern[w.start:]
	if len(word) > 5 || class&^notHex != letter {
		return false
	}
	if class == letter &&
		(ascii.HasSuffix(part, "\x01:") || len(word) == 2 && ascii.At(rest, 0) == ':' && ascii.At(rest, 3) == ':') {
		return true
	}
	if ascii.HasSuffix(part, "\x01 ") {
		switch string(word) {
		case "B", "kB", "KB", "MB", "GB", "TB", "KiB", "MiB", "GiB", "bytes",
			"ns", "us", "ms", "s", "sec", "AM", "PM", "UTC", "GMT":
			return true
		}
	}
	return len(word) == 3 && ascii.IsUpper(word[0]) && ascii.IsLower(word[1]) && severity.IsCalendarName(word)
}

// isHTTPErrorStatus reports whether number is a 4xx or 5xx status. The pattern keeps only the status class:
// 401 and 503 have different causes, while one outage produces 502, 503 and 504.
func (w *patternWriter) isHTTPErrorStatus(number []byte) bool {
	return len(number) == 3 && (number[0] == '4' || number[0] == '5') && number[1] <= '3' &&
		ascii.EndsInAny(bytes.TrimRight(w.pattern[w.start:], ` :="`),
			"http", "http error", "status", "status code", "status_code", "statuscode", "response code")
}

func isStatusClass(text string) bool { return text == "4xx" || text == "5xx" }

// isSentence reports whether quoted is a message and not a name, which may consist of several capitalised words.
func isSentence(quoted []byte) bool {
	if bytes.IndexByte(quoted, ' ') < 0 {
		return false
	}
	for word := range bytes.FieldsSeq(quoted) {
		if !ascii.IsUpper(word[0]) || ascii.Span(word, 1, ascii.IsLower) < len(word) {
			return true
		}
	}
	return severity.Classify(quoted).Level > severity.Info ||
		ascii.EndsInAny(quoted, "found", "request", "gateway", "unavailable", "requests")
}
