// Package rawjson splits and joins JSON without decoding it,
// which preserves numbers, key order and unknown fields.
package rawjson

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// MaxDepth is the maximum nesting depth.
const MaxDepth = 1000

// Errors for rejected input.
var (
	ErrSyntax = errors.New("not valid JSON")
	ErrDepth  = fmt.Errorf("JSON is nested more than %d levels deep", MaxDepth)
	ErrType   = errors.New("JSON of the wrong type")
)

// The skip functions return the index after the skipped token or value, or one of these error codes.
const (
	syntaxError = -1
	depthError  = -2
)

// Check returns an error unless data is exactly one JSON value.
func Check(data []byte) error {
	return checkEnd(data, skipValue(data, skipSpace(data, 0), 0))
}

// Length returns the size of the JSON value that data starts with, or -1.
func Length(data []byte) int { return max(skipValue(data, 0, 0), -1) }

func checkEnd(data []byte, end int) error {
	switch {
	case end == depthError:
		return ErrDepth
	case end < 0 || skipSpace(data, end) != len(data):
		return ErrSyntax
	}
	return nil
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\n' || b[i] == '\t' || b[i] == '\r') {
		i++
	}
	return i
}

func getByteAt(b []byte, i int) byte {
	if i < len(b) {
		return b[i]
	}
	return 0
}

func skipValue(b []byte, i, depth int) int {
	switch getByteAt(b, i) {
	case '"':
		return skipString(b, i)
	case '{':
		_, end := skipObject(b, i, depth, nil)
		return end
	case '[':
		_, end := skipArray(b, i, depth, nil)
		return end
	case 't':
		return skipLiteral(b, i, "true")
	case 'f':
		return skipLiteral(b, i, "false")
	case 'n':
		return skipLiteral(b, i, "null")
	}
	return skipNumber(b, i)
}

// skipObject also appends the members to members, unless that is nil.
func skipObject(b []byte, i, depth int, members Object) (Object, int) {
	if depth >= MaxDepth {
		return nil, depthError
	}
	i = skipSpace(b, i+1)
	if getByteAt(b, i) == '}' {
		return members, i + 1
	}
	for getByteAt(b, i) == '"' {
		keyEnd := skipString(b, i)
		if keyEnd < 0 {
			break
		}
		colon := skipSpace(b, keyEnd)
		if getByteAt(b, colon) != ':' {
			break
		}
		start := skipSpace(b, colon+1)
		end := skipValue(b, start, depth+1)
		if end < 0 {
			return nil, end
		}
		if members != nil {
			members = append(members, newMember(b[i:keyEnd:keyEnd], b[start:end:end]))
		}
		i = skipSpace(b, end)
		if getByteAt(b, i) == '}' {
			return members, i + 1
		}
		if getByteAt(b, i) != ',' {
			break
		}
		i = skipSpace(b, i+1)
	}
	return nil, syntaxError
}

// skipArray also appends the items to items, unless that is nil.
func skipArray(b []byte, i, depth int, items [][]byte) ([][]byte, int) {
	if depth >= MaxDepth {
		return nil, depthError
	}
	i = skipSpace(b, i+1)
	if getByteAt(b, i) == ']' {
		return items, i + 1
	}
	for {
		end := skipValue(b, i, depth+1)
		if end < 0 {
			return nil, end
		}
		if items != nil {
			items = append(items, b[i:end:end])
		}
		i = skipSpace(b, end)
		if getByteAt(b, i) == ']' {
			return items, i + 1
		}
		if getByteAt(b, i) != ',' {
			return nil, syntaxError
		}
		i = skipSpace(b, i+1)
	}
}

func skipString(b []byte, i int) int {
	for i++; ; {
		i = skipUnescaped(b, i)
		switch getByteAt(b, i) {
		case '"':
			return i + 1
		case '\\':
			i = skipEscape(b, i)
			if i < 0 {
				return i
			}
		default:
			return syntaxError
		}
	}
}

// skipUnescaped returns the index of the next quote, backslash or control character.
// Strings make up most of a large payload, so it tests eight bytes at a time.
func skipUnescaped(b []byte, i int) int {
	const lowBits, highBits = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(b); i += 8 {
		w := binary.LittleEndian.Uint64(b[i:])
		if found := ((w - lowBits*' ') | ((w ^ lowBits*'"') - lowBits) |
			((w ^ lowBits*'\\') - lowBits)) &^ w & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}

func skipEscape(b []byte, i int) int {
	switch getByteAt(b, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		for j := i + 2; j < i+6; j++ {
			if c := getByteAt(b, j); !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'f') {
				return syntaxError
			}
		}
		return i + 6
	}
	return syntaxError
}

func skipLiteral(b []byte, i int, literal string) int {
	if end := i + len(literal); end <= len(b) && string(b[i:end]) == literal {
		return end
	}
	return syntaxError
}

func skipNumber(b []byte, i int) int {
	if getByteAt(b, i) == '-' {
		i++
	}
	if getByteAt(b, i) == '0' {
		i++
	} else {
		i = skipDigits(b, i)
	}
	if i >= 0 && getByteAt(b, i) == '.' {
		i = skipDigits(b, i+1)
	}
	if i >= 0 && getByteAt(b, i)|0x20 == 'e' {
		i++
		if getByteAt(b, i) == '+' || getByteAt(b, i) == '-' {
			i++
		}
		i = skipDigits(b, i)
	}
	return i
}

func skipDigits(b []byte, i int) int {
	if !isDigit(getByteAt(b, i)) {
		return syntaxError
	}
	for isDigit(getByteAt(b, i)) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
