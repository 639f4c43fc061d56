package arguments

import (
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxSimplifiedNodes bounds the size of a simplified schema, whose references may be recursive.
const maxSimplifiedNodes = 300

// Simplify reduces inputSchema to the keywords that every grammar compiler supports: type, enum, anyOf, items,
// properties and required. References are inlined, alternatives are merged, and required properties come first.
// Every value that is valid for inputSchema and uses only declared properties remains valid.
func Simplify(inputSchema []byte) []byte {
	const maxDepth = 5
	root, remainingNodes := expandSchema(inputSchema, inputSchema), maxSimplifiedNodes
	if root.getKeywordValues("properties") != nil && root.listPropertyNames() == nil && !root.allowsExtraProperties() {
		return []byte(`{"type":"object","properties":{},"additionalProperties":false}`)
	}
	return root.simplifyObject(maxDepth, &remainingNodes)
}

func (s schema) simplifyValue(depth int, remainingNodes *int) []byte {
	*remainingNodes--
	types := s.listTypes()
	if types == nil || s.hasUntypedAlternative() {
		types = []string{"string", "number", "boolean", "array", "object"}
	} else if s.isEnumeration() {
		return rawjson.Set(nil, "enum", rawjson.Array(s.listEnumValues()))
	}
	var alternatives [][]byte
	for _, name := range types {
		alternative := rawjson.Set(nil, "type", rawjson.Quote(name))
		canDescend := depth > 0 && *remainingNodes > 0
		switch {
		case name == "object" && canDescend:
			alternative = s.simplifyObject(depth, remainingNodes)
		case name == "array" && canDescend && s.getItemSchema().listTypes() != nil &&
			s.getKeywordValues("prefixItems") == nil:
			alternative = rawjson.Set(alternative, "items", s.getItemSchema().simplifyValue(depth-1, remainingNodes))
		case !slices.Contains([]string{"string", "number", "integer", "boolean", "null", "array", "object"}, name):
			alternative = []byte(`{"type":"string"}`) // a type of the server's own invention, such as "file"
		}
		alternatives = append(alternatives, alternative)
	}
	if len(alternatives) == 1 {
		return alternatives[0]
	}
	return rawjson.Set(nil, "anyOf", rawjson.Array(alternatives))
}

// isEnumeration reports whether the listed choices are the only values allowed, apart from null.
func (s schema) isEnumeration() bool {
	return s.listEnumValues() != nil && !slices.ContainsFunc(s.branches, func(branch rawjson.Object) bool {
		typeName := branch.Get("type")
		return typeName != nil && string(typeName) != `"null"` && branch.Get("enum") == nil &&
			branch.Get("const") == nil
	})
}

func (s schema) simplifyObject(depth int, remainingNodes *int) []byte {
	names, requiredNames := s.listPropertyNames(), s.getCommonRequiredNames()
	if names == nil {
		return []byte(`{"type":"object"}`)
	}
	var properties rawjson.Object
	for _, name := range slices.Concat(requiredNames, names) {
		if properties.Get(name) == nil {
			properties = properties.Set(name, s.getProperty(name).simplifyValue(depth-1, remainingNodes))
		}
	}
	return rawjson.Object{}.
		Set("type", rawjson.Quote("object")).
		Set("properties", properties.JSON()).
		Set("required", rawjson.Marshal(append([]string{}, requiredNames...))).
		Set("additionalProperties", rawjson.Marshal(s.allowsExtraProperties())).
		JSON()
}

// getCommonRequiredNames returns, in the order of their declaration, the properties that every valid value has.
func (s schema) getCommonRequiredNames() []string {
	names := s.listPropertyNames()
	if s.getKeywordValues("anyOf") == nil && s.getKeywordValues("oneOf") == nil {
		var requiredNames []string // all branches apply at once
		for _, branch := range s.branches {
			requiredNames = append(requiredNames, getRequiredNames(branch.JSON())...)
		}
		return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(requiredNames, name) })
	}
	for _, branch := range s.branches {
		if branch.Get("properties") != nil {
			requiredNames := getRequiredNames(rawjson.Set(nil, "required", branch.Get("required")))
			names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(requiredNames, name) })
		}
	}
	return names
}

// allowsExtraProperties reports whether the schema explicitly accepts properties that it does not name.
func (s schema) allowsExtraProperties() bool {
	isAccepting := func(value []byte) bool { return string(value) != "false" }
	return s.getKeywordValues("patternProperties") != nil ||
		slices.ContainsFunc(s.getKeywordValues("additionalProperties"), isAccepting)
}
