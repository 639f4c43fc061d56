// Package text decodes text files, and prepares untrusted text for display.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// EscapeControlChars escapes the characters in s that could control a terminal or reorder its display. Line feeds
// and tabs are kept.
func EscapeControlChars(s string) string {
	if !strings.ContainsFunc(s, needsEscape) {
		return s
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if r != utf8.RuneError && needsEscape(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func needsEscape(r rune) bool {
	return r != '\n' && r != '\t' &&
		(unicode.IsControl(r) || r == utf8.RuneError || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069)
}

// FormatLine collapses the whitespace in s, truncates it to limit bytes and escapes its control characters.
func FormatLine(s string, limit int) string {
	return EscapeControlChars(Truncate(strings.Join(strings.Fields(s), " "), limit))
}

// Truncate shortens s to at most limit bytes at a character boundary, and appends an ellipsis if it did.
func Truncate(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit] + "…"
}
