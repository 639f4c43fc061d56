package redact

import (
	"bytes"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// findValueStart returns the offset of the value of the key at text[at:i], in name=v, "name": "v", --name v or
// <name>v. prose is true if the value follows as in a sentence, such as "bad token: expired".
func findValueStart(text []byte, at, i int) (start int, prose, ok bool) {
	i = ascii.SkipAny(text, i, "_access_key", "accesskey", "_key_base", "_key", "-key", "key", "_hash",
		"_confirmation", "_value")
	name := at
	for name > 0 && at-name < 64 && isName(text[name-1]) {
		name--
	}
	if name > 0 && text[name-1] == '<' && ascii.HasPrefix(text[i:], ">") {
		return i + 1, false, true
	}
	closed := ascii.Span(text, i, func(c byte) bool { return ascii.OneOf(c, `\"']`) })
	gap := ascii.Span(text, closed, ascii.IsBlank)
	sign := ascii.SkipAny(text, gap, "=>", ":=", "=", ":", "：", "%3d", "为", "是")
	if sign == gap {
		flag := text[name] == '-' && closed == i && gap > i && !ascii.HasPrefix(text[gap:], "-")
		if flag || gap == i || closed > i {
			return gap, false, flag
		}
		start = ascii.SkipAny(text, gap, "is ", "was ")
		word := text[start:ascii.Span(text, start, func(c byte) bool { return c > ' ' })]
		return start, true, ascii.At(text, start) == '\'' || looksLikePassword(word)
	}
	start = ascii.Span(text, sign, ascii.IsBlank)
	if ascii.HasPrefix(text[sign:], ":") ||
		start > sign && gap == closed && text[gap] == '=' && ascii.At(text, ascii.Span(text, start, isToken)) == '=' {
		return 0, false, false // a C++ name, or an empty value in logfmt
	}
	return start, start > sign && closed == i || text[gap] >= 0x80, true
}

// looksLikePassword reports whether word mixes letters and digits, and is not a count, a path or another field.
func looksLikePassword(word []byte) bool {
	return len(word) >= 7 && ascii.IsAlnum(word[0]) && bytes.ContainsAny(word, "0123456789") &&
		!bytes.ContainsAny(word, "=:") &&
		slices.ContainsFunc(word[:len(word)-3], ascii.IsLetter)
}

// parseValue returns the span of the value that starts at text[i], without its quotes.
func parseValue(text []byte, i int) (start, end int, quoted bool) {
	i = skipValueOpener(text, i)
	quote := ascii.Span(text, i, func(c byte) bool { return c == '\\' })
	if quote < len(text) && ascii.OneOf(text[quote], "\"'`") {
		return quote + 1, findClosingQuote(text, quote+1, text[i:quote+1]), true
	}
	end = i
	for end < len(text) && !endsBareValue(text, end) {
		end++
	}
	for end > i && ascii.OneOf(text[end-1], `,;)]}\'`) && !bytes.HasSuffix(text[i:end], []byte(Mark)) {
		end--
	}
	return i, end, false
}

// skipValueOpener skips the bracket of ["v"] and the prefix of Python's b'v'.
func skipValueOpener(text []byte, i int) int {
	if i+1 < len(text) && ascii.OneOf(text[i], "[bu") && ascii.OneOf(text[i+1], `"'`) {
		return i + 1
	}
	return i
}

func findClosingQuote(text []byte, i int, quote []byte) int {
	for ; i < len(text) && !isBreak(text[i]) && !bytes.HasPrefix(text[i:], quote); i++ {
		if text[i] == '\\' && i+1 < len(text) && !isBreak(text[i+1]) {
			i++
		}
	}
	return i
}

// endsBareValue reports whether text[i] terminates an unquoted value. A separator does only if another field follows.
func endsBareValue(text []byte, i int) bool {
	switch c := text[i]; c {
	case '&', ';', ',':
		name := ascii.Span(text, i+1, isToken)
		return name > i+1 && ascii.HasPrefix(text[name:], "=")
	case '<':
		return ascii.HasPrefix(text[i:], "</")
	case 0xEF, 0xE3:
		return ascii.HasPrefix(text[i:], "，") || ascii.HasPrefix(text[i:], "。") || ascii.HasPrefix(text[i:], "；")
	default:
		return c <= ' ' || c == '"'
	}
}
