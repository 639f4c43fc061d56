package files

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wasilibs/go-re2"
)

const maxPatternBytes = 4000

// A matcher finds lines in three steps, each slower and more exact than the last.
type matcher struct {
	needle      []byte         // a literal that every match contains; may be empty
	foldsCase   bool           // needle is in lower case, and matches case-insensitively
	prefilter   *re2.Regexp    // finds candidates in a multi-line buffer
	linePattern *regexp.Regexp // verifies one line
}

func newMatcher(pattern string, literal, ignoreCase bool) (*matcher, error) {
	if pattern == "" || len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("the pattern must have 1 to %d bytes", maxPatternBytes)
	}
	if literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	exactRegexp, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w; for plain text, set literal=true", err)
	}
	parsed, _ := syntax.Parse(pattern, syntax.Perl) // cannot fail, since Compile succeeded
	if err := confineToLines(parsed); err != nil {
		return nil, err
	}
	m := &matcher{linePattern: exactRegexp}
	m.needle, m.foldsCase = findRequiredLiteral(parsed)
	m.prefilter, err = re2.Compile(parsed.String())
	return m, err
}

// confineToLines rewrites re, written for a single line, so that it matches within the lines of a buffer.
func confineToLines(re *syntax.Regexp) error {
	for _, sub := range re.Sub {
		if err := confineToLines(sub); err != nil {
			return err
		}
	}
	switch re.Op {
	case syntax.OpBeginText:
		re.Op = syntax.OpBeginLine
	case syntax.OpEndText:
		re.Op = syntax.OpEndLine
	case syntax.OpAnyChar:
		re.Op = syntax.OpAnyCharNotNL
	case syntax.OpCharClass:
		re.Rune = removeLineFeed(re.Rune)
	case syntax.OpLiteral:
		if strings.ContainsRune(string(re.Rune), '\n') {
			return errors.New("the pattern is matched within each line, so it cannot contain a line break")
		}
	default:
	}
	return nil
}

func removeLineFeed(ranges []rune) (filteredRanges []rune) {
	for i := 0; i < len(ranges); i += 2 {
		if low, high := ranges[i], min(ranges[i+1], '\n'-1); low <= high {
			filteredRanges = append(filteredRanges, low, high)
		}
		if low, high := max(ranges[i], '\n'+1), ranges[i+1]; low <= high {
			filteredRanges = append(filteredRanges, low, high)
		}
	}
	return filteredRanges
}

// findRequiredLiteral returns the longest literal that every match of re contains.
func findRequiredLiteral(re *syntax.Regexp) (needle []byte, folded bool) {
	switch re.Op {
	case syntax.OpLiteral:
		folded = re.Flags&syntax.FoldCase != 0
		// ASCII case folding does not match é with É, or k with the Kelvin sign.
		isUnusable := func(r rune) bool {
			other := unicode.SimpleFold(r)
			return r == utf8.RuneError ||
				folded && r != other && max(r, other, unicode.SimpleFold(other)) > unicode.MaxASCII
		}
		for part := range strings.FieldsFuncSeq(string(re.Rune), isUnusable) {
			if len(part) > len(needle) {
				needle = []byte(part)
			}
		}
		if folded {
			needle = bytes.ToLower(needle)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if part, partFolded := findRequiredLiteral(sub); len(part) > len(needle) {
				needle, folded = part, partFolded
			}
		}
	default:
	}
	return needle, folded
}
