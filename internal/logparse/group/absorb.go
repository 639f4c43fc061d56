package group

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// absorbMatchingClusters merges into each frequent cluster the clusters that match its template, for example
// because a list is empty or a host name replaces an address.
func absorbMatchingClusters(clusters []*cluster) []*cluster {
	const maxAbsorbingClusters = 200
	byCount := slices.Clone(clusters)
	slices.SortStableFunc(byCount, func(a, b *cluster) int { return cmp.Compare(b.count, a.count) })
	for _, c := range byCount[:min(len(byCount), maxAbsorbingClusters)] {
		parts := strings.Split(c.text, placeholderToken)
		if c.merged || c.count < 2 || len(parts) == 1 || countWords(c.text) < 3 {
			continue
		}
		for _, other := range byCount {
			if other != c && !other.merged && other.scope() == c.scope() && matchesTemplate(other.text, parts) {
				c.mergeCluster(other)
			}
		}
	}
	return slices.DeleteFunc(clusters, func(c *cluster) bool { return c.merged })
}

// matchesTemplate reports whether text consists of parts with one value between each two.
func matchesTemplate(text string, parts []string) bool {
	text, ok := strings.CutPrefix(text, parts[0])
	if ok {
		text, ok = strings.CutSuffix(text, parts[len(parts)-1])
	}
	for _, part := range parts[1 : len(parts)-1] {
		var value string
		if !ok {
			return false
		}
		value, text, ok = strings.Cut(text, part)
		ok = ok && isValue(value)
	}
	return ok && isValue(text)
}

// isValue reports whether text can fill a placeholder: one name, a short quoted string, or text whose only
// words are names in parentheses.
func isValue(text string) bool {
	if isStatusClass(text) {
		return false
	}
	if n := len(text) - 1; n > 0 && ascii.OneOf(text[0], `"'`) && strings.IndexByte(text[1:], text[0]) == n-1 {
		return countWords(text) < 5 && !severity.IsError(text)
	}
	if !strings.Contains(text, " ") {
		isName := !strings.ContainsAny(text, "=/") && countWords(text) < 3 &&
			!isEventWord(strings.Trim(text, ".,:;()[]")) && !isConstant(text)
		return isName || strings.HasSuffix(text, "("+placeholderToken+")")
	}
	for field := range strings.FieldsSeq(text) {
		if field[0] == '(' && field[len(field)-1] == ')' && isValue(field) {
			continue
		}
		if len(field) > 1 && countWords(field) > 0 || field == "|" || ascii.IsDigit(field[0]) {
			return false
		}
	}
	return true
}
