package policy

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A PathResolver returns the forms of value, or the zero value if the named argument is not a file path.
type PathResolver func(argument, value string) PathForms

// PathForms has the fields of hub.PathForms.
type PathForms struct {
	Resolved, Requested []string
	IsRecursive         bool
}

// A textComparer compares the text of an argument with a pattern.
type textComparer func(pattern, text string) matchResult

// newTextComparer returns the comparison for the named argument. resolvePath may be nil.
func newTextComparer(argument string, resolvePath PathResolver) textComparer {
	if resolvePath == nil {
		return compareText
	}
	return func(pattern, text string) matchResult {
		forms := resolvePath(argument, text)
		if len(forms.Resolved) == 0 {
			// The argument is not a path, or the server will reject it.
			return compareText(pattern, text)
		}
		pattern = path.Clean(filepath.ToSlash(pattern))
		matchesPattern := func(form string) bool { return MatchGlob(pattern, form) }
		if slices.ContainsFunc(selectForms(pattern, forms.Resolved), matchesPattern) {
			return matched
		}
		for _, variant := range append(resolvePattern(argument, pattern, resolvePath), pattern) {
			if mayMatchPath(variant, forms) {
				return ambiguous
			}
		}
		return mismatched
	}
}

func isAbsoluteForm(form string) bool {
	return path.IsAbs(form) || filepath.IsAbs(form) || strings.HasPrefix(form, "~/")
}

// selectForms returns the forms that pattern applies to. A relative pattern does not see the directories above
// the served one, so that "*test*" does not match every file in /srv/test.
func selectForms(pattern string, forms []string) []string {
	relativeForms := slices.DeleteFunc(slices.Clone(forms), isAbsoluteForm)
	if isAbsoluteForm(pattern) || len(relativeForms) == 0 {
		return forms
	}
	if strings.HasPrefix(pattern, "*/") {
		for i, form := range relativeForms {
			relativeForms[i] = "./" + form
		}
	}
	return relativeForms
}

// resolvePattern returns the variants of pattern in which the directories before its first * are resolved.
func resolvePattern(argument, pattern string, resolvePath PathResolver) (variants []string) {
	literal, _, hasWildcard := strings.Cut(pattern, "*")
	if hasWildcard {
		literal = literal[:max(strings.LastIndexByte(literal, '/'), 0)]
	}
	if literal == "" {
		return nil
	}
	for _, form := range resolvePath(argument, literal).Resolved {
		variants = append(variants, path.Clean(form+pattern[len(literal):]))
	}
	return variants
}

// mayMatchPath reports whether pattern matches any of forms without regard to case, the contents of the directory
// that they name, or, for a recursive call, any file below it.
func mayMatchPath(pattern string, forms PathForms) bool {
	candidates := slices.Concat(forms.Resolved, forms.Requested)
	if !strings.HasPrefix(pattern, "*/") {
		candidates = selectForms(pattern, candidates)
	}
	pattern = strings.ToLower(pattern)
	literal, _, hasWildcard := strings.Cut(pattern, "*")
	return slices.ContainsFunc(candidates, func(form string) bool {
		form = strings.ToLower(form)
		dir := strings.TrimSuffix(form, "/") + "/"
		mayBeBelow := strings.HasPrefix(literal, dir) || hasWildcard && strings.HasPrefix(dir, literal)
		return MatchGlob(pattern, form) || MatchGlob(pattern, dir) || forms.IsRecursive && mayBeBelow
	})
}
