package console

import (
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/testrunner"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// FormatTestResult formats result for a terminal, with control characters escaped.
func FormatTestResult(result testrunner.Result) string {
	var out strings.Builder
	symbols := map[testrunner.Verdict]string{
		testrunner.Passed: "✓", testrunner.Failed: "✗", testrunner.Unapproved: "✗", testrunner.Skipped: "-",
	}
	title := result.Name
	if result.Detail != "" {
		title += " (" + result.Detail + ")"
	}
	fmt.Fprintf(&out, "  %s %s\n", symbols[result.Verdict], text.FormatLine(title, 2*maxShownBytes))
	writeLine := func(prefix, line string) {
		if line != "" {
			fmt.Fprintln(&out, Indent(prefix+line, "      "))
		}
	}
	for _, change := range result.Changes {
		writeLine("", change.String())
	}
	for i, failure := range result.Failures {
		if i == maxShownDifferences {
			writeLine("", fmt.Sprintf("… and %d more; --json has them all", len(result.Failures)-i))
			break
		}
		expected, actual := trimCommonPrefix(failure.Expected, failure.Actual)
		writeLine("", failure.Message)
		writeLine("  expected: ", text.Truncate(expected, maxShownBytes))
		writeLine("  actual:   ", text.Truncate(actual, maxShownBytes))
		writeLine("  → ", failure.Next)
	}
	for _, warning := range result.Warnings {
		writeLine("warning: ", warning)
	}
	for _, line := range result.Stderr {
		writeLine("stderr: ", text.Truncate(line, maxShownBytes))
	}
	return out.String()
}
