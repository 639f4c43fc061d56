package redact

import (
	"regexp"
	"strings"
	"sync"
)

// minFragmentLength is the length of the shortest prefix or suffix of a credential that is redacted.
const minFragmentLength = 16

const ellipsis = "…"

// randomRunPattern matches the random part of a token. Without it, a fragment could be an ordinary name.
var randomRunPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z0-9]{12}`) })

// canBeFragmented reports whether secret is a token of which a truncated result can contain a recognizable part.
func canBeFragmented(secret string) bool {
	return len(secret) > minFragmentLength && !strings.ContainsAny(secret, " \n") && !strings.Contains(secret, "://") &&
		randomRunPattern().MatchString(secret)
}

// replaceFragments replaces a prefix or suffix of token where s was truncated: at an end of s, or at an ellipsis.
func replaceFragments(s string, token replacement) string {
	if !strings.Contains(s, token.text[:minFragmentLength]) &&
		!strings.Contains(s, token.text[len(token.text)-minFragmentLength:]) {
		return s
	}
	segments := strings.Split(s, ellipsis)
	for i, segment := range segments {
		for length := len(token.text) - 1; length >= minFragmentLength; length-- {
			prefix, suffix := token.text[:length], token.text[len(token.text)-length:]
			if rest, ok := strings.CutSuffix(segment, prefix); ok && randomRunPattern().MatchString(prefix) {
				segment = rest + FormatPlaceholder(token.name)
			}
			if rest, ok := strings.CutPrefix(segment, suffix); ok && randomRunPattern().MatchString(suffix) {
				segment = FormatPlaceholder(token.name) + rest
			}
		}
		segments[i] = segment
	}
	return strings.Join(segments, ellipsis)
}
