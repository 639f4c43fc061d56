package script

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// defaultExport is the variable that receives the value of `export default`.
const defaultExport = "__defaultExport"

// stripFence returns the code inside a Markdown fence, or source if it has none. It preserves line numbers.
func stripFence(source string) string {
	source = strings.TrimPrefix(source, "\ufeff")
	trimmed := strings.TrimSpace(source)
	if strings.HasPrefix(trimmed, "#!") {
		return strings.Replace(source, "#!", "//", 1)
	}
	fenceLine, _, hasNewline := strings.Cut(trimmed, "\n")
	if !strings.HasPrefix(fenceLine, "```") || !hasNewline {
		return source
	}
	source = strings.Replace(source, fenceLine, "", 1)
	return strings.TrimSuffix(strings.TrimRight(source, " \t\r\n"), "```")
}

// stripExports converts a module's export declarations to plain ones. It preserves line numbers.
func stripExports(source string) string {
	source = regexp.MustCompile(`(?m)^export default\b`).ReplaceAllString(source, "var "+defaultExport+" =")
	return regexp.MustCompile(`(?m)^export +(async|function|const|let|var|class)\b`).ReplaceAllString(source, "$1")
}

// buildEntryExpression returns JavaScript that evaluates to the script's entry function, or "" if it has none.
// A main or run function that the source already calls is an entry only if the script has had no effect.
func buildEntryExpression(source string, hadNoEffect bool) string {
	var expression strings.Builder
	for _, name := range []string{defaultExport, "main", "run"} {
		if !strings.Contains(source, name) {
			continue
		}
		uses := regexp.MustCompile(`(function\s+)?\b`+name+`\s*[(),]`).FindAllStringSubmatch(source, -1)
		isCalled := false
		for _, use := range uses {
			isCalled = isCalled || use[1] == ""
		}
		if !isCalled || hadNoEffect {
			fmt.Fprintf(&expression, `typeof %s === "function" ? %[1]s : `, name)
		}
	}
	if expression.Len() == 0 {
		return ""
	}
	return expression.String() + "undefined"
}

// findStackLine returns the innermost line of the script in a stack trace, or 0. The frames of runtime.mjs have
// the file name <input>.
func findStackLine(stack string) int {
	_, location, _ := strings.Cut(stack, "<eval>:")
	digits, _, _ := strings.Cut(location, ":")
	line, _ := strconv.Atoi(digits)
	return line
}
