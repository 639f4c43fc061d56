// Package redact removes credentials from text, either by pattern or by known value.
package redact

import (
	"bytes"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
)

// Mark replaces a secret that is detected by pattern. It does not reveal the secret's length.
const Mark = "[REDACTED]"

// Text replaces the tokens, passwords and keys in s with Mark. It preserves line breaks and is idempotent.
func Text(s string) string {
	redacted, _ := Bytes(nil, []byte(s))
	return string(redacted)
}

// Bytes is Text without allocation. It returns text and false if text contains no secret, and otherwise a
// redacted copy, built in scratch, and true.
func Bytes(scratch, text []byte) ([]byte, bool) {
	finder := getFinder()
	out, done := scratch[:0], 0
	for {
		start, end := finder.next(text, done)
		if start == end {
			break
		}
		out = append(out, text[done:start]...)
		out = appendMarks(out, text[start:end])
		done = end
	}
	if done == 0 {
		return text, false
	}
	return append(out, text[done:]...), true
}

// appendMarks appends one Mark for each line of secret, which preserves line numbers.
func appendMarks(out, secret []byte) []byte {
	for line := range bytes.Lines(secret) {
		content := bytes.TrimRight(line, "\r\n")
		if len(content) > 0 {
			out = append(out, Mark...)
		}
		out = append(out, line[len(content):]...)
	}
	return out
}

// A rule locates a secret relative to an anchor string. find receives the anchor's span, text[at:after], and
// returns the secret's span, which is empty if there is no secret.
type rule struct {
	anchor  string
	anyCase bool
	find    func(text []byte, at, after int) (start, end int)
}

// A finder searches for the anchors of all rules in one pass.
type finder struct {
	rules   []rule
	anchors *substring.Set
}

var getFinder = sync.OnceValue(func() *finder {
	rules := append(buildNamedRules(), buildFormatRules()...)
	anchors := make([]string, len(rules))
	for i, r := range rules {
		anchors[i] = r.anchor
	}
	return &finder{rules, substring.NewSet(anchors...)}
})

// next returns the span of the first secret at or after from, or an empty span.
func (f *finder) next(text []byte, from int) (start, end int) {
	found := f.anchors.Find(text, from, func(index, at int) bool {
		r := &f.rules[index]
		if !r.anyCase && !ascii.HasPrefix(text[at:], r.anchor) || len(r.anchor) <= 4 && isInsideWord(text, at) {
			return false
		}
		start, end = r.find(text, at, at+len(r.anchor))
		start = max(start, from)
		return end > start
	})
	if found < 0 {
		return 0, 0
	}
	return start, end
}

// isInsideWord rejects a short anchor in "task-1" or "bypass", but not in dbPass, \nsk-1 or %3Dsk-1.
func isInsideWord(text []byte, at int) bool {
	before := ascii.At(text, at-1)
	return ascii.IsLetter(text[at]) && ascii.IsAlnum(before) &&
		(!ascii.IsUpper(text[at]) || !ascii.IsLower(before)) &&
		ascii.At(text, at-2) != '\\' && ascii.At(text, at-3) != '%' && ascii.At(text, at-6) != '\\'
}

func isBreak(c byte) bool  { return c == '\n' || c == '\r' }
func isName(c byte) bool   { return ascii.IsAlnum(c) || c == '_' || c == '-' }
func isBase64(c byte) bool { return ascii.IsAlnum(c) || c == '+' || c == '/' || c == '=' }
func isToken(c byte) bool  { return isName(c) || c == '.' }

// looksRandom reports whether value resembles a generated string more than a word or a name.
func looksRandom(value []byte) bool {
	upper := 0
	for _, c := range value {
		if ascii.IsDigit(c) {
			return true
		}
		if ascii.IsUpper(c) {
			upper++
		}
	}
	return upper > 2 && upper < len(value) || len(value) >= 20
}
