package toolset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// parseObject checks that input is one JSON object without duplicate keys, which decoders would read differently.
// Empty input and null become {}.
func parseObject(input []byte) ([]byte, error) {
	input = bytes.TrimSpace(input)
	if len(input) == 0 || string(input) == "null" {
		return []byte("{}"), nil
	}
	members, err := rawjson.Parse(input, nil)
	if errors.Is(err, rawjson.ErrType) {
		return nil, errors.New("they must be a JSON object")
	}
	seen := make(map[string]bool, len(members))
	for _, member := range members {
		if seen[member.Key] {
			return nil, fmt.Errorf("%q is given twice", member.Key)
		}
		seen[member.Key] = true
	}
	return input, err
}

// decodeArguments repairs the input of a meta tool and decodes it into target. strict rejects unknown keys.
func decodeArguments(input []byte, tool Definition, target any, strict bool) error {
	input, err := parseObject(input)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments.Repair(tool.Schema, input)))
	if strict {
		decoder.DisallowUnknownFields()
	}
	return decoder.Decode(target)
}

// validateArguments checks input against schema. If the validator does not support schema, only the required
// properties are checked, and the server validates the rest.
func validateArguments(input, schema []byte) error {
	if missingNames := arguments.Missing(schema, input); missingNames != nil {
		return fmt.Errorf("%q is required", missingNames[0])
	}
	validator := CompileSchema(schema)
	var values map[string]any
	if validator == nil || json.Unmarshal(input, &values) != nil {
		return nil
	}
	// Models write null for an optional argument that they mean to omit.
	maps.DeleteFunc(values, func(name string, value any) bool {
		return value == nil && !slices.Contains(validator.Schema().Required, name)
	})
	return validator.Validate(values)
}

// CompileSchema returns a validator for schema, or nil if the validator does not support schema.
func CompileSchema(schema []byte) *jsonschema.Resolved {
	// The validator would reject valid values: it lacks OpenAPI's nullable, and divides 19.99 by 0.01 in floats.
	if bytes.Contains(schema, []byte(`"nullable"`)) || bytes.Contains(schema, []byte(`"multipleOf"`)) {
		return nil
	}
	var parsed jsonschema.Schema
	if json.Unmarshal(schema, &parsed) != nil {
		return nil
	}
	// The validator supports two dialects, each under one spelling.
	if strings.Contains(parsed.Schema, "draft-0") {
		parsed.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		parsed.Schema = ""
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil
	}
	return resolved
}
