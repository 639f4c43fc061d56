package console

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/testrunner"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxShownDifferences = 20
	maxShownBytes       = 300
	contextBytes        = 60
)

// FormatReplayReport formats r for a terminal, with control characters escaped.
func FormatReplayReport(r testrunner.Report) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%-10s %s\n", r.Verdict, FormatCall(r.Server, r.Tool, r.Arguments))
	if r.Reason != "" {
		fmt.Fprintln(&out, Indent(r.Reason, "  "))
	}
	for i, d := range r.Differences {
		if i == maxShownDifferences {
			fmt.Fprintf(&out, "  … and %d more; --json has them all\n", len(r.Differences)-i)
			break
		}
		fmt.Fprintf(&out, "  %s\n", text.FormatLine(d.Location(), maxShownBytes))
		expected, actual := trimCommonPrefix(d.Expected, d.Actual)
		for _, diffSide := range [][2]string{{"-", expected}, {"+", actual}} {
			if diffSide[1] != "" {
				fmt.Fprintln(&out, Indent(text.Truncate(diffSide[1], maxShownBytes), "    "+diffSide[0]+" "))
			}
		}
	}
	return out.String()
}

// trimCommonPrefix shortens a long common prefix of expected and actual to contextBytes, so that truncation does not
// remove the first difference.
func trimCommonPrefix(expected, actual string) (string, string) {
	prefixLength := 0
	for prefixLength < min(len(expected), len(actual)) && expected[prefixLength] == actual[prefixLength] {
		prefixLength++
	}
	if prefixLength < maxShownBytes/2 {
		return expected, actual
	}
	start := prefixLength - contextBytes
	for start < prefixLength && !utf8.RuneStart(expected[start]) {
		start++
	}
	return "…" + expected[start:], "…" + actual[start:]
}
