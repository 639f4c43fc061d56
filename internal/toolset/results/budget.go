package results

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A budget is a number of bytes in a model request, where the text is encoded as a JSON string.

func getRuneSize(r rune) int {
	switch {
	case r == '"' || r == '\\' || r == '\n' || r == '\t' || r == '\r':
		return 2
	case r < ' ' || r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError:
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}

func getEncodedSize(text string) (total int) {
	for _, r := range text {
		total += getRuneSize(r)
	}
	return total
}

// takePrefix returns the longest prefix of text that fits in budget.
func takePrefix(text string, budget int) string {
	for i, r := range text {
		budget -= getRuneSize(r)
		if budget < 0 {
			return text[:i]
		}
	}
	return text
}

// takeSuffix returns the longest suffix of text that fits in budget.
func takeSuffix(text string, budget int) string {
	for i := len(text); i > 0; {
		r, size := utf8.DecodeLastRuneInString(text[:i])
		budget -= getRuneSize(r)
		if budget < 0 {
			return text[i:]
		}
		i -= size
	}
	return text
}

// takeFirstLines is takePrefix, but ends at a line break unless that would discard half of the prefix.
func takeFirstLines(text string, budget int) string {
	start := takePrefix(text, budget)
	if i := strings.LastIndexByte(start, '\n'); len(start) < len(text) && i >= len(start)/2 {
		return start[:i+1]
	}
	return start
}

func takeLastLines(text string, budget int) string {
	end := takeSuffix(text, budget)
	if i := strings.IndexByte(end, '\n'); len(end) < len(text) && i >= 0 && i < len(end)/2 {
		return end[i+1:]
	}
	return end
}

// takeExcerpt returns the part of text around the offset at that fits in budget, with … for omitted text.
func takeExcerpt(text string, at, budget int) string {
	if len(takePrefix(text, budget)) == len(text) {
		return text
	}
	budget -= 2 * len("…")
	after := takePrefix(text[at:], budget*2/3)
	before := takeSuffix(text[:at], budget-getEncodedSize(after))
	after = takePrefix(text[at:], budget-getEncodedSize(before))
	excerpt := before + after
	if len(before) < at {
		excerpt = "…" + excerpt
	}
	if at+len(after) < len(text) {
		excerpt += "…"
	}
	return excerpt
}

// findRuneStart returns the offset of the character that contains text[at].
func findRuneStart(text string, at int) int {
	for stepCount := 0; stepCount < utf8.UTFMax-1 && at > 0 && at < len(text) &&
		!utf8.RuneStart(text[at]); stepCount++ {
		at--
	}
	return at
}

func countLines(text string) int {
	return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
}

func formatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
