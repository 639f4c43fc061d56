package policy

import (
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// MatchTool reports whether pattern matches tool on server. A pattern is SERVER.TOOL, SERVER__TOOL,
// TOOL or SERVER, and * matches any substring.
func MatchTool(pattern, server, tool string) bool {
	if pattern == server || !toolname.IsQualified(pattern) && MatchGlob(pattern, tool) {
		return true
	}
	// The two parts are matched separately, so that a tool name cannot impersonate another server's tool.
	for serverPattern, toolPattern := range toolname.Splits(pattern) {
		if MatchGlob(serverPattern, server) && MatchGlob(toolPattern, tool) {
			return true
		}
	}
	return false
}

// MatchGlob reports whether text matches pattern, in which * matches any substring.
func MatchGlob(pattern, text string) bool {
	prefix, pattern, hasWildcard := strings.Cut(pattern, "*")
	if !hasWildcard {
		return prefix == text
	}
	text, ok := strings.CutPrefix(text, prefix)
	for ok {
		var literal string
		literal, pattern, hasWildcard = strings.Cut(pattern, "*")
		if !hasWildcard {
			return strings.HasSuffix(text, literal)
		}
		_, text, ok = strings.Cut(text, literal)
	}
	return false
}
