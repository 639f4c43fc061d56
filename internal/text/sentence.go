package text

import "strings"

// CutFirstSentence splits description before the end of its first sentence or paragraph.
func CutFirstSentence(description string) (first, rest string) {
	description = strings.TrimSpace(description)
	first = description
	for _, terminator := range []string{". ", ".\n", "\n\n", "。"} {
		first, _, _ = strings.Cut(first, terminator)
	}
	return first, description[len(first):]
}
