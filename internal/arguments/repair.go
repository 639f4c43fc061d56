package arguments

import (
	"bytes"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxRepairDepth bounds the recursion, because each level parses its value again.
const maxRepairDepth = 8

// Repair converts each value whose JSON type inputSchema excludes, where there is one obvious reading: "3" for an
// integer, JSON text for an object or an array, 7 for a string, and a single item for an array. Other bytes are kept.
func Repair(inputSchema, arguments []byte) []byte {
	return expandSchema(inputSchema, inputSchema).repairValue(arguments, maxRepairDepth)
}

func (s schema) repairValue(value []byte, depth int) []byte {
	if depth == 0 || len(value) == 0 || len(s.branches) == 0 {
		return value
	}
	value = s.convertType(value)
	changed := false
	repairChild := func(child schema, original []byte) []byte {
		repaired := child.repairValue(original, depth-1)
		changed = changed || !bytes.Equal(repaired, original)
		return repaired
	}
	switch getJSONType(value) {
	case "object":
		members := rawjson.Members(value)
		for i, member := range members {
			members[i].Value = repairChild(s.getProperty(member.Key), member.Value)
		}
		if changed {
			return members.JSON()
		}
	case "array":
		if s.getKeywordValues("prefixItems") != nil {
			return value
		}
		items, itemSchema := rawjson.Items(value), s.getItemSchema()
		for i, item := range items {
			items[i] = repairChild(itemSchema, item)
		}
		if changed {
			return rawjson.Array(items)
		}
	}
	return value
}

// convertType returns value as a type that the schema allows, or unchanged if it needs or has no conversion.
func (s schema) convertType(value []byte) []byte {
	valueType, types := getJSONType(value), s.listTypes()
	if valueType == "null" || s.hasUntypedAlternative() || allowsType(types, value) {
		return value
	}
	if valueType == "string" {
		literal := []byte(strings.TrimSpace(rawjson.String(value)))
		if bytes.EqualFold(literal, []byte("true")) || bytes.EqualFold(literal, []byte("false")) {
			literal = bytes.ToLower(literal)
		} else if !slices.Contains(types, "number") {
			literal = bytes.TrimSuffix(literal, []byte(".0"))
		}
		isLiteral := rawjson.Check(literal) == nil && !rawjson.IsString(literal)
		if isLiteral && allowsType(types, literal) {
			return literal
		}
		// Empty text, a malformed list and "a, b" each have several readings as an array.
		if len(literal) == 0 || literal[0] == '[' || bytes.ContainsAny(literal, ",，\n") {
			return value
		}
	}
	if valueType == "number" && slices.Contains(types, "string") && !slices.Contains(types, "integer") {
		return rawjson.Quote(string(value))
	}
	if items := s.getItemSchema(); slices.Contains(types, "array") && !slices.Contains(items.listTypes(), "array") {
		if item := items.convertType(value); allowsType(items.listTypes(), item) {
			return rawjson.Array([][]byte{item})
		}
	}
	return value
}

// hasUntypedAlternative reports whether some branch accepts values of any type.
func (s schema) hasUntypedAlternative() bool {
	for _, alternatives := range slices.Concat(s.getKeywordValues("anyOf"), s.getKeywordValues("oneOf")) {
		for _, alternative := range rawjson.Items(alternatives) {
			if expandSchema(s.root, alternative).listTypes() == nil {
				return true
			}
		}
	}
	return false
}

// allowsType reports whether value has one of types. Empty types allow everything.
func allowsType(types []string, value []byte) bool {
	valueType := getJSONType(value)
	isInteger := valueType == "number" && !bytes.ContainsAny(value, ".eE")
	return types == nil || slices.Contains(types, valueType) || isInteger && slices.Contains(types, "integer")
}
