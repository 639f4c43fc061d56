package protocol

import (
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// IsNonObjectSchema reports whether outputSchema exists and does not have the type "object",
// which the legacy revisions require.
func IsNonObjectSchema(outputSchema []byte) bool {
	return rawjson.IsObject(outputSchema) && getType(outputSchema) != "object"
}

// RepairInputSchema adds the type "object", which every revision requires, to a tool's input schema that has no type.
// The official clients reject a whole list because of one such tool.
func RepairInputSchema(definition []byte) []byte {
	schema := rawjson.Get(definition, "inputSchema")
	if rawjson.Get(schema, "type") != nil {
		return definition
	}
	return rawjson.Set(definition, "inputSchema", rawjson.Set(schema, "type", []byte(`"object"`)))
}

// DowngradeTool converts a tool definition to the legacy era. A non-object output schema becomes
// the property "result" of an object schema, as in the official TypeScript SDK.
func DowngradeTool(definition []byte) []byte {
	members := rawjson.Members(definition)
	isModified := false
	for _, key := range [...]string{"inputSchema", "outputSchema"} {
		var converted []byte
		if key == "outputSchema" && IsNonObjectSchema(members.Get(key)) {
			converted = wrapOutputSchema(members.Get(key))
		} else {
			converted = expandBooleanProperties(members.Get(key))
		}
		if converted != nil {
			members, isModified = members.Set(key, converted), true
		}
	}
	if !isModified {
		return definition
	}
	return members.JSON()
}

// expandBooleanProperties replaces the property schemas true and false with equivalent objects.
// It returns nil if schema has no such property.
func expandBooleanProperties(schema []byte) []byte {
	properties := rawjson.Members(rawjson.Get(schema, "properties"))
	isModified := false
	for i, property := range properties {
		switch string(property.Value) {
		case "true":
			properties[i].Value, isModified = []byte(`{}`), true
		case "false":
			properties[i].Value, isModified = []byte(`{"not":{}}`), true
		}
	}
	if !isModified {
		return nil
	}
	return rawjson.Set(schema, "properties", properties.JSON())
}

func wrapOutputSchema(schema []byte) []byte {
	return rawjson.Object{}.
		Set("$schema", rawjson.Get(schema, "$schema")). // validators read the dialect only at the root
		Set("type", []byte(`"object"`)).
		Set("properties", rawjson.Set(nil, "result", rebaseReferences(schema))).
		Set("required", []byte(`["result"]`)).JSON()
}

// rebaseReferences prefixes the JSON Pointer references in schema, or in an array of schemas,
// with the location of the wrapped schema.
func rebaseReferences(schema []byte) []byte {
	if items := rawjson.Items(schema); items != nil {
		for i, item := range items {
			items[i] = rebaseReferences(item)
		}
		return rawjson.Array(items)
	}
	members := rawjson.Members(schema)
	id := rawjson.String(members.Get("$id"))
	if members == nil || id != "" && !strings.HasPrefix(id, "#") {
		return schema // references inside a schema with its own $id are relative to that schema
	}
	for i, member := range members {
		switch member.Key {
		case "const", "enum", "default", "examples": // data, not schemas
		case "$ref", "$dynamicRef":
			if reference := rawjson.String(member.Value); reference == "#" || strings.HasPrefix(reference, "#/") {
				members[i].Value = rawjson.Quote("#/properties/result" + reference[1:])
			}
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			subschemas := rawjson.Members(member.Value)
			for j := range subschemas {
				subschemas[j].Value = rebaseReferences(subschemas[j].Value)
			}
			members[i].Value = subschemas.JSON()
		default:
			members[i].Value = rebaseReferences(member.Value)
		}
	}
	return members.JSON()
}
