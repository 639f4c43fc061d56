package rawjson

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// String returns the text of a JSON string, and "" for any other value.
func String(value []byte) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	if inner := value[1 : len(value)-1]; bytes.IndexByte(inner, '\\') < 0 {
		return string(inner)
	}
	var s string
	_ = json.Unmarshal(value, &s) // an invalid string yields ""
	return s
}

// IsString reports whether value is a JSON string.
func IsString(value []byte) bool { return getByteAt(value, 0) == '"' }

// IsObject reports whether value is a JSON object.
func IsObject(value []byte) bool { return getByteAt(value, 0) == '{' }

// Quote returns s as a JSON string.
func Quote(s string) []byte { return AppendQuote(make([]byte, 0, len(s)+2), s) }

// AppendQuote appends s as a JSON string.
func AppendQuote(dst []byte, s string) []byte {
	if !utf8.ValidString(s) {
		return append(dst, Marshal(s)...)
	}
	rest := unsafe.Slice(unsafe.StringData(s), len(s)) //nolint:gosec // it is only read
	dst = append(slices.Grow(dst, len(s)+2), '"')
	for {
		end := skipUnescaped(rest, 0)
		dst = append(dst, rest[:end]...)
		if end == len(rest) {
			return append(dst, '"')
		}
		switch c := rest[end]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\b', '\t', '\n', '\f', '\r':
			dst = append(dst, '\\', "btn_fr"[c-'\b'])
		default:
			dst = hex.AppendEncode(append(dst, `\u00`...), rest[end:end+1])
		}
		rest = rest[end+1:]
	}
}

// Marshal encodes value without escaping <, > and &. It panics if the type of value cannot be encoded.
func Marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return out.Bytes()[:out.Len()-1]
}
