package openapi

import (
	"errors"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// Size limits on input schemas.
const (
	maxSchemaBytesPerTool = 50_000
	maxSchemaBytesTotal   = 40_000_000
)

var errSchemaTooLarge = errors.New("the schema is too large")

// computeSchemaBudget returns the maximum size of each input schema on a server with toolCount tools.
func computeSchemaBudget(toolCount int) int {
	return min(maxSchemaBytesPerTool, maxSchemaBytesTotal/toolCount)
}

// buildInputSchema returns a JSON Schema for arguments without references, which some models reject. If the schema
// exceeds maxBytes, its deepest levels are replaced with stubs.
func buildInputSchema(arguments []argument, maxBytes int) (schema []byte, err error) {
	for _, maxDepth := range []int{24, 10, 6, 4, 3, 2, 1, 0} {
		converter := schemaConverter{remainingBytes: maxBytes}
		schema, err = converter.convertArguments(arguments, maxDepth)
		if !errors.Is(err, errSchemaTooLarge) {
			break
		}
	}
	return schema, err
}

type schemaConverter struct {
	remainingBytes int
	stubCount      int
	referenceStack []*node // targets of the references that are being inlined
}

func (c *schemaConverter) convertArguments(arguments []argument, maxDepth int) ([]byte, error) {
	var properties rawjson.Object
	var required []string
	for _, arg := range arguments {
		schema, err := c.convertSchema(arg.schema, maxDepth)
		if err != nil {
			return nil, err
		}
		schemaDescription := rawjson.String(schema.Get("description"))
		if !strings.Contains(schemaDescription, arg.description) {
			schema = schema.Set("description", rawjson.Quote(strings.TrimSpace(arg.description+"\n"+schemaDescription)))
		}
		properties = append(properties, rawjson.Member{Key: arg.name, Value: schema.JSON()})
		if arg.required {
			required = append(required, arg.name)
		}
	}
	return newObjectSchema(properties, required).Set("additionalProperties", []byte("false")).JSON(), nil
}

func newObjectSchema(properties rawjson.Object, required []string) rawjson.Object {
	schema := rawjson.Object{{Key: "type", Value: []byte(`"object"`)}, {Key: "properties", Value: properties.JSON()}}
	if len(required) > 0 {
		schema = schema.Set("required", rawjson.Marshal(required))
	}
	return schema
}

func newStringSchema() *node { return &node{raw: []byte(`{"type":"string"}`)} }

// convertSchema converts schema and its subschemas, up to maxDepth levels.
func (c *schemaConverter) convertSchema(schema *node, maxDepth int) (output rawjson.Object, err error) {
	c.remainingBytes -= len(`{},`)
	if c.remainingBytes < 0 {
		return nil, errSchemaTooLarge
	}
	if maxDepth == 0 {
		return c.buildStub(schema, "Details are omitted for size."), nil
	}
	initialStubCount := c.stubCount
	for _, keyword := range schema.listChildren() {
		value, err := c.convertKeyword(keyword, maxDepth-1)
		if err != nil {
			return nil, err
		}
		if value != nil {
			output = append(output, rawjson.Member{Key: keyword.key, Value: value})
		}
	}
	alternatives := output.Get("oneOf")
	if alternatives != nil && c.stubCount > initialStubCount && output.Get("anyOf") == nil {
		// Stubs overlap, so a valid value could match several alternatives and fail oneOf.
		output = output.Set("oneOf", nil).Set("anyOf", alternatives)
	}
	output = convertLegacyKeywords(output, schema)
	if schema.getReference() != "" {
		return c.inlineReference(schema, output, maxDepth)
	}
	if c.remainingBytes < 0 {
		return nil, errSchemaTooLarge
	}
	return output, nil
}

// inlineReference converts the target of the $ref in schema and combines it with siblings, the other keywords.
func (c *schemaConverter) inlineReference(schema *node, siblings rawjson.Object, maxDepth int) (rawjson.Object, error) {
	target, err := schema.followReference()
	if err != nil {
		return nil, err
	}
	if slices.Contains(c.referenceStack, target) || len(c.referenceStack) == maxReferenceDepth {
		return c.buildStub(target, "Same schema as the enclosing "+target.key+"."), nil
	}
	c.referenceStack = append(c.referenceStack, target)
	output, err := c.convertSchema(target, maxDepth)
	c.referenceStack = c.referenceStack[:len(c.referenceStack)-1]
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(siblings, func(sibling rawjson.Member) bool { return !isAnnotationKeyword(sibling.Key) }) {
		return siblings.Set("allOf", rawjson.Array(append(rawjson.Items(siblings.Get("allOf")), output.JSON()))), nil
	}
	for _, sibling := range siblings {
		output = output.Set(sibling.Key, sibling.Value)
	}
	return output, nil
}

// buildStub returns a minimal schema that accepts every value that schema accepts. reason ends its description.
func (c *schemaConverter) buildStub(schema *node, reason string) (stub rawjson.Object) {
	schema, _ = schema.resolve() // the stub of an unresolvable reference accepts any value
	typeName := normalizeType(schema)
	if typeName != "" && !isNullable(schema) {
		stub = stub.Set("type", rawjson.Quote(typeName))
	}
	if typeName == "array" {
		stub = stub.Set("items", []byte("{}"))
	}
	description := strings.TrimSpace(text.Truncate(schema.get("description").getText(), 100) + " " + reason)
	c.remainingBytes -= len(description)
	c.stubCount++
	return stub.Set("description", rawjson.Quote(description))
}

// convertKeyword returns the converted value of keyword, or nil to omit it.
func (c *schemaConverter) convertKeyword(keyword *node, maxDepth int) ([]byte, error) {
	c.remainingBytes -= len(keyword.key)
	switch keyword.key {
	case "properties", "patternProperties", "dependentSchemas":
		return c.convertSchemaMap(keyword, maxDepth)
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return c.convertSchemaList(keyword, maxDepth)
	case "items", "additionalProperties", "unevaluatedProperties", "propertyNames", "contains":
		if keyword.isArray() { // the tuple form of older drafts
			return []byte("{}"), nil
		}
		return c.convertSubschema(keyword, maxDepth)
	case "not", "if", "then", "else":
		// A stub accepts more values than its schema, so under these keywords it could reject valid ones.
		initialStubCount := c.stubCount
		value, err := c.convertSubschema(keyword, maxDepth)
		if err != nil || c.stubCount == initialStubCount {
			return value, err
		}
	case "required", "enum", "examples":
		if keyword.isArray() {
			return c.copyValue(keyword.raw), nil
		}
	case "title", "description", "pattern", "format", "contentMediaType", "contentEncoding":
		return c.copyValue(rawjson.Quote(keyword.getText())), nil
	case "multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return normalizeNumber(keyword), nil
	case "type", "const", "default", "deprecated", "uniqueItems", "dependentRequired":
		return c.copyValue(keyword.raw), nil
	}
	return nil, nil
}

// copyValue returns value and subtracts its size from the budget.
func (c *schemaConverter) copyValue(value []byte) []byte {
	c.remainingBytes -= len(value)
	return value
}

func (c *schemaConverter) convertSubschema(schema *node, maxDepth int) ([]byte, error) {
	if string(schema.raw) == "true" || string(schema.raw) == "false" {
		return schema.raw, nil
	}
	converted, err := c.convertSchema(schema, maxDepth)
	return converted.JSON(), err
}

func (c *schemaConverter) convertSchemaMap(schemas *node, maxDepth int) ([]byte, error) {
	var output rawjson.Object
	for _, property := range schemas.listChildren() {
		if isReadOnly(property) {
			continue
		}
		c.remainingBytes -= len(property.key)
		converted, err := c.convertSubschema(property, maxDepth)
		if err != nil {
			return nil, err
		}
		output = append(output, rawjson.Member{Key: property.key, Value: converted})
	}
	return output.JSON(), nil
}

func (c *schemaConverter) convertSchemaList(schemas *node, maxDepth int) ([]byte, error) {
	var output [][]byte
	for _, item := range schemas.listChildren() {
		converted, err := c.convertSubschema(item, maxDepth)
		if err != nil {
			return nil, err
		}
		output = append(output, converted)
	}
	return rawjson.Array(output), nil
}
