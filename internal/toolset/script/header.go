package script

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Header is the description and the parameters that a script declares in its first comment, in JSDoc syntax.
type Header struct {
	Description string
	Schema      json.RawMessage // of args; it accepts any object if the script declares no parameter
	defaults    rawjson.Object
}

// ParseHeader reads the first comment of source, if source starts with one.
func ParseHeader(source string) (Header, error) {
	paramPattern := regexp.MustCompile(
		`^@(?:param|arg) +\{([^}]+)\} +(?:\[(?:args\.)?([^\s=\]]+)(?:=(\[.*?\]|[^\]]*))?\]|(?:args\.)?(\S+))(?: ` +
			`+-)? *(.*)$`)
	var header Header
	var properties rawjson.Object
	var required []string
	description, tags, _ := strings.Cut("\n"+extractFirstComment(source), "\n@")
	header.Description = strings.TrimSpace(description)
	for tag := range strings.SplitSeq(tags, "\n@") {
		tag = "@" + strings.Join(strings.Fields(tag), " ")
		if !strings.HasPrefix(tag, "@param") && !strings.HasPrefix(tag, "@arg ") {
			continue
		}
		match := paramPattern.FindStringSubmatch(tag)
		if match == nil {
			return header, fmt.Errorf(
				"invalid header line %q: expected @param {TYPE} NAME or @param {TYPE} [NAME=DEFAULT]", tag)
		}
		typeName, name, defaultText, summary := match[1], match[2]+match[4], match[3], match[5]
		schema := convertType(typeName)
		if schema == nil {
			return header, fmt.Errorf(`unknown type %q of parameter %s: expected string, number, integer, boolean, `+
				`object, TYPE[] or "a"|"b"`, typeName, name)
		}
		if summary != "" {
			schema = schema.Set("description", rawjson.Quote(summary))
		}
		if defaultText != "" {
			value := []byte(defaultText)
			if !isJSON(defaultText) || rawjson.String(schema.Get("type")) == "string" && !rawjson.IsString(value) {
				value = rawjson.Quote(strings.Trim(defaultText, "'"))
			}
			schema = schema.Set("default", value)
			header.defaults = header.defaults.Set(name, value)
		}
		if match[4] != "" {
			required = append(required, name)
		}
		properties = properties.Set(name, schema.JSON())
	}
	schema := rawjson.Object{}.Set("type", []byte(`"object"`)).Set("properties", properties.JSON())
	if required != nil {
		schema = schema.Set("required", rawjson.Marshal(required))
	}
	header.Schema = schema.JSON()
	return header, nil
}

// extractFirstComment returns the text of the block comment or the line comments at the start of source.
func extractFirstComment(source string) string {
	source = strings.TrimPrefix(source, "\ufeff")
	for _, directive := range []string{"#!", "// @ts-check"} {
		source = strings.TrimSpace(source)
		if strings.HasPrefix(source, directive) {
			_, source, _ = strings.Cut(source, "\n")
		}
	}
	source = strings.TrimSpace(source)
	var lines []string
	if block, ok := strings.CutPrefix(source, "/*"); ok {
		block, _, _ = strings.Cut(block, "*/")
		for line := range strings.Lines(strings.ReplaceAll(block, " @param ", "\n@param ")) {
			lines = append(lines, strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "*")))
		}
	}
	for line := range strings.Lines(source) {
		comment, ok := strings.CutPrefix(strings.TrimSpace(line), "//")
		if !ok {
			break
		}
		lines = append(lines, strings.TrimSpace(comment))
	}
	return strings.Join(lines, "\n")
}

// convertType returns the JSON Schema of a JSDoc type, or nil if it is unsupported.
func convertType(name string) rawjson.Object {
	name = strings.TrimSpace(name)
	newSchema := func(jsonType string) rawjson.Object { return rawjson.Object{}.Set("type", rawjson.Quote(jsonType)) }
	if itemName, isArray := strings.CutSuffix(name, "[]"); isArray {
		if item := convertType(itemName); item != nil {
			return newSchema("array").Set("items", item.JSON())
		}
		return nil
	}
	switch lowercase := strings.ToLower(name); lowercase {
	case "string", "number", "integer", "boolean", "object":
		return newSchema(lowercase)
	}
	var values []string
	for literal := range strings.SplitSeq(name, "|") {
		literal = strings.TrimSpace(literal)
		if len(literal) < 2 || literal[0] != '"' && literal[0] != '\'' {
			return nil
		}
		values = append(values, literal[1:len(literal)-1])
	}
	return newSchema("string").Set("enum", rawjson.Marshal(values))
}

// CompleteArgs adds the defaults to the JSON object input. It rejects a missing argument and, if the header declares
// any parameter, an undeclared one.
func (h Header) CompleteArgs(input []byte) (json.RawMessage, error) {
	args := rawjson.Members(arguments.Repair(h.Schema, input))
	properties := rawjson.Members(rawjson.Get(h.Schema, "properties"))
	for _, arg := range args {
		if len(properties) > 0 && properties.Get(arg.Key) == nil {
			return nil, fmt.Errorf("unknown argument %q; the parameters are (%s)", arg.Key,
				arguments.Signature(h.Schema))
		}
	}
	for _, member := range h.defaults {
		if value := args.Get(member.Key); value == nil || string(value) == "null" {
			args = args.Set(member.Key, member.Value)
		}
	}
	if missingNames := arguments.Missing(h.Schema, args.JSON()); missingNames != nil {
		return nil, fmt.Errorf("missing %s; the parameters are (%s)",
			strings.Join(missingNames, ", "), arguments.Signature(h.Schema))
	}
	return args.JSON(), nil
}
