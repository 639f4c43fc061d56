package arguments

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// Build sets the NAME=VALUE pairs in the JSON object base, converting each value to its type in rawSchema.
func Build(rawSchema, base []byte, pairs []string) ([]byte, error) {
	var names []string
	values := map[string][]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("%q is not NAME=VALUE", pair)
		}
		if values[name] == nil {
			names = append(names, name)
		}
		values[name] = append(values[name], value)
	}
	for _, name := range names {
		var err error
		base, err = expandSchema(rawSchema, rawSchema).setProperty(base, name, values[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return base, nil
}

// setProperty sets name in object to the converted values. A dotted name addresses a nested object.
func (s schema) setProperty(object []byte, name string, values []string) ([]byte, error) {
	declaredNames := s.listPropertyNames()
	if !slices.Contains(declaredNames, name) {
		outerName, inner, isNested := strings.Cut(name, ".")
		if isNested && slices.Contains(declaredNames, outerName) {
			value, err := s.getProperty(outerName).setProperty(rawjson.Get(object, outerName), inner, values)
			return rawjson.Set(object, outerName, value), err
		}
		if err := s.checkUndeclaredName(name, declaredNames); err != nil {
			return nil, err
		}
	}
	value, err := s.getProperty(name).convertValues(values)
	return rawjson.Set(object, name, value), err
}

// checkUndeclaredName rejects a name that the schema forbids or that is probably a typo, which a server would
// silently ignore.
func (s schema) checkUndeclaredName(name string, declaredNames []string) error {
	additional := s.getKeywordValues("additionalProperties")
	if additional != nil && string(additional[0]) != "false" {
		return nil
	}
	for _, declared := range declaredNames {
		if text.IsLikelyTypo(name, declared) {
			return fmt.Errorf("there is no such argument; did you mean %s? (--args sends anything)", declared)
		}
	}
	if additional != nil && s.getKeywordValues("patternProperties") == nil {
		return errors.New("there is no such argument")
	}
	return nil
}

// convertValues converts the values given for one name to a single JSON value or an array.
func (s schema) convertValues(values []string) ([]byte, error) {
	types := s.listTypes()
	allowsArray := slices.Contains(types, "array")
	if len(values) == 1 {
		value, err := s.convertValue(values[0])
		if err == nil || !allowsArray {
			return value, err
		}
		if strings.HasPrefix(values[0], "[") && strings.HasSuffix(values[0], "]") {
			return nil, fmt.Errorf(`%q is not a JSON list; write '["a","b"]', or repeat the name`, values[0])
		}
	} else if types != nil && !allowsArray {
		return nil, fmt.Errorf("is given %d times, and is not a list", len(values))
	}
	items := make([][]byte, len(values))
	for i, value := range values {
		var err error
		items[i], err = s.getItemSchema().convertValue(value)
		if err != nil {
			return nil, err
		}
	}
	return rawjson.Array(items), nil
}

// convertValue converts value to JSON of a type that s allows. A number keeps its digits.
func (s schema) convertValue(value string) ([]byte, error) {
	types := s.listTypes()
	allows := func(typeName string) bool { return slices.Contains(types, typeName) }
	literal := []byte(strings.TrimSpace(value))
	if !allows("string") && types != nil {
		literal = normalizeLiteral(string(literal))
	}
	if rawjson.Check(literal) == nil {
		typeName := getJSONType(literal)
		isInteger := typeName == "number" && !strings.ContainsAny(string(literal), ".eE")
		isAllowed := types == nil || allows(typeName) || isInteger && allows("integer")
		staysText := typeName == "string" || typeName == "null" && allows("string")
		if isAllowed && !staysText {
			return literal, nil
		}
	}
	if types == nil || allows("string") {
		return rawjson.Quote(value), nil
	}
	return nil, fmt.Errorf("%q is not of the type %s", text.Truncate(value, 80), s.formatType(true))
}

// normalizeLiteral rewrites numbers and booleans such as +5, 007, .5 and True as JSON.
func normalizeLiteral(value string) []byte {
	if lowercase := strings.ToLower(value); lowercase == "true" || lowercase == "false" {
		return []byte(lowercase)
	}
	digits, negative := strings.CutPrefix(strings.TrimPrefix(value, "+"), "-")
	if digits == "" || digits == "." || strings.Trim(digits, "0123456789.") != "" {
		return []byte(value)
	}
	digits = strings.TrimLeft(digits, "0")
	if digits == "" || digits[0] == '.' {
		digits = "0" + digits
	}
	if negative {
		digits = "-" + digits
	}
	return []byte(digits)
}
