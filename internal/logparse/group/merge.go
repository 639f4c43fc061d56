package group

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

const placeholderToken = string(placeholder)

// A cluster is a set of patterns that differ only at the placeholders of its text.
type cluster struct {
	source   string // the logger or program name, if the message is long enough to compare without it
	text     string
	patterns []*pattern
	count    int
	merged   bool // merged into another cluster

	at, end int    // the bounds of the current token
	before  uint64 // the hash of the scope and the text before the current token
}

// scope is equal for the clusters that may be merged.
func (c *cluster) scope() uint64 { return c.patterns[0].scope }

func (c *cluster) token() string { return c.text[c.at:c.end] }

func (c *cluster) formatTemplate() string {
	text := c.source + c.text
	if first, rest, ok := strings.Cut(text, "| "); ok && strings.Trim(first, " "+placeholderToken) == "" {
		text = rest // the entry's first line has no message
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, placeholderToken, "<*>"), "…")
}

// findTokenEnd returns the end offset of the word, run of non-ASCII letters or punctuation character at text[i].
func findTokenEnd(text string, i int) int {
	end := i
	for end < len(text) && classes[text[end]] != 0 &&
		(text[end] != '.' || end+1 < len(text) && classes[text[end+1]] != 0) {
		end++
	}
	if end > i {
		return end
	}
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		if r < utf8.RuneSelf || !unicode.IsLetter(r) {
			return max(end, i+size)
		}
		end += size
	}
	return end
}

// clusterPatterns merges the patterns that differ in one token, which detects parameters that a single entry
// does not reveal, such as a user name. It preserves the order of patterns.
func clusterPatterns(patterns []*pattern) []*cluster {
	clusters := make([]*cluster, len(patterns))
	for i, s := range patterns {
		source, message := splitSource(s.text)
		clusters[i] = &cluster{source: source, text: message, patterns: []*pattern{s}, count: s.count}
	}
	clusters = mergeEqualClusters(clusters)
	mergeRouteSlugs(clusters)
	mergeChineseNames(clusters)
	clusters = mergeEqualClusters(clusters)
	const rounds = 3 // a placeholder created in one round can enable a merge in the next
	for range rounds {
		before := len(clusters)
		mergeByToken(slices.Clone(clusters))
		clusters = mergeEqualClusters(clusters)
		if len(clusters) == before {
			break
		}
	}
	return absorbMatchingClusters(clusters)
}

func splitSource(pattern string) (source, message string) {
	source, message, _ = strings.Cut(pattern, " ")
	if !strings.HasSuffix(source, ":") || countWords(message)+strings.Count(message, placeholderToken) < 4 ||
		severity.IsError(source) {
		return "", pattern
	}
	return pattern[:len(source)+1], message
}

// countWords returns the number of words in text. Two CJK characters count as one word.
func countWords(text string) int {
	halves, inWord := 0, false
	for _, r := range text {
		letter := r < utf8.RuneSelf && ascii.IsLetter(byte(r))
		switch {
		case r >= 0x2E80 && unicode.IsLetter(r):
			halves++
		case letter && !inWord:
			halves += 2
		}
		inWord = letter || inWord && (r == '.' || r == '_' || r == '$')
	}
	return halves / 2
}

// mergeEqualClusters merges the clusters with equal level and text, and removes all merged clusters.
func mergeEqualClusters(clusters []*cluster) []*cluster {
	type key struct {
		scope uint64
		text  string
	}
	seen := make(map[key]*cluster, len(clusters))
	for _, c := range clusters {
		if c.merged {
			continue
		}
		k := key{c.scope(), trimOptionalFields(c.text)}
		if seen[k] == nil {
			seen[k] = c
		} else {
			seen[k].mergeCluster(c)
		}
	}
	return slices.DeleteFunc(clusters, func(c *cluster) bool { return c.merged })
}

// trimOptionalFields removes trailing fields such as ", referrer: <*>", which loggers omit when they are empty.
func trimOptionalFields(text string) string {
	for {
		rest, isField := strings.CutSuffix(text, ": "+placeholderToken)
		comma := strings.LastIndex(rest, ", ")
		if !isField || comma < 0 || strings.Contains(rest[comma+2:], " ") || countWords(rest[:comma]) < 6 {
			return text
		}
		text = rest[:comma]
	}
}

func (c *cluster) mergeCluster(other *cluster) {
	if c.source != other.source {
		c.source = placeholderToken + ": "
	}
	c.patterns, c.count, other.merged = append(c.patterns, other.patterns...), c.count+other.count, true
}

// mergeByToken advances through all active clusters one token at a time, and merges those that differ only there.
func mergeByToken(active []*cluster) {
	for _, c := range active {
		c.end, c.before = 0, c.scope()
	}
	bySurroundings, prefixCounts := map[[2]uint64][]*cluster{}, map[uint64]int{}
	for len(active) > 1 {
		clear(prefixCounts)
		for _, c := range active {
			prefixCounts[c.before]++
		}
		// A cluster with a unique prefix cannot merge with another.
		active = slices.DeleteFunc(active, func(c *cluster) bool {
			return c.merged || c.end == len(c.text) || prefixCounts[c.before] == 1
		})
		clear(bySurroundings)
		for _, c := range active {
			c.at, c.end = c.end, findTokenEnd(c.text, c.end)
			if isWord(c.token()) {
				key := [2]uint64{c.before, xxhash.Sum64String(c.text[c.end:])}
				bySurroundings[key] = append(bySurroundings[key], c)
			}
		}
		for _, set := range bySurroundings {
			if len(set) > 1 {
				mergeVariants(selectVariants(set))
			}
		}
		for _, c := range active {
			c.before = c.before*0x9E3779B97F4A7C15 + xxhash.Sum64String(c.token())
		}
	}
}

func isWord(token string) bool {
	r, _ := utf8.DecodeRuneInString(token)
	return r == placeholder || r < utf8.RuneSelf && classes[r] != 0 || unicode.IsLetter(r)
}

func mergeVariants(set []*cluster) {
	if len(set) < 2 {
		return
	}
	target := set[0]
	target.text, target.end = target.text[:target.at]+placeholderToken+target.text[target.end:], target.at+1
	for _, c := range set[1:] {
		target.mergeCluster(c)
	}
}
