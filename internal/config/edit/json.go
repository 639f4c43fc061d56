package edit

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// JSON is the text of a valid JSON file, which may have comments and trailing commas. Its methods splice the text and
// return the result.
type JSON []byte

// An element is an object member or an array item.
type element struct {
	key   string
	start int
	value *hujson.Value
}

func listElements(container *hujson.Value) []element {
	var elements []element
	switch v := container.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			member := &v.Members[i]
			elements = append(elements,
				element{member.Name.Value.(hujson.Literal).String(), member.Name.StartOffset, &member.Value})
		}
	case *hujson.Array:
		for i := range v.Elements {
			elements = append(elements, element{"", v.Elements[i].StartOffset, &v.Elements[i]})
		}
	}
	return elements
}

// find returns the value at the longest existing prefix of keys, and the remaining keys.
func (t JSON) find(keys []string) (found *hujson.Value, rest []string) {
	// The newline terminates a final line comment. Text without a value parses to a nil Value.
	root, err := hujson.Parse(slices.Concat(t, []byte("\n")))
	if err != nil {
		root = hujson.Value{}
	}
	found = &root
	for ; len(keys) > 0; keys = keys[1:] {
		elements := listElements(found)
		i := slices.IndexFunc(elements, func(e element) bool { return e.key == keys[0] })
		if i < 0 {
			break
		}
		found = elements[i].value
	}
	return found, keys
}

// Get returns the source text of the value at the key path keys, or nil.
func (t JSON) Get(keys ...string) []byte {
	found, rest := t.find(keys)
	if len(rest) > 0 || found.Value == nil {
		return nil
	}
	return t[found.StartOffset:found.EndOffset]
}

// IsNonEmptyArray reports whether the value at the key path keys is an array with at least one item.
func (t JSON) IsNonEmptyArray(keys ...string) bool {
	found, rest := t.find(keys)
	return len(rest) == 0 && len(listElements(found)) > 0 && found.Value.Kind() == '['
}

func (t JSON) replace(start, end int, text string) JSON {
	return slices.Concat(t[:start], []byte(text), t[end:])
}

func (t JSON) detectNewline() string {
	if bytes.Contains(t, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// getIndentAt returns the indentation of the line that contains offset.
func (t JSON) getIndentAt(offset int) string {
	line := t[bytes.LastIndexByte(t[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// A style is the formatting that a file already uses.
type style struct{ newline, indentUnit string }

func (t JSON) detectStyle() style {
	detected := style{newline: t.detectNewline(), indentUnit: "  "}
	root, _ := t.find(nil)
	if elements := listElements(root); len(elements) > 0 {
		detected.indentUnit = cmp.Or(t.getIndentAt(elements[0].start), detected.indentUnit)
	}
	return detected
}

// formatValue formats value with one line for each object member. An array of scalars stays on one line.
func (s style) formatValue(value []byte, indent string) string {
	var parts []string
	for _, member := range rawjson.Members(value) {
		parts = append(parts, string(rawjson.Quote(member.Key))+": "+s.formatValue(member.Value, indent+s.indentUnit))
	}
	items := rawjson.Items(value)
	for _, item := range items {
		parts = append(parts, s.formatValue(item, indent+s.indentUnit))
	}
	switch {
	case len(parts) == 0:
		return string(value)
	case len(items) > 0 && !rawjson.IsObject(items[0]):
		return "[" + strings.Join(parts, ", ") + "]"
	}
	line := s.newline + indent + s.indentUnit
	return string(value[:1]) + line + strings.Join(parts, ","+line) + s.newline + indent + string(value[len(value)-1:])
}

// Set sets the member at the key path keys to value, and creates any missing parent objects.
func (t JSON) Set(value []byte, keys ...string) JSON {
	found, rest := t.find(keys)
	if found.Value == nil {
		if len(t) > 0 && !bytes.HasSuffix(t, []byte("\n")) {
			t = t.replace(len(t), len(t), t.detectNewline())
		}
		return t.replace(len(t), len(t), "{}"+t.detectNewline()).Set(value, keys...)
	}
	for ; len(rest) > 1 || len(rest) == 1 && found.Value.Kind() != '{'; rest = rest[:len(rest)-1] {
		value = rawjson.Set([]byte("{}"), rest[len(rest)-1], value)
	}
	if len(rest) == 0 {
		formatted := t.detectStyle().formatValue(value, t.getIndentAt(found.StartOffset))
		return t.replace(found.StartOffset, found.EndOffset, formatted)
	}
	return t.insert(found, rawjson.Member{Key: rest[0], Value: value})
}

// Append appends item to the array at the key path keys, which it creates if necessary.
func (t JSON) Append(item []byte, keys ...string) JSON {
	if found, rest := t.find(keys); len(rest) == 0 && found.Value.Kind() == '[' {
		return t.insert(found, rawjson.Member{Value: item})
	}
	return t.Set(rawjson.Array([][]byte{item}), keys...)
}

// insert appends members to container, an object or an array. For an array, it ignores their keys.
func (t JSON) insert(container *hujson.Value, members ...rawjson.Member) JSON {
	elements, closing, style := listElements(container), container.EndOffset-1, t.detectStyle()
	outerIndent := t.getIndentAt(container.StartOffset)
	indent := outerIndent + style.indentUnit
	isMultiline := len(elements) == 0 || bytes.Contains(t[container.StartOffset:closing], []byte("\n"))
	var last element
	if len(elements) > 0 {
		last = elements[len(elements)-1]
		if bytes.Contains(t[container.StartOffset:last.start], []byte("\n")) {
			indent = t.getIndentAt(last.start)
		}
	}
	parts := make([]string, len(members))
	for i, member := range members {
		keyPrefix := ""
		if container.Value.Kind() == '{' {
			keyPrefix = string(rawjson.Quote(member.Key)) + ": "
		}
		parts[i] = " " + keyPrefix + string(member.Value)
		if isMultiline {
			parts[i] = style.newline + indent + keyPrefix + style.formatValue(member.Value, indent)
		}
	}
	text := strings.Join(parts, ",")
	end := len(bytes.TrimRight(t[:closing], " \t\r\n")) // after any comment
	if len(elements) == 0 {
		return t.replace(end, closing, text+style.newline+outerIndent)
	}
	if hasTrailingComma := last.value.AfterExtra != nil; hasTrailingComma {
		return t.replace(end, end, text+",")
	}
	return t.replace(end, end, text).replace(last.value.EndOffset, last.value.EndOffset, ",")
}

// Remove deletes the member at the key path keys, and preserves the comments around it.
func (t JSON) Remove(keys ...string) JSON {
	parent := keys[:len(keys)-1]
	container, rest := t.find(parent)
	elements := listElements(container)
	i := slices.IndexFunc(elements, func(e element) bool { return e.key == keys[len(parent)] })
	if i < 0 || len(rest) > 0 {
		return t
	}
	getCommaOffset := func(e element) int { return e.value.EndOffset + len(e.value.AfterExtra) }
	target := elements[i]
	hasComma := i < len(elements)-1 || target.value.AfterExtra != nil
	if hasComma {
		t = t.replace(getCommaOffset(target), getCommaOffset(target)+1, "")
	}
	start, end := len(bytes.TrimRight(t[:target.start], " \t")), target.value.EndOffset
	if t[start-1] == '\n' {
		restOfLine, _, _ := bytes.Cut(t[end:], []byte("\n"))
		previousEnd := len(bytes.TrimRight(t[:start], " \t\r\n"))
		switch {
		case len(bytes.TrimSpace(restOfLine)) == 0:
			end += len(restOfLine) + 1
		case !hasComma && i > 0 && previousEnd == getCommaOffset(elements[i-1])+1 && restOfLine[0] == '}':
			start = previousEnd // restores the closing brace to its position before the member was inserted
		default:
			start = target.start
		}
	}
	t = t.replace(start, end, "")
	if !hasComma && i > 0 {
		t = t.replace(getCommaOffset(elements[i-1]), getCommaOffset(elements[i-1])+1, "")
	}
	container, _ = t.find(parent)
	if len(bytes.TrimSpace(t[container.StartOffset+1:container.EndOffset-1])) == 0 {
		t = t.replace(container.StartOffset+1, container.EndOffset-1, "")
	}
	return t
}
