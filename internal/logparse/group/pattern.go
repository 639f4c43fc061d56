// Package group normalizes log entries to patterns, fingerprints them, and clusters similar patterns into groups.
package group

import (
	"bytes"

	"golang.org/x/text/unicode/norm"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
)

const (
	// placeholder replaces a variable part of a pattern. It is displayed as <*>.
	placeholder = '\x01'
	// maxPartBytes is the number of bytes of a message part that its pattern covers.
	maxPartBytes = 600
)

// Character classes of the bytes in a word. A byte without a class terminates the word.
const (
	letter = 1 << iota
	notHex
	digit
	dot
	slash
	joiner
	atSign
)

var classes = func() (table [256]uint8) {
	for c := range byte(0x80) {
		switch {
		case ascii.IsDigit(c):
			table[c] = digit
		case ascii.IsLetter(c) && ascii.ToLower(c) <= 'f':
			table[c] = letter
		case ascii.IsLetter(c):
			table[c] = letter | notHex
		case c == '.':
			table[c] = dot
		case c == '/' || c == '\\':
			table[c] = slash
		case c == '@':
			table[c] = atSign
		case ascii.OneOf(c, "_-$%+~#*"):
			table[c] = joiner
		}
	}
	return table
}()

// appendPattern appends the message with a placeholder for each variable part. The result depends only on the
// entry, never on other entries.
func appendPattern(pattern []byte, message *entry.Message, failure bool) []byte {
	start := len(pattern)
	for i, part := range message.Parts {
		if i > 0 {
			pattern = append(pattern, " | "...)
		}
		part = bytes.TrimSpace(part[:min(len(part), maxPartBytes)])
		if i == 0 && message.Status != nil || len(message.Status) > 0 && ascii.At(part, 0) == '/' {
			pattern = appendRequest(pattern, part)
		} else {
			pattern = appendPart(pattern, part, failure)
		}
	}
	if message.Status != nil {
		pattern = append(append(pattern, ' '), message.Status...)
	}
	return pattern[:start+len(bytes.TrimRight(pattern[start:], " "))]
}

// appendRequest appends an HTTP request without its query, with a placeholder for each ID segment of its path.
func appendRequest(pattern, request []byte) []byte {
	request, _, _ = bytes.Cut(request, []byte("?"))
	for segment := range bytes.SplitAfterSeq(request, []byte("/")) {
		name := bytes.TrimSuffix(segment, []byte("/"))
		isVersion := len(name) == 2 && name[0] == 'v'
		if !isVersion && bytes.ContainsAny(name, "0123456789@%") {
			pattern = append(append(pattern, placeholder), segment[len(name):]...)
		} else {
			pattern = append(pattern, segment...)
		}
	}
	return pattern
}

func appendPart(pattern, text []byte, failure bool) []byte {
	if !substring.IsASCII(text) { // macOS writes decomposed characters
		text = norm.NFC.Bytes(text)
	}
	w := patternWriter{pattern: pattern, start: len(pattern), failure: failure}
	for i := 0; i < len(text); {
		c := text[i]
		if classes[c] == 0 {
			i = w.writePunctuation(text, i)
			continue
		}
		end, class := i, uint8(0)
		for ; end < len(text) && classes[text[end]] != 0; end++ {
			class |= classes[text[end]]
		}
		if class == letter|notHex && ascii.At(text, end) == ' ' && w.isPlainWord(text[i:end]) {
			end = skipPlainWords(text, end+1)
			w.pattern = append(w.pattern, text[i:end]...)
			i = end
		} else {
			i = w.writeWord(text, i, end, class)
		}
	}
	return w.pattern
}

type patternWriter struct {
	pattern []byte
	start   int  // the offset of the current part in pattern
	failure bool // the entry has an explicit level of error or higher
}

func (w *patternWriter) getLastByte() byte {
	if n := len(w.pattern); n > w.start {
		return w.pattern[n-1]
	}
	return 0
}

// isPlainWord is the fast path for a lower-case word that follows another word.
func (w *patternWriter) isPlainWord(word []byte) bool {
	n := len(w.pattern)
	return n > 5 && w.pattern[n-1] == ' ' && w.pattern[n-2] != placeholder && string(w.pattern[n-5:]) != "user " &&
		ascii.IsLower(word[0]) && !isValueWord(word)
}

func isValueWord(word []byte) bool {
	switch string(word) {
	case "true", "false", "True", "False", "localhost":
		return true
	}
	return false
}

// writePlaceholder appends a placeholder unless only separators follow the previous one, so that a list of any
// length becomes one placeholder.
func (w *patternWriter) writePlaceholder() {
	part := w.pattern[w.start:]
	before := ascii.SpanBack(part, len(part), func(c byte) bool {
		return c == ' ' || c == ',' || c == ':' || c == '-' || c == '|' || c == '<'
	})
	if ascii.At(part, before-1) == placeholder {
		w.pattern = w.pattern[:w.start+before]
	} else {
		w.pattern = append(w.pattern, placeholder)
	}
}

// writePunctuation appends the punctuation at text[i], and returns the next offset.
func (w *patternWriter) writePunctuation(text []byte, i int) int {
	switch c := text[i]; {
	case c == 0xC2 && ascii.At(text, i+1) == 0xA0: // a no-break space
		i++
		fallthrough
	case c <= ' ':
		if last := w.getLastByte(); last != ' ' && last != 0 {
			w.pattern = append(w.pattern, ' ')
		}
		return i + 1
	case c == '"' || c == '\'' || c == '`':
		if end := w.findQuotedValueEnd(text, i); end > 0 {
			w.writePlaceholder()
			return end
		}
	case c == ']' || c == ')' || c == '}' || c == '>':
		if w.collapseBrackets(c) {
			return i + 1
		}
	}
	w.pattern = append(w.pattern, text[i])
	return i + 1
}

// findQuotedValueEnd returns the end offset of a quoted name or field value, or 0 for a quoted sentence.
func (w *patternWriter) findQuotedValueEnd(text []byte, open int) int {
	length := bytes.IndexByte(text[open+1:], text[open])
	end := open + length + 2
	if length < 0 || ascii.IsAlnum(ascii.At(text, open-1)) || ascii.IsAlnum(ascii.At(text, end)) {
		return 0
	}
	isField := w.getLastByte() == '=' || ascii.EndsInAny(w.pattern, `":`, `": `, ", request: ")
	if isField && !w.endsWithReasonKey() {
		return end
	}
	isKey := ascii.At(text, end) == ':' && ascii.OneOf(ascii.At(text, ascii.SpanBack(text, open, ascii.IsBlank)-1),
		"{,")
	value := text[open+1 : end-1]
	if isKey || w.endsWithReasonKey() || isSentence(value) || length > 0 && classes[value[0]] == 0 && value[0] < 0x80 {
		return 0
	}
	return end
}

// endsWithReasonKey reports whether the pattern ends with a key such as error=, whose value must be kept.
func (w *patternWriter) endsWithReasonKey() bool {
	key := bytes.TrimRight(w.pattern[w.start:], `=:" `)
	return entry.IsReasonKey(key[ascii.SpanBack(key, len(key), ascii.IsLetter):])
}

// isUserName reports whether word is the name in a phrase such as "for user NAME".
func (w *patternWriter) isUserName(word []byte) bool {
	return ascii.HasSuffix(w.pattern, " user ") &&
		ascii.EndsInAny(w.pattern[:len(w.pattern)-len(" user ")], " for", " by", " as", "invalid", "illegal") &&
		!ascii.IsAny(word, "from", "on", "at", "in", "with")
}

// collapseBrackets reduces a bracketed list of placeholders, which closer ends, to one placeholder.
func (w *patternWriter) collapseBrackets(closer byte) bool {
	part := w.pattern[w.start:]
	open := ascii.SpanBack(part, len(part), func(c byte) bool {
		return c == placeholder || c == ' ' || c == '-' || c == ','
	}) - 1
	opener := closer - 2
	if closer == ')' {
		opener = '('
	}
	if open < 0 || part[open] != opener {
		return false
	}
	if ascii.IsAlnum(ascii.At(part, open-1)) {
		if open == len(part)-1 { // a function call without arguments
			return false
		}
		w.pattern = append(w.pattern[:w.start+open+1], placeholder, closer)
	} else {
		w.pattern = w.pattern[:w.start+open]
		w.writePlaceholder()
	}
	return true
}

// writeWord appends text[start:end] or a placeholder for it, and returns the next offset.
func (w *patternWriter) writeWord(text []byte, start, end int, class uint8) int {
	if class&dot != 0 && class&slash == 0 || text[end-1] == '.' {
		end, class = trimTrailingDots(text[:end], start, class)
	}
	word, next := text[start:end], ascii.At(text, end)
	switch {
	case next == ':' && (ascii.HasPrefix(text[end:], "://") || len(word) == 1 && ascii.At(text, end+1) == '\\'),
		next == '?' && class&slash != 0:
		end = ascii.Span(text, end, func(c byte) bool { return c > ' ' && c < 0x80 && c != '"' && c != '\'' })
		end = ascii.SpanBack(text, end, func(c byte) bool { return ascii.OneOf(c, ".,;:)]") })
	case next == '=' && class&(letter|slash) == letter && !ascii.IsDigit(word[0]) && len(word) < 40 &&
		w.getLastByte() != '=':
		w.pattern = append(w.pattern, word...)
		return end
	case len(w.pattern) == w.start && next == ':' && class&^joiner == letter|notHex|dot: // a logger's name
		w.pattern = append(w.pattern, word...)
		return end
	case w.failure && class == digit && w.isHTTPErrorStatus(word):
		w.pattern = append(w.pattern, word[0], 'x', 'x')
		return end
	case w.getLastByte() == '=' && !w.endsWithReasonKey(), w.isUserName(word), isVariable(word, class, next),
		w.isValuePart(word, class, text[end:]):
	default:
		w.pattern = append(w.pattern, word...)
		return end
	}
	w.writePlaceholder()
	return end
}
