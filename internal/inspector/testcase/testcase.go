// Package testcase appends cases to a file in the format of `patchbay test`.
package testcase

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Server says how a test file selects one server: by Spec, by ConfigFile, or else by the default config files.
type Server struct {
	Name string
	// Spec is a --with value that starts with Name and "=".
	Spec       string
	ConfigFile string
}

// Append returns the test file existing with cases added and servers selected. If existing is blank, it returns a
// new file. Comments are preserved, and a case whose name is taken gets a numeric suffix.
func Append(existing []byte, servers []Server, cases []json.RawMessage) ([]byte, error) {
	isNew := len(bytes.TrimSpace(existing)) == 0
	if isNew {
		existing = []byte("version: 1\n")
	}
	var document yaml.Node
	if err := yaml.Load(existing, &document); err != nil {
		return nil, err
	}
	if len(document.Content) != 1 || findValue(document.Content[0], "version").Value != "1" {
		return nil, errors.New(`not a test file: expected "version: 1"`)
	}
	root := document.Content[0]
	for _, server := range servers {
		if err := selectServer(root, server, isNew); err != nil {
			return nil, err
		}
	}
	list, err := getOrAddSequence(root, "cases")
	if err != nil {
		return nil, err
	}
	list.Style = 0 // `cases: []` becomes a block sequence
	for _, testCase := range cases {
		node := convertJSON(testCase)
		makeNameUnique(findValue(node, "name"), list.Content)
		list.Content = append(list.Content, node)
	}
	return yaml.Dump(&document, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

// selectServer makes root select server. It fails if that would change the servers of the existing cases.
func selectServer(root *yaml.Node, server Server, isNew bool) error {
	specs, configFile := findValue(root, "with").Content, findValue(root, "config").Value
	usesDefaults := len(specs) == 0 && configFile == ""
	isListed := slices.ContainsFunc(specs, func(spec *yaml.Node) bool {
		return strings.HasPrefix(spec.Value, server.Name+"=") || server.Name+"="+spec.Value == server.Spec
	})
	switch {
	case isListed:
	case server.Spec != "" && (isNew || !usesDefaults):
		list, err := getOrAddSequence(root, "with")
		if err != nil {
			return err
		}
		list.Content = append(list.Content, newString(server.Spec))
	case server.ConfigFile != "" && configFile == "" && (isNew || !usesDefaults):
		root.Content = append(root.Content, newString("config"), newString(server.ConfigFile))
	case server.Spec == "" && server.ConfigFile == configFile && (configFile != "" || usesDefaults):
	default:
		return fmt.Errorf("the file selects its servers in a way that excludes %s; use another file name", server.Name)
	}
	return nil
}

func makeNameUnique(name *yaml.Node, cases []*yaml.Node) {
	usedNames := map[string]bool{}
	for _, testCase := range cases {
		usedNames[findValue(testCase, "name").Value] = true
	}
	for baseName, suffix := name.Value, 2; usedNames[name.Value]; suffix++ {
		name.Value = fmt.Sprintf("%s %d", baseName, suffix)
	}
}

// findValue returns the value of key in mapping, or a zero node.
func findValue(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func getOrAddSequence(mapping *yaml.Node, key string) (*yaml.Node, error) {
	value := findValue(mapping, key)
	switch {
	case value.Kind == yaml.SequenceNode:
		return value, nil
	case value.Kind == 0:
		mapping.Content = append(mapping.Content, newString(key), value)
	case value.ShortTag() != "!!null":
		return nil, fmt.Errorf("line %d: %q must be a list", value.Line, key)
	}
	value.Kind, value.Tag, value.Value = yaml.SequenceNode, "", ""
	return value, nil
}

// newString returns a string node. Text with control characters is double-quoted, which represents any string.
func newString(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text == "<<" || strings.ContainsAny(text, "\t\r") || strings.TrimLeft(text, " \n") != text {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// convertJSON converts value to a node, preserving key order and number literals.
func convertJSON(value []byte) *yaml.Node {
	node := &yaml.Node{}
	switch {
	case rawjson.IsString(value):
		return newString(rawjson.String(value))
	case rawjson.IsObject(value):
		node.Kind = yaml.MappingNode
		for _, member := range rawjson.Members(value) {
			node.Content = append(node.Content, newString(member.Key), convertJSON(member.Value))
		}
	case bytes.HasPrefix(value, []byte("[")):
		node.Kind = yaml.SequenceNode
		for _, item := range rawjson.Items(value) {
			node.Content = append(node.Content, convertJSON(item))
		}
	default:
		node.Kind, node.Value = yaml.ScalarNode, string(value)
	}
	return node
}
