package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

type kind string

const (
	kindNull   kind = "null"
	kindBool   kind = "true or false"
	kindNumber kind = "a number"
	kindString kind = "a string"
	kindArray  kind = "an array"
	kindObject kind = "an object"
)

// A node is a value in a JSON or TOML file. A nil node represents an absent value.
type node struct {
	key      string // the key in the parent object, or the index in the parent array
	kind     kind
	text     string // the value of a string, or the source text of another scalar
	children []*node
	line     int
}

// get returns the value of the first of keys that is present and not null in the object n.
func (n *node) get(keys ...string) *node {
	if n == nil || n.kind != kindObject {
		return nil
	}
	for _, key := range keys {
		for _, child := range n.children {
			if child.key == key && child.kind != kindNull {
				return child
			}
		}
	}
	return nil
}

func (n *node) getPath(keys []string) *node {
	for _, key := range keys {
		n = n.get(key)
	}
	return n
}

func (n *node) hasKind(k kind) bool { return n != nil && n.kind == k }

// isComment reports whether key is a conventional substitute for a JSON comment, such as "//" or "_comment".
func isComment(key string) bool {
	unprefixedKey := strings.TrimLeft(key, "_$")
	return strings.HasPrefix(key, "//") || strings.HasPrefix(key, "#") || unprefixedKey == "" && key != "" ||
		unprefixedKey != key && (strings.HasPrefix(unprefixedKey, "comment") || strings.HasPrefix(unprefixedKey, "note"))
}

// A reader converts nodes to typed values and records the first error.
type reader struct {
	path    string
	err     error
	notices []string
}

func (r *reader) newErrorAt(n *node, format string, args ...any) error {
	return &Error{r.path, n.line, fmt.Sprintf(format, args...)}
}

func (r *reader) failAt(n *node, format string, args ...any) {
	if r.err == nil {
		r.err = r.newErrorAt(n, format, args...)
	}
}

func (r *reader) warnAt(n *node, format string, args ...any) {
	r.notices = append(r.notices, r.newErrorAt(n, format, args...).Error())
}

func (r *reader) expectKind(n *node, expected kind) bool {
	if n != nil && n.kind != expected {
		r.failAt(n, "%q must be %s, not %s", n.key, expected, n.kind)
	}
	return n.hasKind(expected)
}

// readMembers returns the members of the object n, without comment keys. A duplicate key is an error, because clients
// disagree on which value applies.
func (r *reader) readMembers(n *node) []*node {
	if !r.expectKind(n, kindObject) {
		return nil
	}
	var members []*node
	seen := make(map[string]*node, len(n.children))
	for _, child := range n.children {
		if isComment(child.key) {
			continue
		}
		if first := seen[child.key]; first != nil {
			r.failAt(child, "duplicate key %q, also on line %d; remove or rename one", child.key, first.line)
		}
		seen[child.key] = child
		members = append(members, child)
	}
	return members
}

// readString returns the value of a string, or the source text of a number or boolean.
func (r *reader) readString(n *node) string {
	if n == nil || n.kind != kindNumber && n.kind != kindBool && !r.expectKind(n, kindString) {
		return ""
	}
	// "C:\tools\new" is valid JSON, for a path with a tab and a line break in it.
	if s := n.text; len(s) > 2 && s[1] == ':' && strings.ContainsAny(s[2:3], "\b\f\n\r\t") {
		r.failAt(n, `%q contains a Windows path whose backslashes were read as escapes; write \\ or / for each`, n.key)
	}
	return n.text
}

// readStrings reads an array of strings. It treats a scalar as an array of one element.
func (r *reader) readStrings(n *node) []string {
	if n == nil {
		return nil
	}
	if n.kind != kindArray {
		if n.kind == kindObject {
			r.expectKind(n, kindArray)
		}
		return []string{r.readString(n)}
	}
	texts := make([]string, len(n.children))
	for i, child := range n.children {
		texts[i] = r.readString(child)
	}
	return texts
}

// readStringMap reads an object of strings, and omits null values.
func (r *reader) readStringMap(n *node) map[string]string {
	values := map[string]string{}
	if n.hasKind(kindArray) && len(n.children) == 0 {
		return values
	}
	for _, member := range r.readMembers(n) {
		if member.kind != kindNull {
			values[member.key] = r.readString(member)
		}
	}
	return values
}

func (r *reader) readBool(n *node) bool {
	if n == nil {
		return false
	}
	value, err := strconv.ParseBool(n.text)
	if err != nil {
		r.expectKind(n, kindBool)
	}
	return value
}

// readDuration reads a string such as "90s", or a number in the given unit. If unit is zero, a number below 1000 is
// in seconds and any other is in milliseconds, which matches the clients' defaults.
func (r *reader) readDuration(n *node, unit time.Duration) time.Duration {
	if n == nil {
		return 0
	}
	d, err := time.ParseDuration(strings.ReplaceAll(n.text, " ", ""))
	if number, numberErr := strconv.ParseFloat(n.text, 64); numberErr == nil && number >= 0 && number < 1e9 {
		if unit == 0 {
			unit = time.Second
			if number >= 1000 {
				unit = time.Millisecond
			}
		}
		d, err = time.Duration(number*float64(unit)), nil
	}
	if err != nil || d < 0 {
		r.failAt(n, `%q must be a duration such as "30s" or "10m"`, n.key)
	}
	return d
}
