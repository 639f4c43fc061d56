package format

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// NormalizeCRISeparators replaces the no-break spaces between the fields of CRI envelopes, which appear in text that
// was copied from a web page. Payloads are unchanged. It modifies text in place.
func NormalizeCRISeparators(text []byte) []byte {
	const noBreakSpace, separatorCount = "\u00a0", 3
	if !bytes.Contains(text, []byte(noBreakSpace)) {
		return text
	}
	var header []byte
	result := text[:0]
	for line := range bytes.Lines(text) {
		header = header[:0]
		at := 0
		for range separatorCount {
			end := ascii.Span(line, at, func(c byte) bool { return c > ' ' && c < 0x80 })
			header = append(header, line[at:end]...)
			at = ascii.SkipAny(line, end, " ", noBreakSpace)
			if at == end {
				break
			}
			header = append(header, ' ')
		}
		if findCRITag(header) >= 0 {
			result, line = append(result, header...), line[at:]
		}
		result = append(result, line...)
	}
	return result
}
