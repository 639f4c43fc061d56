package results

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	maxPathBytes          = 2000
	maxDescendantSegments = 2 // each one multiplies the number of visited values

	quotedPattern = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
	pathHelp      = `write it as $.items[0].name, with [*], [10:20], [-1], ["any key"], ["a","b"] or ` +
		`[?(@.state=="open" && @.id>3)] where needed`
)

var getPathTokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(quotedPattern + `|\[\s*\]|\.\.?|[\[\]]|[^.\[\]"']+|.`)
})

// normalizePath converts a JSON Pointer, or a path with a shorthand that RFC 9535 lacks, to JSONPath. The shorthands
// are a missing $, any key after a period, items.0 for items[0], and jq's .[0] and [].
func normalizePath(path string) string {
	var out strings.Builder
	out.WriteString("$")
	if pointer, ok := strings.CutPrefix(path, "/"); ok {
		for key := range strings.SplitSeq(pointer, "/") {
			out.WriteString(formatKeySelector(strings.NewReplacer("~1", "/", "~0", "~").Replace(key)))
		}
		return out.String()
	}
	if path == "$" || strings.HasPrefix(path, "$.") || strings.HasPrefix(path, "$[") {
		path = path[1:]
	}
	depth := 0
	for _, token := range getPathTokenPattern().FindAllString(path, -1) {
		switch {
		case token == "[":
			depth++
		case token == "]":
			depth--
		case depth > 0 || token == "..":
		case token == ".":
			token = ""
		case token == "*" || token[0] == '[':
			token = "[*]"
		case token[0] == '"' || token[0] == '\'':
			token = "[" + token + "]"
		default:
			token = formatKeySelector(token)
		}
		out.WriteString(token)
	}
	return out.String()
}

// formatKeySelector returns a selector for the member key, which also selects an array element if key is a number.
func formatKeySelector(key string) string {
	selector := string(rawjson.Quote(key))
	if key == "0" || key != "" && key[0] != '0' && len(key) < 10 && strings.Trim(key, "0123456789") == "" {
		selector += "," + key
	}
	return "[" + selector + "]"
}

// selectPath returns the values that path selects in text. A single string is unquoted, and several values are an
// array with one value on each line, in document order.
func selectPath(text, path string) (string, error) {
	document, _ := parseDocument(text)
	switch {
	case document == nil:
		return "", errors.New("path requires JSON, and this result is not JSON: use grep, line or offset")
	case len(path) > maxPathBytes || strings.Count(path, "..") > maxDescendantSegments:
		return "", fmt.Errorf("path may have at most %d bytes and %d uses of \"..\"", maxPathBytes,
			maxDescendantSegments)
	}
	value, expression, err := decodeForQuery(document, normalizePath(path))
	if err != nil {
		return "", fmt.Errorf("path cannot be applied to this result: %w", err)
	}
	query, err := jsonpath.Parse(expression)
	if err != nil {
		return "", fmt.Errorf("invalid path %q: %s", takePrefix(path, 200), pathHelp)
	}
	root := &rawNode{raw: document}
	values := root.selectRaw(query, value)
	segments := query.Query().Segments()
	switch {
	case len(values) == 0:
		return "", explainEmptySelection(root, segments, value)
	case slices.ContainsFunc(segments, isPlural):
		lines := make([]string, len(values))
		for i, raw := range values {
			lines[i] = string(compactJSON(raw))
		}
		return "[" + strings.Join(lines, ",\n") + "]", nil
	case rawjson.IsString(values[0]):
		return rawjson.String(values[0]), nil
	}
	return string(values[0]), nil
}

// isPlural reports whether segment can select more than one child of a value.
func isPlural(segment *spec.Segment) bool {
	nameCount, indexCount := 0, 0
	for _, selector := range segment.Selectors() {
		switch selector.(type) {
		case spec.Name:
			nameCount++
		case spec.Index:
			indexCount++
		default:
			return true
		}
	}
	return segment.IsDescendant() || nameCount > 1 || indexCount > 1
}

// explainEmptySelection names the first segment that selects nothing, and the structure that it was applied to.
func explainEmptySelection(root *rawNode, segments []*spec.Segment, value any) error {
	parent, step := root.raw, 1
	for ; step < len(segments); step++ {
		values := root.selectRaw(jsonpath.New(spec.Query(true, segments[:step]...)), value)
		if len(values) == 0 {
			break
		}
		parent = values[0]
	}
	return fmt.Errorf("step %d of the path finds nothing in %s", step, describeStructure(parent, 1000))
}

// A rawNode is a JSON value as it was written. Its children are parsed on first use.
type rawNode struct {
	raw      []byte
	children []rawNode
	indexes  map[string]int // of an object's members in children
}

// selectRaw runs query on value, the decoded form of n, and returns the raw text of the results in document order.
func (n *rawNode) selectRaw(query *jsonpath.Path, value any) [][]byte {
	type result struct {
		position []int
		raw      []byte
	}
	var results []result
	for _, located := range query.SelectLocated(value) {
		current, position := n, make([]int, len(located.Path))
		for depth, selector := range located.Path {
			position[depth] = current.findChild(selector)
			current = &current.children[position[depth]]
		}
		results = append(results, result{position, current.raw})
	}
	slices.SortStableFunc(results, func(a, b result) int { return slices.Compare(a.position, b.position) })
	values := make([][]byte, len(results))
	for i, r := range results {
		values[i] = r.raw
	}
	return values
}

// findChild returns the index in n.children that selector denotes. Of duplicate keys the last counts, as in decoding.
func (n *rawNode) findChild(selector spec.NormalSelector) int {
	if n.children == nil {
		n.indexes = map[string]int{}
		for i, member := range rawjson.Members(n.raw) {
			n.children, n.indexes[member.Key] = append(n.children, rawNode{raw: member.Value}), i
		}
		for _, item := range rawjson.Items(n.raw) {
			n.children = append(n.children, rawNode{raw: item})
		}
	}
	if name, ok := selector.(spec.Name); ok {
		return n.indexes[string(name)]
	}
	index, _ := selector.(spec.Index)
	return (int(index) + len(n.children)) % len(n.children)
}
