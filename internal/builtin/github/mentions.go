package github

import (
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/patchbay-mcp/patchbay/internal/mdparse"
)

// zeroWidthSpace after "@" or "#" disables a mention or reference without changing how it is displayed.
const zeroWidthSpace = "\u200b"

const (
	// exemptPattern matches URLs, intentional references and numeric entities, which are not escaped.
	exemptPattern = `https?://[\w-]+(?:\.[\w-]+)+(?::\d+)?/[\w./%@#=&?+~:-]*` +
		`|\b(?:see|fixes|closes|resolves|duplicate of|regression of|related to) #\d+|&#x?[0-9a-f]+;`
	mentionPattern   = `(?:^|[^a-z0-9])(@|&#0*64;|&#x0*40;|&commat;)`
	referencePattern = `(#|\bGH-)\d`
)

var (
	getBodyRegexp = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)` + mentionPattern + `|` + exemptPattern + `|` + referencePattern)
	})
	getTitleRegexp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + mentionPattern) })
	// Tables are parsed because a cell delimiter ends a code span.
	getMarkdownParser = sync.OnceValue(func() parser.Parser { return parser.New(mdparse.NewTableOptions(0)...) })
)

// escapeMentions prevents @name from notifying a user, and #1 (as in a stack frame) from creating a backlink.
// Code spans and code blocks are unchanged, because GitHub ignores mentions in them.
func escapeMentions(markdown string) string {
	if !strings.ContainsAny(markdown, "@#&-") {
		return markdown
	}
	var output strings.Builder
	offset := 0
	copyCode := func(start, end int) {
		if start >= offset {
			output.WriteString(escapeMatches(markdown[offset:start], getBodyRegexp()))
			output.WriteString(markdown[start:end])
			offset = end
		}
	}
	document := getMarkdownParser().ParseStringSource(markdown)
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.CodeBlock:
			for _, line := range node.Value.Segments() {
				copyCode(line.Start, line.Stop)
			}
		case *ast.CodeSpan: // in a table, a span that contains \| has no source indices and is escaped like prose
			for _, span := range node.Value.Indices() {
				copyCode(span.Start, span.Stop)
			}
		}
		return ast.WalkContinue, nil
	})
	return output.String() + escapeMatches(markdown[offset:], getBodyRegexp())
}

func escapeTitleMentions(title string) string { return escapeMatches(title, getTitleRegexp()) }

// escapeMatches inserts zeroWidthSpace after each prefix that pattern captures, if a name or number follows.
func escapeMatches(prose string, pattern *regexp.Regexp) string {
	var output strings.Builder
	copiedOffset := 0
	for searchOffset := 0; searchOffset < len(prose); {
		match := pattern.FindStringSubmatchIndex(prose[searchOffset:])
		if match == nil {
			break
		}
		// The prefix is the first or the last capture group. A match of exemptPattern captures neither.
		prefixEnd := max(match[3], match[len(match)-1])
		if prefixEnd >= 0 && startsWithName(prose[searchOffset+prefixEnd:]) {
			output.WriteString(prose[copiedOffset:searchOffset+prefixEnd] + zeroWidthSpace)
			copiedOffset = searchOffset + prefixEnd
		}
		searchOffset += match[1]
	}
	return output.String() + prose[copiedOffset:]
}

// startsWithName reports whether s starts with a name character or with an HTML entity, which may encode one.
func startsWithName(s string) bool {
	return s != "" && strings.ContainsRune(nameCharacters+"&", rune(s[0]))
}
