package tooldiff

import (
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	maxReferenceDepth = 32
	// The keys of two types in a valueSet. They differ from the canonical form of every enum value.
	integerTypeKey, numberTypeKey = "integer", "number"
)

// A schema maps each keyword of a JSON Schema to its value.
type schema map[string][]byte

// resolveSchema returns the keywords of raw, merged with those of its local $ref or its only allOf item in root.
func resolveSchema(root, raw []byte) schema {
	keywords := schema(indexMembers(raw))
	for range maxReferenceDepth {
		var target []byte
		pointer, isLocal := strings.CutPrefix(rawjson.String(keywords["$ref"]), "#")
		if allOf := rawjson.Items(keywords["allOf"]); len(allOf) == 1 {
			target = allOf[0]
			delete(keywords, "allOf")
		} else if isLocal {
			target = root
			for _, token := range strings.Split(pointer, "/")[1:] {
				target = rawjson.Get(target, strings.NewReplacer("~1", "/", "~0", "~").Replace(token))
			}
			if target != nil {
				delete(keywords, "$ref")
			}
		}
		if target == nil {
			break
		}
		merged := indexMembers(target)
		maps.Copy(merged, keywords)
		keywords = merged
	}
	return keywords
}

func (s schema) isUnion() bool { return s["anyOf"] != nil || s["oneOf"] != nil }

// listAlternatives returns a schema for each branch of a union or each of several types, with the keywords beside it.
func (s schema) listAlternatives() (alternatives [][]byte) {
	intersection := maps.Clone(s)
	branches := slices.Concat(rawjson.Items(s["anyOf"]), rawjson.Items(s["oneOf"]))
	delete(intersection, "anyOf")
	delete(intersection, "oneOf")
	if len(branches) == 0 {
		for _, typeName := range rawjson.Items(s["type"]) {
			branches = append(branches, rawjson.Set(nil, "type", typeName))
		}
	}
	if len(branches) == 0 {
		branches = [][]byte{nil}
	}
	for _, branch := range branches {
		members := rawjson.Members(branch)
		for _, keyword := range slices.Sorted(maps.Keys(intersection)) {
			if members.Get(keyword) == nil {
				members = members.Set(keyword, intersection[keyword])
			}
		}
		alternatives = append(alternatives, members.JSON())
	}
	return alternatives
}

// listTypes returns the types that s accepts, or nil if it accepts all.
func (s schema) listTypes() valueSet {
	if s["type"] == nil {
		return nil
	}
	types := valueSet{}
	for _, typeName := range append(rawjson.Items(s["type"]), s["type"]) {
		if rawjson.IsString(typeName) {
			types[rawjson.String(typeName)] = typeName
		}
	}
	return types
}

// listValues returns the values of enum or const, or nil if s has neither.
func (s schema) listValues() valueSet {
	if s["const"] != nil {
		return valueSet{canonicalize("", s["const"]): s["const"]}
	}
	if s["enum"] == nil {
		return nil
	}
	values := valueSet{}
	for _, value := range rawjson.Items(s["enum"]) {
		values[canonicalize("", value)] = value
	}
	return values
}

func (s schema) indexRequiredNames() map[string]bool {
	names := map[string]bool{}
	for _, name := range rawjson.Items(s["required"]) {
		names[rawjson.String(name)] = true
	}
	return names
}
