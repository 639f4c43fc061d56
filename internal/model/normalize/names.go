package normalize

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode/utf8"
)

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// replaceInvalidChars replaces with _ each character of name that is not a letter, a digit or in punctuation.
func replaceInvalidChars(name, punctuation string) string {
	return strings.Map(func(r rune) rune {
		if isLetter(r) || isDigit(r) || strings.ContainsRune(punctuation, r) {
			return r
		}
		return '_'
	}, name)
}

func isValidIdentifier(name, punctuation string, maxLength int) bool {
	return name != "" && len(name) <= maxLength && replaceInvalidChars(name, punctuation) == name
}

// appendHash returns an unused name of at most maxLength bytes: stem followed by a hash of original, which is stable
// across requests. A long stem loses its middle, because the tool name follows the server name.
func appendHash(stem, original string, maxLength int, isUsed func(string) bool) string {
	stem = strings.TrimRight(stem, "_")
	if maxStemLength := maxLength - len("_123456"); len(stem) > maxStemLength {
		stem = stem[:maxStemLength/3] + "_" + stem[len(stem)-(maxStemLength-maxStemLength/3-1):]
	}
	for sum := crc32.ChecksumIEEE([]byte(original)); ; sum++ {
		if name := fmt.Sprintf("%s_%06x", stem, sum&0xffffff); !isUsed(name) {
			return name
		}
	}
}

// IsValidName reports whether the API accepts name as a tool name.
func (r Rules) IsValidName(name string) bool {
	return isValidIdentifier(name, r.NamePunctuation, r.MaxNameLength) &&
		(!r.LetterFirst || name[0] == '_' || isLetter(rune(name[0])))
}

// makeValidName returns a valid, unused name that is derived from name.
func (r Rules) makeValidName(name string, isUsed func(string) bool) string {
	stem := replaceInvalidChars(name, r.NamePunctuation)
	if stem != "" && r.LetterFirst && !r.IsValidName(stem[:1]) {
		stem = "_" + stem
	}
	isASCII := utf8.RuneCountInString(name) == len(name) // otherwise stem lacks the distinguishing characters
	if isASCII && r.IsValidName(stem) && !isUsed(stem) {
		return stem
	}
	return appendHash(stem, name, r.MaxNameLength, isUsed)
}
