package modeltest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/patchbay-mcp/patchbay/llm"
)

const toolNamePattern = `^[a-zA-Z0-9_-]{1,64}$`

// checkTools validates the number of tools against limit, their names against namePattern, and each schema with check.
func checkTools(r *Request, limit int, namePattern string, check func(schema object) error) error {
	if len(r.Tools) > limit {
		return fmt.Errorf("invalid 'tools': array too long. Expected an array with maximum length %d", limit)
	}
	validName := regexp.MustCompile(namePattern)
	seen := map[string]bool{}
	for _, tool := range r.Tools {
		if !validName.MatchString(tool.Name) || seen[tool.Name] {
			return fmt.Errorf("tool name %q must be unique and match %s", tool.Name, namePattern)
		}
		seen[tool.Name] = true
		var schema object
		decoder := json.NewDecoder(bytes.NewReader(tool.Schema))
		decoder.UseNumber()
		err := decoder.Decode(&schema)
		if err == nil {
			err = check(schema)
		}
		if err != nil {
			return fmt.Errorf("invalid schema for function '%s': %w", tool.Name, err)
		}
	}
	for _, m := range r.Messages {
		if i := slices.IndexFunc(m.Calls, func(c llm.Call) bool { return !validName.MatchString(c.Name) }); i >= 0 {
			return fmt.Errorf("the name of call %q must match %s", m.Calls[i].Name, namePattern)
		}
	}
	return nil
}

func checkRoot(schema object, forbidden ...string) error {
	if schema["type"] != "object" {
		return errors.New(`the root must have type "object"`)
	}
	for _, keyword := range append(forbidden, "oneOf", "anyOf", "allOf") {
		if _, ok := schema[keyword]; ok {
			return fmt.Errorf("%s is not supported at the top level", keyword)
		}
	}
	return nil
}

func checkOpenAISchema(schema object) error {
	if _, ok := schema["properties"].(object); !ok {
		return errors.New("object schema missing properties")
	}
	return errors.Join(checkRoot(schema, "enum", "not"), walkSchemas(schema, func(node object) error {
		types, _ := node["type"].([]any)
		if _, ok := node["items"]; !ok && (node["type"] == "array" || slices.Contains(types, any("array"))) {
			return errors.New("array schema missing items")
		}
		return nil
	}))
}

// walkSchemas calls visit for value and its subschemas, and joins the errors.
func walkSchemas(value any, visit func(object) error) error {
	var errs []error
	switch node := value.(type) {
	case []any:
		for _, child := range node {
			errs = append(errs, walkSchemas(child, visit))
		}
	case object:
		errs = append(errs, visit(node))
		for _, keyword := range []string{
			"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not",
		} {
			errs = append(errs, walkSchemas(node[keyword], visit))
		}
		for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions"} {
			children, _ := node[keyword].(object)
			for _, child := range children {
				errs = append(errs, walkSchemas(child, visit))
			}
		}
	}
	return errors.Join(errs...)
}
