package results

import (
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// describeStructure returns the keys, types and sizes of document, to the greatest depth that fits in budget.
func describeStructure(document []byte, budget int) string {
	const maxDepth = 6
	root := buildOutline(document, maxDepth)
	for depth := maxDepth; ; depth-- {
		if text := root.format(depth); getEncodedSize(text) <= budget || depth == 1 {
			return takeExcerpt(text, 0, budget)
		}
	}
}

type node struct {
	key      string
	kind     string
	size     int    // the number of members or items, or the bytes of a long string
	children []node // an object's first members, or an array's first item
}

func buildOutline(value []byte, depth int) node {
	const maxKeys, longStringBytes = 30, 200
	var n node
	var children rawjson.Object
	switch value[0] {
	case 't', 'f':
		return node{kind: "boolean"}
	case 'n':
		return node{kind: "null"}
	case '"':
		n.kind = "string"
		if size := len(rawjson.String(value)); size > longStringBytes {
			n.size = size
		}
	case '{':
		members := rawjson.Members(value)
		n.kind, n.size, children = "object", len(members), members[:min(len(members), maxKeys)]
	case '[':
		items := rawjson.Items(value)
		n.kind, n.size = "array", len(items)
		if len(items) > 0 {
			children = rawjson.Object{{Value: items[0]}}
		}
	default:
		return node{kind: "number"}
	}
	if depth == 0 {
		return n
	}
	for _, member := range children {
		child := buildOutline(member.Value, depth-1)
		child.key = takeExcerpt(string(rawjson.Quote(member.Key)), 0, 60)
		n.children = append(n.children, child)
	}
	return n
}

func (n node) format(depth int) string {
	switch {
	case n.size == 0:
		return n.kind
	case n.kind == "string":
		return fmt.Sprintf("string of %d bytes", n.size)
	case n.kind == "array" && depth == 0:
		return "[" + formatCount(n.size, "item") + "]"
	case n.kind == "array":
		return "[" + formatCount(n.size, "item") + ", the first: " + n.children[0].format(depth-1) + "]"
	case depth == 0:
		return "{" + formatCount(n.size, "key") + "}"
	}
	var members []string
	for _, child := range n.children {
		members = append(members, child.key+": "+child.format(depth-1))
	}
	if omitted := n.size - len(n.children); omitted > 0 {
		members = append(members, fmt.Sprintf("… %d more keys", omitted))
	}
	return "{" + strings.Join(members, ", ") + "}"
}
