package normalize

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// A node is a JSON value that preserves key order and number literals.
type node struct {
	delim  json.Delim // '{', '[', or 0 for a scalar
	scalar any
	keys   []string
	values []*node
}

const maxDepth = 200

func parse(data []byte) (*node, error) {
	if !json.Valid(data) {
		return nil, errors.New("invalid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return parseValue(decoder, maxDepth)
}

func parseValue(decoder *json.Decoder, depth int) (*node, error) {
	token, err := decoder.Token()
	delim, isNested := token.(json.Delim)
	if err != nil || !isNested {
		return newScalar(token), err
	}
	if depth == 0 {
		return nil, errors.New("nested too deeply")
	}
	n := &node{delim: delim}
	for decoder.More() {
		if delim == '{' {
			key, _ := decoder.Token() // the data is valid, so this is a string
			n.keys = append(n.keys, key.(string))
		}
		value, err := parseValue(decoder, depth-1)
		if err != nil {
			return nil, err
		}
		n.values = append(n.values, value)
	}
	_, err = decoder.Token()
	return n, err
}

func newScalar(value any) *node     { return &node{scalar: value} }
func newObject() *node              { return &node{delim: '{'} }
func newArray(items ...*node) *node { return &node{delim: '[', values: items} }

func (n *node) isObject() bool { return n != nil && n.delim == '{' }
func (n *node) isArray() bool  { return n != nil && n.delim == '[' }

func (n *node) isBool() bool {
	return n != nil && (n.scalar == true || n.scalar == false)
}

func (n *node) isSchema() bool { return n.isObject() || n.isBool() }

func (n *node) getText() string {
	if n == nil {
		return ""
	}
	s, _ := n.scalar.(string)
	return s
}

// listChildren returns the values of an object or array.
func (n *node) listChildren() []*node {
	if n == nil {
		return nil
	}
	return n.values
}

func (n *node) has(text string) bool {
	return slices.ContainsFunc(n.listChildren(), func(item *node) bool { return item.getText() == text })
}

func (n *node) get(key string) *node {
	if n != nil {
		if i := slices.Index(n.keys, key); i >= 0 {
			return n.values[i]
		}
	}
	return nil
}

func (n *node) set(key string, value *node) *node {
	if i := slices.Index(n.keys, key); i >= 0 {
		n.values[i] = value
	} else {
		n.keys, n.values = append(n.keys, key), append(n.values, value)
	}
	return n
}

// getOrCreate returns the value of key. If it is missing or its JSON type is not that of empty, it is set to empty.
func (n *node) getOrCreate(key string, defaultNode *node) *node {
	if value := n.get(key); value != nil && value.delim == defaultNode.delim {
		return value
	}
	n.set(key, defaultNode)
	return defaultNode
}

// remove deletes key and returns its value.
func (n *node) remove(key string) *node {
	value := n.get(key)
	if value != nil {
		i := slices.Index(n.keys, key)
		n.keys, n.values = slices.Delete(n.keys, i, i+1), slices.Delete(n.values, i, i+1)
	}
	return value
}

// resolve follows a reference within n, such as #/$defs/a.
func (n *node) resolve(ref string) *node {
	segments := strings.Split(unescapeRef(ref), "/")
	if segments[0] != "#" {
		return nil
	}
	for _, segment := range segments[1:] {
		if i, err := strconv.Atoi(segment); err == nil && n.isArray() && i >= 0 && i < len(n.values) {
			n = n.values[i]
		} else {
			n = n.get(strings.ReplaceAll(strings.ReplaceAll(segment, "~1", "/"), "~0", "~"))
		}
	}
	return n
}

func (n *node) String() string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	n.write(&out, func(value any) {
		_ = encoder.Encode(value) // encoding a parsed scalar cannot fail
		out.Truncate(out.Len() - len("\n"))
	})
	return out.String()
}

func (n *node) write(out *bytes.Buffer, writeScalar func(any)) {
	if n.delim == 0 {
		writeScalar(n.scalar)
		return
	}
	out.WriteRune(rune(n.delim))
	for i, value := range n.values {
		if i > 0 {
			out.WriteByte(',')
		}
		if n.delim == '{' {
			writeScalar(n.keys[i])
			out.WriteByte(':')
		}
		value.write(out, writeScalar)
	}
	if n.delim == '{' {
		out.WriteByte('}')
	} else {
		out.WriteByte(']')
	}
}
