//go:build integration

package interop

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A revisionSchema is the published JSON Schema of one protocol revision.
type revisionSchema struct {
	revision    string
	definitions rawjson.Object
	document    rawjson.Object
	resolved    map[string]*jsonschema.Resolved // by definition name
}

// loadSchemas extracts the published schemas that the conformance suite bundles.
func loadSchemas(t *testing.T) []*revisionSchema {
	output, err := exec.Command(testutil.NodePath(t), "testdata/schemas.ts",
		testutil.NPMPath(t, "conformance")).Output()
	if err != nil {
		t.Fatal(err)
	}
	var schemas []*revisionSchema
	for _, member := range rawjson.Members(output) {
		document := rawjson.Members(member.Value)
		definitions := slices.Concat(rawjson.Members(document.Get("$defs")),
			rawjson.Members(document.Get("definitions")))
		schemas = append(schemas, &revisionSchema{member.Key, definitions, document, map[string]*jsonschema.Resolved{}})
	}
	if len(schemas) < 4 {
		t.Fatalf("found %d schemas, expected those of at least 4 revisions", len(schemas))
	}
	return schemas
}

func (s *revisionSchema) validate(definition string, value []byte) error {
	if s.resolved[definition] == nil {
		reference := "#/definitions/" + definition
		if s.document.Get("$defs") != nil {
			reference = "#/$defs/" + definition
		}
		allOf := rawjson.Marshal([]map[string]string{{"$ref": reference}})
		var schema jsonschema.Schema
		if err := json.Unmarshal(slices.Clone(s.document).Set("allOf", allOf).JSON(), &schema); err != nil {
			return err
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			return err
		}
		s.resolved[definition] = resolved
	}
	var instance any
	if err := json.Unmarshal(value, &instance); err != nil {
		return err
	}
	return s.resolved[definition].Validate(instance)
}

// generate returns a random instance of definition.
func (s *revisionSchema) generate(t *rapid.T, definition string) []byte {
	value := s.generateValue(t, s.definitions.Get(definition), 0)
	if err := s.validate(definition, value); err != nil {
		t.Fatalf("generated an invalid %s of %s: %v\n%s", definition, s.revision, err, value)
	}
	return value
}

func pickJSON(t *rapid.T, values ...string) []byte {
	return []byte(rapid.SampledFrom(values).Draw(t, "value"))
}

func (s *revisionSchema) generateValue(t *rapid.T, schema []byte, depth int) []byte {
	keywords := rawjson.Members(schema)
	drawItem := func(array []byte) []byte { return rapid.SampledFrom(rawjson.Items(array)).Draw(t, "choice") }
	switch {
	case keywords.Get("$ref") != nil:
		_, name, _ := strings.CutLast(rawjson.String(keywords.Get("$ref")), "/")
		return s.generateValue(t, s.definitions.Get(name), depth)
	case keywords.Get("const") != nil:
		return keywords.Get("const")
	case keywords.Get("enum") != nil:
		return drawItem(keywords.Get("enum"))
	case keywords.Get("anyOf") != nil:
		return s.generateValue(t, drawItem(keywords.Get("anyOf")), depth)
	}
	schemaType := keywords.Get("type")
	if rawjson.Items(schemaType) != nil {
		schemaType = drawItem(schemaType)
	}
	switch rawjson.String(schemaType) {
	case "object":
		return s.generateObject(t, keywords, depth)
	case "array":
		var items [][]byte
		for range rapid.IntRange(0, max(0, 3-depth/3)).Draw(t, "length") {
			items = append(items, s.generateValue(t, keywords.Get("items"), depth+1))
		}
		return rawjson.Array(items)
	case "string":
		return pickJSON(t, `"note://a"`, `"note://世界"`, `"YQ=="`)
	case "integer", "number":
		return pickJSON(t, "0", "1")
	case "boolean":
		return pickJSON(t, "true", "false")
	}
	return pickJSON(t, `{"a":1}`, `[1,2]`, `"text"`, `9007199254740993`, `null`, `false`)
}

func (s *revisionSchema) generateObject(t *rapid.T, keywords rawjson.Object, depth int) []byte {
	var object rawjson.Object
	for _, property := range rawjson.Members(keywords.Get("properties")) {
		isRequired := bytes.Contains(keywords.Get("required"), rawjson.Quote(property.Key))
		// A cursor needs a second page, and a task needs a capability that the gateway does not declare.
		if property.Key == "nextCursor" || property.Key == "task" || !isRequired && rapid.Bool().Draw(t, "omit") {
			continue
		}
		object = object.Set(property.Key, s.generateProperty(t, property, depth))
	}
	if values := keywords.Get("additionalProperties"); len(object) == 0 && rawjson.IsObject(values) && depth < 8 {
		object = object.Set("extra", s.generateValue(t, values, depth+1))
	}
	return object.JSON()
}

// generateProperty supplies the values that the modern schema leaves open.
func (s *revisionSchema) generateProperty(t *rapid.T, property rawjson.Member, depth int) []byte {
	const objectSchema = `{"type":"object","properties":{"a":true,"b":false,"c":{"type":"string"}}}`
	switch {
	case s.revision != protocol.Modern:
	case property.Key == "resultType":
		return []byte(`"complete"`)
	case property.Key == "inputSchema":
		return pickJSON(t, objectSchema, `{"type":"object","oneOf":[{"required":["a"]}]}`)
	case property.Key == "outputSchema":
		return pickJSON(t, objectSchema, `{}`, `{"type":"array","items":{"$ref":"#"}}`, `{"type":["object","null"]}`)
	}
	return s.generateValue(t, property.Value, depth+1)
}
