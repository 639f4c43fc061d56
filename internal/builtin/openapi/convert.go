package openapi

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxExampleBytes is the size above which an example is omitted, to save model context.
const maxExampleBytes = 200

// convertLegacyKeywords adds to output the JSON Schema 2020-12 form of the Swagger 2 and OpenAPI 3.0 keywords
// in schema.
func convertLegacyKeywords(output rawjson.Object, schema *node) rawjson.Object {
	typeName := normalizeType(schema)
	switch {
	case typeName != "" && isNullable(schema):
		output = output.Set("type", rawjson.Marshal([]string{typeName, "null"}))
	case typeName != "":
		output = output.Set("type", rawjson.Quote(typeName))
	case !schema.get("type").isArray():
		output = output.Set("type", nil)
	}
	if typeName == "array" && output.Get("items") == nil { // some model APIs require items
		output = output.Set("items", []byte("{}"))
	}
	for _, keywords := range [...][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		exclusive, inclusive := keywords[0], keywords[1]
		switch schema.get(exclusive).getText() {
		case "true":
			output = output.Set(exclusive, output.Get(inclusive)).Set(inclusive, nil)
		case "false":
			output = output.Set(exclusive, nil)
		}
	}
	example := schema.get("example")
	if example != nil && len(example.raw) <= maxExampleBytes && output.Get("examples") == nil {
		output = output.Set("examples", rawjson.Array([][]byte{example.raw}))
	}
	if output.Get("required") == nil {
		return output
	}
	required := slices.DeleteFunc(schema.get("required").listTexts(), func(name string) bool {
		return isReadOnly(schema.get("properties").get(name))
	})
	if len(required) == 0 {
		return output.Set("required", nil)
	}
	return output.Set("required", rawjson.Marshal(required))
}

// normalizeType returns the single JSON Schema type of schema. It returns "" for an unknown type name, which a
// model API may reject.
func normalizeType(schema *node) string {
	switch typeName := strings.ToLower(schema.get("type").getText()); typeName {
	case "string", "number", "integer", "boolean", "object", "array", "null":
		return typeName
	case "file":
		return "string"
	case "int", "long":
		return "integer"
	}
	return ""
}

// normalizeNumber returns n as a JSON number, or nil if it is not numeric. It also accepts "3", .5 and 1_000.
func normalizeNumber(n *node) []byte {
	value, err := strconv.ParseFloat(strings.ReplaceAll(n.getText(), "_", ""), 64)
	switch {
	case err != nil || math.IsInf(value, 0) || math.IsNaN(value):
		return nil
	case rawjson.Check([]byte(n.getText())) == nil:
		return []byte(n.getText()) // preserves the full precision
	}
	return strconv.AppendFloat(nil, value, 'f', -1, 64)
}

func isNullable(schema *node) bool {
	return schema.get("nullable").isTrue() || schema.get("x-nullable").isTrue()
}

// isReadOnly reports whether property is set by the server and therefore excluded from requests.
func isReadOnly(property *node) bool {
	target, _ := property.resolve() // inlineReference reports unresolvable references
	return property.get("readOnly").isTrue() || target.get("readOnly").isTrue()
}

func isAnnotationKeyword(keyword string) bool {
	return slices.Contains([]string{"title", "description", "default", "deprecated", "examples"}, keyword)
}
