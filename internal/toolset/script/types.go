package script

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxTypeDepth = 6
	// maxTypeNodes bounds a type whose references multiply.
	maxTypeNodes = 2000
)

const globalDeclarations = `
declare function callTool(name: string, input?: object, options?: { text?: boolean }): Promise<any>;
declare function readResult(handle: string): any;
declare function toCSV(
  rows: readonly unknown[] | { columns: string[]; rows: unknown[] },
  options?: string[] | { columns?: string[]; header?: boolean; delimiter?: string; escapeFormulas?: boolean },
): string;
declare function parseCSV(text: string, options: { header: false; delimiter?: string }): string[][];
declare function parseCSV(text: string, options?: { header?: true; delimiter?: string }): Record<string, string>[];
declare const args: Record<string, any>;
`

// FormatDeclarations returns TypeScript declarations of tools, which must be grouped by server, and of the other
// globals of a script.
func FormatDeclarations(tools []hub.Tool) string {
	var out strings.Builder
	out.WriteString("declare const tools: {\n")
	for i, tool := range tools {
		if i == 0 || tools[i-1].Server != tool.Server {
			fmt.Fprintf(&out, "  %s: {\n", formatKey(tool.Server))
		}
		if tool.Description != "" {
			fmt.Fprintf(&out, "    %s\n", formatComment(tool.Description))
		}
		optionalMark := "?"
		if len(rawjson.Items(rawjson.Get(tool.Schema, "required"))) > 0 {
			optionalMark = ""
		}
		input := (&typeFormatter{root: tool.Schema, isInput: true}).format(tool.Schema, 0)
		fmt.Fprintf(&out, "    %s: (input%s: %s) => Promise<%s>;\n",
			formatKey(tool.Name), optionalMark, input, FormatResultType(tool))
		if i == len(tools)-1 || tools[i+1].Server != tool.Server {
			out.WriteString("  };\n")
		}
	}
	return out.String() + "};\n" + globalDeclarations
}

// FormatResultType returns the TypeScript type of tool's output schema on one line, or "any" if it has none.
func FormatResultType(tool hub.Tool) string {
	schema := rawjson.Get(tool.Raw, "outputSchema")
	return (&typeFormatter{root: schema}).format(schema, 0)
}

// FormatToolPath returns the expression with which a script refers to tool.
func FormatToolPath(tool hub.Tool) string {
	path := "tools"
	for _, name := range []string{tool.Server, tool.Name} {
		if key := formatKey(name); key == name {
			path += "." + key
		} else {
			path += "[" + key + "]"
		}
	}
	return path
}

// A typeFormatter converts the subschemas of root to TypeScript.
type typeFormatter struct {
	root      []byte
	isInput   bool // adds descriptions, and allows bigint for an integer
	nodeCount int
}

func (f *typeFormatter) format(schema []byte, depth int) string {
	f.nodeCount++
	if depth > maxTypeDepth || f.nodeCount > maxTypeNodes {
		return "any"
	}
	keywords := rawjson.Members(schema)
	if path, ok := strings.CutPrefix(rawjson.String(keywords.Get("$ref")), "#/"); ok {
		return f.format(rawjson.Get(f.root, strings.Split(path, "/")...), depth+1)
	}
	var variants []string
	values := rawjson.Items(keywords.Get("enum"))
	if value := keywords.Get("const"); value != nil {
		values = [][]byte{value}
	}
	for _, value := range values {
		variants = append(variants, text.FormatLine(string(value), len(value)))
	}
	if variants == nil {
		variants = f.formatTypeKeyword(keywords, depth)
	}
	if variants == nil {
		for _, alternative := range append(rawjson.Items(keywords.Get("anyOf")),
			rawjson.Items(keywords.Get("oneOf"))...) {
			variants = append(variants, f.format(alternative, depth+1))
		}
	}
	if parts := rawjson.Items(keywords.Get("allOf")); variants == nil && len(parts) == 1 {
		return f.format(parts[0], depth+1)
	}
	if variants == nil || slices.Contains(variants, "any") {
		return "any"
	}
	if string(keywords.Get("nullable")) == "true" {
		variants = append(variants, "null")
	}
	return strings.Join(variants, " | ")
}

func (f *typeFormatter) formatTypeKeyword(keywords rawjson.Object, depth int) (variants []string) {
	names := append(rawjson.Items(keywords.Get("type")), keywords.Get("type"))
	if keywords.Get("type") == nil && keywords.Get("properties") != nil {
		return []string{f.formatObject(keywords, depth)}
	}
	for _, name := range names {
		switch name := rawjson.String(name); name {
		case "string", "boolean", "null":
			variants = append(variants, name)
		case "integer", "number":
			variants = append(variants, "number")
			if f.isInput {
				variants = append(variants, "bigint")
			}
		case "object":
			variants = append(variants, f.formatObject(keywords, depth))
		case "array":
			item := f.format(keywords.Get("items"), depth+1)
			if strings.Contains(item, " | ") {
				item = "(" + item + ")"
			}
			variants = append(variants, item+"[]")
		}
	}
	return variants
}

func (f *typeFormatter) formatObject(keywords rawjson.Object, depth int) string {
	isRequired := map[string]bool{}
	for _, name := range rawjson.Items(keywords.Get("required")) {
		isRequired[rawjson.String(name)] = true
	}
	var fields []string
	for _, property := range rawjson.Members(keywords.Get("properties")) {
		field := formatKey(property.Key)
		if !isRequired[property.Key] {
			field += "?"
		}
		if description := rawjson.String(rawjson.Get(property.Value, "description")); f.isInput && description != "" {
			field = formatComment(description) + " " + field
		}
		fields = append(fields, field+": "+f.format(property.Value, depth+1))
	}
	switch {
	case fields == nil:
		return "Record<string, " + f.format(keywords.Get("additionalProperties"), depth+1) + ">"
	case f.isInput && depth == 0:
		return "{\n      " + strings.Join(fields, ";\n      ") + ";\n    }"
	}
	return "{ " + strings.Join(fields, "; ") + " }"
}

// formatKey returns name as a property key, quoted unless it is an identifier.
func formatKey(name string) string {
	for i, r := range name {
		if r != '_' && r != '$' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return string(rawjson.Quote(name))
		}
	}
	if name == "" {
		return `""`
	}
	return name
}

func formatComment(description string) string {
	return "/** " + strings.ReplaceAll(text.FormatLine(description, 1000), "*/", `*\/`) + " */"
}
