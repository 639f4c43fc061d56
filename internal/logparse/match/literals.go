package match

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// requiredLiterals are strings of which every match contains at least one. An empty list allows any line.
type requiredLiterals struct {
	texts  []string
	folded bool
}

func (c requiredLiterals) getMinLength() int {
	if len(c.texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(c.texts, func(a, b string) int { return len(a) - len(b) }))
}

func findRequiredLiterals(re *syntax.Regexp) (bestLiterals requiredLiterals) {
	switch re.Op { //nolint:exhaustive // the other operators require no literal
	case syntax.OpLiteral:
		return extractLiteral(re)
	case syntax.OpCapture, syntax.OpPlus:
		return findRequiredLiterals(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return findRequiredLiterals(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if c := findRequiredLiterals(sub); c.getMinLength() > bestLiterals.getMinLength() {
				bestLiterals = c
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			c := findRequiredLiterals(sub)
			if len(c.texts) == 0 {
				return requiredLiterals{}
			}
			bestLiterals = requiredLiterals{append(bestLiterals.texts, c.texts...), bestLiterals.folded || c.folded}
		}
	}
	return bestLiterals
}

// extractLiteral returns no literal if re folds the case of a non-ASCII character, because substring.Set folds
// only ASCII. As a result, U+017F and the Kelvin sign do not match s and k.
func extractLiteral(re *syntax.Regexp) requiredLiterals {
	c := requiredLiterals{texts: []string{string(re.Rune)}}
	for _, r := range re.Rune {
		if r == utf8.RuneError {
			return requiredLiterals{}
		}
		if re.Flags&syntax.FoldCase == 0 || unicode.SimpleFold(r) == r {
			continue
		}
		c.folded = true
		if r >= utf8.RuneSelf {
			return requiredLiterals{}
		}
	}
	return c
}
