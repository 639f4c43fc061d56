package rawjson

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unsafe"
)

// A Member is one key and its value. Both share memory with the parsed text,
// which must not transform while they are in use.
type Member struct {
	Key   string // with its escapes resolved
	Value []byte
	// rawKey is the quoted key as parsed, so that JSON preserves its escapes.
	rawKey []byte
}

func newMember(rawKey, value []byte) Member {
	key := unsafe.String(&rawKey[1], len(rawKey)-2) //nolint:gosec // a copy would cost one allocation per key
	if strings.IndexByte(key, '\\') >= 0 {
		key = String(rawKey)
	}
	return Member{key, value, rawKey}
}

// An Object contains the members of a JSON object in order, including duplicate keys.
type Object []Member

// Parse validates that data is one JSON object and returns its members.
// It uses scratch as their storage while they fit, which lets the caller avoid an allocation.
func Parse(data []byte, scratch Object) (Object, error) {
	start := skipSpace(data, 0)
	if getByteAt(data, start) != '{' {
		return nil, cmp.Or(Check(data), ErrType)
	}
	if scratch == nil {
		scratch = make(Object, 0, 4)
	}
	members, end := skipObject(data, start, 0, scratch[:0])
	if err := checkEnd(data, end); err != nil {
		return nil, err
	}
	return members, nil
}

// Members returns the members of data, or nil if data is not an object.
func Members(data []byte) Object {
	if len(data) == 0 {
		return nil
	}
	members, _ := Parse(data, nil)
	return members
}

// Items returns the items of data, or nil if data is not an array.
func Items(data []byte) [][]byte {
	start := skipSpace(data, 0)
	if getByteAt(data, start) != '[' {
		return nil
	}
	items, end := skipArray(data, start, 0, [][]byte{})
	if checkEnd(data, end) != nil {
		return nil
	}
	return items
}

// Get returns the value at a path of keys, or nil.
func Get(data []byte, path ...string) []byte {
	for _, key := range path {
		if len(data) == 0 {
			return nil
		}
		var scratch [8]Member
		members, _ := Parse(data, scratch[:])
		data = members.Get(key)
	}
	return data
}

// Get returns the value of key, or nil. For a duplicate key it returns the last value, as most decoders do.
func (o Object) Get(key string) []byte {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].Key == key {
			return o[i].Value
		}
	}
	return nil
}

// Set sets the value of key, in place if the key exists. A nil value removes the key.
func (o Object) Set(key string, value []byte) Object {
	if value == nil {
		return slices.DeleteFunc(o, func(m Member) bool { return m.Key == key })
	}
	found := false
	for i := range o {
		if o[i].Key == key {
			o[i].Value, found = value, true
		}
	}
	if found {
		return o
	}
	return append(o, Member{Key: key, Value: value})
}

// JSON serializes the object.
func (o Object) JSON() []byte {
	size := 2
	for _, m := range o {
		size += len(m.Key) + len(m.Value) + 4
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		if m.rawKey != nil {
			out = append(out, m.rawKey...)
		} else {
			out = AppendQuote(out, m.Key)
		}
		out = append(append(out, ':'), m.Value...)
	}
	return append(out, '}')
}

// Set returns the object data with key set to value, or removed when value is nil.
func Set(data []byte, key string, value []byte) []byte {
	return Members(data).Set(key, value).JSON()
}

// Array serializes items as a JSON array.
func Array(items [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

// FindDuplicateKey returns a duplicate key. The comparison ignores case,
// because encoding/json and other decoders match keys case-insensitively.
func (o Object) FindDuplicateKey() (key string, found bool) {
	if len(o) <= 8 {
		for i := range o {
			for j := range i {
				if strings.EqualFold(o[i].Key, o[j].Key) {
					return o[i].Key, true
				}
			}
		}
		return "", false
	}
	seen := make(map[string]bool, len(o))
	for _, m := range o {
		folded := strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, m.Key)
		if seen[folded] {
			return m.Key, true
		}
		seen[folded] = true
	}
	return "", false
}
