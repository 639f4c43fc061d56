package results

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// Preview describes a stored text in at most budget bytes: its size and structure, the lines that look like errors,
// its head and its tail.
func Preview(text, handle string, budget int) string {
	var out strings.Builder
	document, isLines := parseDocument(text)
	kind, operations := "text", "page or grep it"
	if document != nil {
		kind, operations = "JSON", "page it, grep it or select by path"
	}
	if isLines {
		kind = "JSON lines (read as an array)"
	}
	fmt.Fprintf(&out, "[Large result: %d bytes of %s in %s. This is a preview. "+
		"It is kept whole under handle %s: use read_result to %s.]\n",
		len(text), kind, formatCount(countLines(text), "line"), handle, operations)

	sampler := errorSampler{byPattern: map[string]*errorSample{}}
	if document != nil {
		fmt.Fprintf(&out, "--- structure ---\n%s\n", describeStructure(document, budget/6))
	}
	if document != nil && !isLines {
		sampler.scanJSON(document, nil)
	} else {
		sampler.scanText(text, "")
	}
	out.WriteString(sampler.formatReport((budget - getEncodedSize(out.String())) * 3 / 5))

	const headingBytes = 100
	remaining := budget - getEncodedSize(out.String()) - headingBytes
	head := takeFirstLines(text, remaining*3/5)
	tail := takeLastLines(text[len(head):], remaining-getEncodedSize(head))
	fmt.Fprintf(&out, "--- head (to offset %d) ---\n%s\n--- tail (from offset %d) ---\n%s",
		len(head), strings.TrimSuffix(head, "\n"), len(text)-len(tail), tail)
	return out.String()
}

// parseDocument returns text if it is a JSON object or array, and otherwise nil. Consecutive values become an array.
func parseDocument(text string) (document []byte, isSequence bool) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if text == "" || text[0] != '{' && text[0] != '[' {
		return nil, false
	}
	var values [][]byte
	for rest := []byte(text); len(rest) > 0; {
		n := rawjson.Length(rest)
		if n < 0 {
			return nil, false
		}
		values, rest = append(values, rest[:n]), bytes.TrimSpace(rest[n:])
	}
	if len(values) == 1 {
		return values[0], false
	}
	return rawjson.Array(values), true
}
