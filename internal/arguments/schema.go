// Package arguments turns NAME=VALUE pairs into a tool's arguments, typed by its schema.
package arguments

import (
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// maxBranches bounds the traversal of a schema, whose references may form a cycle.
const maxBranches = 64

// A schema is the list of subschemas that apply to a value, with $ref, allOf, anyOf and oneOf expanded.
type schema struct {
	root     []byte
	branches []rawjson.Object
	index    memberIndex // shared by all schemas of root
}

// A memberIndex caches the members of the objects in one document, each identified by the address of its first byte.
// Without it, resolving every property or $ref of a schema would be quadratic.
type memberIndex map[*byte]map[string][]byte

// get returns the value at the key path keys in object, or nil.
func (index memberIndex) get(object []byte, keys ...string) []byte {
	for _, key := range keys {
		if len(object) == 0 {
			return nil
		}
		members, isCached := index[&object[0]]
		if !isCached {
			members = map[string][]byte{}
			for _, member := range rawjson.Members(object) {
				if members[member.Key] == nil {
					members[member.Key] = member.Value
				}
			}
			index[&object[0]] = members
		}
		object = members[key]
	}
	return object
}

func expandSchema(root []byte, subschemas ...[]byte) schema {
	return schema{root: root, index: memberIndex{}}.expand(subschemas...)
}

// expand returns the schema that consists of subschemas, which are in the same document as s.
func (s schema) expand(subschemas ...[]byte) schema {
	s.branches = nil
	for i := 0; i < len(subschemas) && i < maxBranches; i++ {
		branch := rawjson.Members(subschemas[i])
		if branch == nil {
			continue
		}
		s.branches = append(s.branches, branch)
		if pointer, isLocal := strings.CutPrefix(rawjson.String(branch.Get("$ref")), "#"); isLocal {
			path := strings.Split(pointer, "/")[1:]
			for j := range path {
				path[j] = strings.NewReplacer("~1", "/", "~0", "~").Replace(path[j])
			}
			subschemas = append(subschemas, s.index.get(s.root, path...))
		}
		for _, combinator := range []string{"allOf", "anyOf", "oneOf"} {
			subschemas = append(subschemas, rawjson.Items(branch.Get(combinator))...)
		}
	}
	return s
}

func (s schema) getKeywordValues(keyword string) (values [][]byte) {
	for _, branch := range s.branches {
		if value := branch.Get(keyword); value != nil {
			values = append(values, value)
		}
	}
	return values
}

func (s schema) getItemSchema() schema { return s.expand(s.getKeywordValues("items")...) }

func (s schema) getProperty(name string) schema {
	var subschemas [][]byte
	for _, properties := range s.getKeywordValues("properties") {
		if raw := s.index.get(properties, name); raw != nil {
			subschemas = append(subschemas, raw)
		}
	}
	if subschemas == nil {
		subschemas = s.getKeywordValues("additionalProperties")
	}
	return s.expand(subschemas...)
}

func (s schema) listPropertyNames() (names []string) {
	seen := map[string]bool{}
	for _, properties := range s.getKeywordValues("properties") {
		for _, m := range rawjson.Members(properties) {
			if !seen[m.Key] {
				seen[m.Key] = true
				names = append(names, m.Key)
			}
		}
	}
	return names
}

func (s schema) listEnumValues() [][]byte {
	enumValues := s.getKeywordValues("const")
	for _, enum := range s.getKeywordValues("enum") {
		enumValues = append(enumValues, rawjson.Items(enum)...)
	}
	return enumValues
}

// listTypes returns the JSON types that the value may have, or nil if the type is unconstrained.
func (s schema) listTypes() (listTypes []string) {
	add := func(name string) {
		if name != "" && !slices.Contains(listTypes, name) {
			listTypes = append(listTypes, name)
		}
	}
	for _, value := range s.getKeywordValues("type") {
		add(rawjson.String(value))
		for _, item := range rawjson.Items(value) {
			add(rawjson.String(item))
		}
	}
	for _, branch := range s.branches {
		if branch.Get("type") == nil {
			for _, enumValue := range (schema{branches: []rawjson.Object{branch}}).listEnumValues() {
				add(getJSONType(enumValue))
			}
		}
	}
	return listTypes
}

func getJSONType(value []byte) string {
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

func getRequiredNames(raw []byte) (names []string) {
	for _, name := range rawjson.Items(rawjson.Get(raw, "required")) {
		names = append(names, rawjson.String(name))
	}
	return names
}

// Names returns the names of a tool's arguments.
func Names(raw []byte) []string { return expandSchema(raw, raw).listPropertyNames() }

// Missing returns the names that the schema raw requires and that arguments lacks.
func Missing(raw, arguments []byte) (names []string) {
	members := rawjson.Members(arguments)
	for _, name := range getRequiredNames(raw) {
		if members.Get(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// Signature formats the arguments in the schema raw on one line, the required ones first.
func Signature(raw []byte) string {
	s, isRequired := expandSchema(raw, raw), map[string]bool{}
	for _, name := range getRequiredNames(raw) {
		isRequired[name] = true
	}
	var required, optional []string
	for _, name := range s.listPropertyNames() {
		if typeName := s.getProperty(name).formatType(true); isRequired[name] {
			required = append(required, name+": "+typeName)
		} else {
			optional = append(optional, name+"?: "+typeName)
		}
	}
	return strings.Join(append(required, optional...), ", ")
}

func (s schema) formatType(withItems bool) string {
	const maxEnumValues = 6
	var parts []string
	if enumValues := s.listEnumValues(); len(enumValues) <= maxEnumValues && s.isEnumeration() {
		for _, enumValue := range enumValues {
			parts = append(parts, text.Truncate(string(enumValue), 30))
		}
	}
	if parts != nil {
		return strings.Join(parts, "|")
	}
	for _, typeName := range s.listTypes() {
		if typeName == "array" && withItems {
			typeName = s.getItemSchema().formatType(false)
			if strings.Contains(typeName, "|") {
				typeName = "(" + typeName + ")"
			}
			typeName += "[]"
		}
		if typeName != "null" {
			parts = append(parts, typeName)
		}
	}
	if parts == nil {
		return "any"
	}
	return strings.Join(parts, "|")
}
