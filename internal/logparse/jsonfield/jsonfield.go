// Package jsonfield reads the fields of JSON log records in place. Unlike a JSON decoder, it accepts truncated and
// invalid input, which is common in logs, and returns the fields that precede the defect.
package jsonfield

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// A Value is a raw JSON value.
type Value struct {
	Raw    []byte
	Offset int // the offset of Raw in the enclosing object or array
}

// IsObject reports whether text starts like a JSON object with at least one field.
func IsObject(text []byte) bool {
	return ascii.At(text, 0) == '{' && ascii.At(text, ascii.Span(text, 1, isSpace)) == '"'
}

// IsWrapperKey reports whether loggers nest the record's own fields under key.
func IsWrapperKey(key []byte) bool {
	switch string(key) {
	case "fields", "@fields", "record", "log", "jsonPayload", "data", "context", "extra", "attr", "attributes",
		"Attributes", "properties", "payload", "_source":
		return true
	}
	return false
}

// Fields iterates over the top-level fields of object. Keys are not unescaped.
func Fields(object []byte) iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		if ascii.At(object, 0) != '{' {
			return
		}
		for at := ascii.Span(object, 1, isSeparator); ascii.At(object, at) == '"'; {
			keyEnd := skipString(object, at)
			start := ascii.Span(object, keyEnd, isSeparator)
			end, _ := SkipValue(object, start)
			if end == start || !yield(object[at+1:keyEnd-1], Value{object[start:end], start}) {
				return
			}
			at = ascii.Span(object, end, isSeparator)
		}
	}
}

// Elements iterates over the elements of v if it is an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for end := 1; ; {
			start := ascii.Span(v.Raw, end, isSeparator)
			end, _ = SkipValue(v.Raw, start)
			if end == start || !yield(Value{v.Raw[start:end], start}) {
				return
			}
		}
	}
}

// Get returns the field of v that is named key, or an empty Value.
func (v Value) Get(key string) Value {
	for name, value := range Fields(v.Raw) {
		if string(name) == key {
			return value
		}
	}
	return Value{}
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return ascii.At(v.Raw, 0) == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return ascii.At(v.Raw, 0) == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return ascii.At(v.Raw, 0) == '"' }

// Int returns the integer part of a non-negative number, which may be quoted.
func (v Value) Int() (value int, ok bool) {
	digits := bytes.Trim(v.Raw, `"`)
	value, end := ascii.ParseInt(digits, 0)
	return value, end > 0 && end < 10 && (end == len(digits) || digits[end] == '.')
}

// Text returns the content of a string, or nil for any other value. It allocates only to unescape.
func (v Value) Text() []byte {
	var buffer []byte
	return v.TextIn(&buffer)
}

// TextIn is like Text, but appends the unescaped content to buffer instead of allocating.
func (v Value) TextIn(buffer *[]byte) []byte {
	if !v.IsString() {
		return nil
	}
	content := bytes.TrimSuffix(v.Raw[1:], []byte(`"`))
	if bytes.IndexByte(content, '\\') < 0 {
		return content
	}
	start := len(*buffer)
	unquoted, err := jsontext.AppendUnquote(*buffer, v.Raw)
	if err != nil {
		return content
	}
	*buffer = unquoted
	return unquoted[start:len(unquoted):len(unquoted)]
}

// SkipValue returns the end offset of the value at text[start]. complete is false if text ends inside an object or
// an array.
func SkipValue(text []byte, start int) (end int, isComplete bool) {
	switch ascii.At(text, start) {
	case '"':
		return skipString(text, start), true
	case '{', '[':
		return skipContainer(text, start)
	}
	return ascii.Span(text, start, func(c byte) bool { return c > ' ' && c != ',' && c != '}' && c != ']' }), true
}

func skipContainer(text []byte, start int) (end int, isComplete bool) {
	depth := 0
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = skipString(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return at + 1, true
			}
		}
	}
	return len(text), false
}

func skipString(text []byte, start int) int {
	for at := start + 1; ; at++ {
		length := bytes.IndexByte(text[at:], '"')
		if length < 0 {
			return len(text)
		}
		at += length
		backslashes := at - ascii.SpanBack(text, at, func(c byte) bool { return c == '\\' })
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

func isSpace(c byte) bool     { return c <= ' ' }
func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }
