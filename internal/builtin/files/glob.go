package files

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const globSyntax = `*?[]{}\`

// A glob with no slash matches a name at any depth. Any other matches a path relative to its base directory.
type glob struct {
	byPath bool
	match  func(string) bool
}

func newGlob(pattern string) glob {
	if name, ok := strings.CutPrefix(pattern, "**/"); ok && !strings.Contains(name, "/") {
		pattern = name
	}
	g := glob{byPath: strings.Contains(pattern, "/")}
	pattern = strings.TrimPrefix(pattern, "/")
	// Literal names and *.ext get fast paths, because a walk tests each pattern on every entry.
	if suffix, ok := strings.CutPrefix(pattern, "*"); ok && !g.byPath && !strings.ContainsAny(suffix, globSyntax) {
		g.match = func(s string) bool { return strings.HasSuffix(s, suffix) }
	} else if !strings.ContainsAny(pattern, globSyntax) {
		g.match = func(s string) bool { return s == pattern }
	} else {
		g.match = func(s string) bool { return doublestar.MatchUnvalidated(pattern, s) }
	}
	return g
}

type globs []glob

func compileGlobs(patterns ...string) (globs, error) {
	var compiled globs
	for _, pattern := range patterns {
		if len(pattern) > maxPathBytes || strings.Count(pattern, "{") > 8 || !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf(
				"%.200q is not a glob, such as *.go or src/**/*.{js,ts}, with at most 8 pairs of braces", pattern)
		}
		if rest, ok := strings.CutPrefix(pattern, "./"); ok {
			pattern = "/" + rest
		}
		if pattern != "" {
			compiled = append(compiled, newGlob(strings.TrimSuffix(pattern, "/")))
		}
	}
	return compiled, nil
}

func (gs globs) match(e entry) bool {
	for _, g := range gs {
		if g.byPath && g.match(e.relative) || !g.byPath && g.match(e.name) {
			return true
		}
	}
	return false
}
