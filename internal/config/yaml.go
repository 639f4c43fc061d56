package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

// maxYAMLNodes limits the tree after aliases are expanded, which can grow it exponentially.
const maxYAMLNodes = 1_000_000

func isYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}

// parseYAML returns the servers and the Patchbay rules of a Continue or goose file. It drops all other keys.
func parseYAML(path string, data []byte) (*node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, explainYAMLError(path, data, err)
	}
	root := &node{kind: kindObject, line: 1}
	if len(document.Content) == 0 {
		return root, nil
	}
	converter := yamlConverter{}
	rootNode := converter.convert("the file", document.Content[0], 0)
	if converter.exceedsLimit {
		cause := fmt.Sprintf("the file expands to more than %d values or %d levels", maxYAMLNodes, maxNesting)
		return nil, &Error{Path: path, Cause: cause}
	}
	if !rootNode.hasKind(kindObject) {
		return rootNode, nil
	}
	for _, member := range rootNode.children {
		switch {
		case member.key == clients.GooseKey && member.hasKind(kindObject):
			member.children = slices.DeleteFunc(member.children, isGooseBuiltin)
		case member.key == clients.CommonKey && member.hasKind(kindArray):
			// A "uses" item refers to a block on Continue's hub, and has no name of its own.
			for _, item := range member.children {
				if uses := item.get("uses"); uses != nil && item.get("name") == nil {
					item.children = append(item.children, &node{key: "name", kind: kindString, text: uses.text})
				}
			}
		case member.key == "rules" && selectPatchbayRules(member) != nil:
		case !slices.Contains(clients.ListServersKeys(), member.key):
			continue
		}
		root.children = append(root.children, member)
	}
	return root, nil
}

// isGooseBuiltin reports whether entry is an extension that runs inside goose, not an MCP server.
func isGooseBuiltin(entry *node) bool {
	entryType := entry.get("type")
	return entryType != nil && slices.Contains([]string{"builtin", "platform", "frontend"}, entryType.text)
}

// explainYAMLError prefers a pasted Markdown fence or no-break space to err, which would not name it.
func explainYAMLError(path string, data []byte, err error) error {
	for i, line := range strings.Split(string(data), "\n") {
		if cause := explainInvalidCharacter([]byte(strings.TrimLeft(line, " -"))); cause != "" {
			return &Error{path, i + 1, "not valid YAML: " + cause}
		}
	}
	return &Error{Path: path, Cause: "not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")}
}

type yamlConverter struct {
	nodeCount    int
	exceedsLimit bool
}

func (c *yamlConverter) convert(key string, source *yaml.Node, depth int) *node {
	n := &node{key: key, line: source.Line, kind: kindNull}
	c.nodeCount++
	c.exceedsLimit = c.exceedsLimit || c.nodeCount > maxYAMLNodes || depth > maxNesting
	if c.exceedsLimit {
		return n
	}
	switch source.Kind {
	case yaml.AliasNode:
		return c.convert(key, source.Alias, depth+1)
	case yaml.MappingNode:
		n.kind, n.children = kindObject, c.convertMembers(source, depth)
	case yaml.SequenceNode:
		n.kind = kindArray
		for i, item := range source.Content {
			n.children = append(n.children, c.convert(fmt.Sprintf("%s[%d]", key, i), item, depth+1))
		}
	default:
		kindsByTag := map[string]kind{"!!null": kindNull, "!!bool": kindBool, "!!int": kindNumber,
			"!!float": kindNumber}
		n.kind, n.text = cmp.Or(kindsByTag[source.ShortTag()], kindString), source.Value
	}
	return n
}

// convertMembers converts the members of mapping. A merge key (<<) adds the members that mapping lacks.
func (c *yamlConverter) convertMembers(mapping *yaml.Node, depth int) (members []*node) {
	var merged []*node
	keys := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		member := c.convert(pair[0].Value, pair[1], depth+1)
		member.line = pair[0].Line
		switch {
		case pair[0].ShortTag() != "!!merge":
			members = append(members, member)
			keys[member.key] = true
		case member.hasKind(kindArray):
			for _, item := range member.children {
				merged = append(merged, item.children...)
			}
		default:
			merged = append(merged, member.children...)
		}
	}
	for _, member := range merged {
		if !keys[member.key] {
			members = append(members, member)
			keys[member.key] = true
		}
	}
	return members
}
