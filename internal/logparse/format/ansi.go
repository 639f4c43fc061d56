package format

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// StripColours removes ANSI escape sequences from text in place.
func StripColours(text []byte) []byte {
	const escape = 0x1B
	outputLength := bytes.IndexByte(text, escape)
	if outputLength < 0 {
		return text
	}
	for at := outputLength; at < len(text); {
		at++
		if ascii.At(text, at) == '[' {
			at = ascii.Span(text, at+1, func(c byte) bool { return c >= '0' && c <= '?' })
			if c := ascii.At(text, at); c >= '@' && c <= '~' {
				at++
			}
		} else if ascii.HasPrefix(text[at:], "(B") {
			at += 2
		}
		plainLength := bytes.IndexByte(text[at:], escape)
		if plainLength < 0 {
			plainLength = len(text) - at
		}
		outputLength += copy(text[outputLength:], text[at:at+plainLength])
		at += plainLength
	}
	return text[:outputLength]
}
