package openapi

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// An operationFilter selects the operations that have one of the tags or match one of the patterns. If both are
// empty, it selects all operations.
type operationFilter struct {
	tags, patterns []string
	readOnly       bool
}

// apply returns the selected operations. A tag or pattern that matches no operation is an error.
func (f operationFilter) apply(specs []*operationSpec) ([]*operationSpec, error) {
	selected := map[*operationSpec]bool{}
	selectMatching := func(isMatch func(*operationSpec) bool) (matchCount int) {
		for _, spec := range specs {
			if isMatch(spec) {
				selected[spec] = true
				matchCount++
			}
		}
		return matchCount
	}
	for _, tag := range f.tags {
		matchCount := selectMatching(func(spec *operationSpec) bool { return spec.hasTag(tag) })
		if matchCount == 0 {
			return nil, fmt.Errorf("--tag %s matches no operation; the tags are: %s", tag, formatTags(specs))
		}
	}
	for _, pattern := range f.patterns {
		matchCount := selectMatching(func(spec *operationSpec) bool {
			return matchesPattern(pattern, spec.id) || matchesPattern(pattern, spec.toolName)
		})
		if matchCount == 0 {
			return nil, fmt.Errorf("--operation %s matches no operation; run `patchbay tools` without it to list them",
				pattern)
		}
	}
	return slices.DeleteFunc(specs, func(spec *operationSpec) bool {
		return len(selected) > 0 && !selected[spec] || f.readOnly && !spec.isReadOnly()
	}), nil
}

func (s *operationSpec) hasTag(requested string) bool {
	return slices.ContainsFunc(s.get("tags").listTexts(), func(tag string) bool {
		return strings.EqualFold(tag, requested)
	})
}

func matchesPattern(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // a malformed pattern matches nothing, which apply reports
	return matched || pattern == name
}

func formatTags(specs []*operationSpec) string {
	var tags []string
	for _, spec := range specs {
		tags = append(tags, spec.get("tags").listTexts()...)
	}
	slices.Sort(tags)
	return text.FormatLine(strings.Join(slices.Compact(tags), ", "), 1000)
}
