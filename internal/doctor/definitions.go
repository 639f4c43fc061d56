package doctor

import (
	"encoding/json/jsontext"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// CheckDefinition returns an Error finding for each mistake in the schemas and the hints of tool.
func CheckDefinition(tool hub.Tool) []Finding {
	var findings []Finding
	if rawjson.String(rawjson.Get(tool.Schema, "type")) != "object" {
		findings = append(findings, Finding{Error, "inputSchema", `inputSchema does not have "type": "object"`,
			`give every tool an object schema, which is {"type": "object"} for no arguments`})
	}
	for _, key := range []string{"inputSchema", "outputSchema"} {
		schema := rawjson.Get(tool.Raw, key)
		findings = append(findings, checkSchema(key, schema, schema, false)...)
	}
	annotations := rawjson.Members(rawjson.Get(tool.Raw, "annotations"))
	for _, hint := range []string{"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"} {
		if value := string(annotations.Get(hint)); !slices.Contains([]string{"", "null", "true", "false"}, value) {
			findings = append(findings,
				Finding{Error, "annotations", fmt.Sprintf("%s is %s, not a boolean", hint, value),
					"use true or false"})
		}
	}
	if HasContradictoryHints(tool) {
		findings = append(findings, Finding{Error, "annotations",
			"the hints are contradictory: readOnlyHint and destructiveHint are both true",
			"set one to false, because hosts run a read-only tool without approval"})
	}
	return findings
}

// HasContradictoryHints reports whether tool explicitly claims to be both read-only and destructive.
func HasContradictoryHints(tool hub.Tool) bool {
	return tool.ReadOnly && string(rawjson.Get(tool.Raw, "annotations", "destructiveHint")) == "true"
}

// isDanglingReference reports whether reference points into the definitions of root, and root lacks that definition.
func isDanglingReference(root []byte, reference string) bool {
	parsed, err := url.Parse(reference)
	if err != nil || !strings.HasPrefix(reference, "#/") {
		return false
	}
	tokens := slices.Collect(jsontext.Pointer(parsed.Fragment).Tokens())
	isDefinition := len(tokens) >= 2 && (tokens[0] == "$defs" || tokens[0] == "definitions")
	return isDefinition && rawjson.Get(root, tokens[0], tokens[1]) == nil
}

// checkSchema checks the keywords $ref, type and required in schema and its subschemas. References are resolved in
// root. isPartial is set if another schema may declare the properties of the same object.
func checkSchema(path string, root, schema []byte, isPartial bool) (findings []Finding) {
	keywords := rawjson.Members(schema)
	if id := rawjson.String(keywords.Get("$id")); id != "" && !strings.HasPrefix(id, "#") {
		root = schema
	}
	subject, _, _ := strings.Cut(path, ".")
	report := func(next, format string, args ...any) {
		findings = append(findings, Finding{Error, subject, path + ": " + fmt.Sprintf(format, args...), next})
	}
	if reference := keywords.Get("$ref"); isDanglingReference(root, rawjson.String(reference)) {
		report(`add the definition to the root schema's "$defs"`, "$ref %s does not resolve", reference)
	}
	validTypes := []string{"string", "number", "integer", "boolean", "object", "array", "null"}
	for _, typeName := range append(rawjson.Items(keywords.Get("type")), keywords.Get("type")) {
		if rawjson.IsString(typeName) && !slices.Contains(validTypes, rawjson.String(typeName)) {
			report("use one of "+strings.Join(validTypes, ", "), "%s is not a JSON Schema type", typeName)
		}
	}
	required, properties := keywords.Get("required"), rawjson.Members(keywords.Get("properties"))
	if required != nil && required[0] != '[' {
		report(`list the names in the enclosing object's "required"`, "required is %s, not an array of names", required)
	}
	isComposed := slices.ContainsFunc(keywords, func(keyword rawjson.Member) bool {
		return slices.Contains([]string{"allOf", "anyOf", "oneOf", "$ref", "patternProperties", "if"}, keyword.Key)
	})
	isMap := rawjson.IsObject(keywords.Get("additionalProperties")) && len(properties) == 0
	for _, name := range rawjson.Items(required) {
		if !isPartial && !isComposed && !isMap && properties.Get(rawjson.String(name)) == nil {
			report(`declare it in "properties", or correct its spelling`, "the required name %s is not a property",
				name)
		}
	}
	for _, property := range properties {
		findings = append(findings, checkSchema(path+"."+property.Key, root, property.Value, false)...)
	}
	for _, keyword := range keywords {
		keywordPath := path + "." + keyword.Key
		switch keyword.Key {
		case "items", "additionalProperties":
			findings = append(findings, checkSchema(keywordPath, root, keyword.Value, false)...)
		case "$defs", "definitions":
			for _, definition := range rawjson.Members(keyword.Value) {
				hasProperties := rawjson.Get(definition.Value, "properties") != nil
				findings = append(findings,
					checkSchema(keywordPath+"."+definition.Key, root, definition.Value, !hasProperties)...)
			}
		case "allOf", "anyOf", "oneOf":
			for i, branch := range rawjson.Items(keyword.Value) {
				findings = append(findings, checkSchema(fmt.Sprint(keywordPath, ".", i), root, branch, true)...)
			}
		}
	}
	return findings
}

// checkDefinitions adds the findings of CheckDefinition as warnings, since they do not prevent Patchbay's calls.
func (r *Report) checkDefinitions(tools []hub.Tool) {
	for _, tool := range tools {
		for _, finding := range CheckDefinition(tool) {
			r.add(Warning, "definition", tool.Name+": "+finding.Message, finding.Next)
		}
	}
}
