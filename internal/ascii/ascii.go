// Package ascii provides the byte predicates and scanning primitives that the log parsers share.
// Unlike those of package unicode, they are small enough to be inlined.
package ascii

import "strings"

// IsDigit reports whether c is 0 to 9.
func IsDigit(c byte) bool { return c-'0' < 10 }

// IsUpper reports whether c is A to Z.
func IsUpper(c byte) bool { return c-'A' < 26 }

// IsLower reports whether c is a to z.
func IsLower(c byte) bool { return c-'a' < 26 }

// IsLetter reports whether c is a letter of either case.
func IsLetter(c byte) bool { return IsLower(c | 0x20) }

// IsAlnum reports whether c is a letter or a digit.
func IsAlnum(c byte) bool { return IsLetter(c) || IsDigit(c) }

// IsBlank reports whether c is a space or a tab.
func IsBlank(c byte) bool { return c == ' ' || c == '\t' }

// ToLower returns c in lower case.
func ToLower(c byte) byte {
	if IsUpper(c) {
		return c | 0x20
	}
	return c
}

// OneOf reports whether c is in set.
func OneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// At returns text[i], or 0 if i is out of range.
func At(text []byte, i int) byte {
	if uint(i) < uint(len(text)) { //nolint:gosec // a negative i is meant to wrap
		return text[i]
	}
	return 0
}

// Span returns the index of the first byte at or after i that does not satisfy predicate, or len(text).
func Span(text []byte, i int, predicate func(byte) bool) int {
	for i < len(text) && predicate(text[i]) {
		i++
	}
	return i
}

// SpanBack returns the start index of the run of bytes before i that satisfy predicate.
func SpanBack(text []byte, i int, predicate func(byte) bool) int {
	for i > 0 && predicate(text[i-1]) {
		i--
	}
	return i
}

// HasPrefix is bytes.HasPrefix for a string.
func HasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// HasSuffix is bytes.HasSuffix for a string.
func HasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

// HasPrefixFold is a case-insensitive HasPrefix. prefix must be in lower case.
func HasPrefixFold(text []byte, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if ToLower(text[i]) != prefix[i] {
			return false
		}
	}
	return true
}

// SkipAny returns the index after the first of words that matches at text[i:], ignoring case, or i if none does.
// The words must be in lower case.
func SkipAny(text []byte, i int, words ...string) int {
	if i >= len(text) {
		return i
	}
	first := ToLower(text[i])
	for _, word := range words {
		if word[0] == first && HasPrefixFold(text[i:], word) {
			return i + len(word)
		}
	}
	return i
}

// IsAny reports whether text equals one of words, ignoring case. The words must be in lower case.
func IsAny(text []byte, words ...string) bool {
	for _, word := range words {
		if len(word) == len(text) && HasPrefixFold(text, word) {
			return true
		}
	}
	return false
}

// EndsInAny reports whether text ends with one of words, ignoring case. The words must be in lower case.
func EndsInAny(text []byte, words ...string) bool {
	for _, word := range words {
		if len(word) <= len(text) && HasPrefixFold(text[len(text)-len(word):], word) {
			return true
		}
	}
	return false
}

// ParseInt parses the decimal digits at text[i:], and returns their value and end index.
func ParseInt(text []byte, i int) (value, end int) {
	for end = i; end < len(text) && IsDigit(text[end]); end++ {
		value = value*10 + int(text[end]-'0')
	}
	return value, end
}

// MatchesLayout reports whether text starts with layout, in which 0 matches any digit.
func MatchesLayout(text []byte, layout string) bool {
	if len(text) < len(layout) {
		return false
	}
	for i := range len(layout) {
		if text[i] != layout[i] && (layout[i] != '0' || !IsDigit(text[i])) {
			return false
		}
	}
	return true
}
