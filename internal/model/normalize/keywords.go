package normalize

import (
	"slices"
	"strings"
)

// repairKeywords corrects common generator errors in n, and converts keywords of older JSON Schema drafts.
func (x *repairer) repairKeywords(n *node) {
	x.repairProperties(n)
	for _, keyword := range slices.Clone(n.keys) {
		if !isWellFormed(keyword, n.get(keyword)) {
			n.remove(keyword)
			x.recordRepair("a keyword is null or has the wrong type: it is removed")
		}
	}
	x.repairType(n)
	for _, bound := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if n.get(bound[0]).isBool() {
			isExclusive := n.remove(bound[0]).scalar == true
			if isExclusive && n.get(bound[1]) != nil {
				n.set(bound[0], n.remove(bound[1]))
			}
			x.recordRepair("an exclusive bound is a boolean: it is converted to a number")
		}
	}
	if n.get("items").isArray() {
		n.set("prefixItems", n.remove("items"))
		rest := n.remove("additionalItems")
		if rest.isSchema() {
			n.set("items", rest)
		}
		x.recordRepair("items is an array: it is converted to prefixItems")
	}
	schemaType := n.get("type")
	if (schemaType.getText() == "array" || schemaType.has("array")) && n.get("items") == nil {
		n.set("items", newObject())
		x.isModified = true
		if n.get("prefixItems") == nil { // a tuple without items is valid, although some APIs reject it
			x.recordRepair("an array has no items: any item is allowed")
		}
	}
	if x.rules.NoTypeWithAnyOf && n != x.root && n.get("anyOf") != nil && n.get("type") != nil {
		schemaType := n.remove("type")
		for _, branch := range n.get("anyOf").listChildren() {
			if branch.isObject() && branch.get("type") == nil && branch.get("$ref") == nil {
				branch.set("type", schemaType)
			}
		}
		x.recordRepair("a schema has both type and anyOf: type is moved into each alternative")
	}
}

// repairProperties makes each property a schema, and moves draft 3's "required": true to the parent.
func (x *repairer) repairProperties(n *node) {
	properties := n.get("properties")
	if !properties.isObject() {
		return
	}
	for i, property := range properties.values {
		switch {
		case property.scalar == true:
			properties.values[i] = newObject()
			x.recordRepair("a property's schema is true, which some services reject: it is replaced with {}")
		case !property.isSchema():
			properties.values[i] = newObject().set("description", newScalar(property.String()))
			x.recordRepair("a property's schema is invalid: it is converted to a description")
		case property.get("required").isBool():
			isRequired := property.remove("required").scalar == true
			if isRequired && !n.get("required").has(properties.keys[i]) {
				required := n.getOrCreate("required", newArray())
				required.values = append(required.values, newScalar(properties.keys[i]))
			}
			x.recordRepair("required is a boolean: it is converted to an array")
		}
	}
}

func isWellFormed(keyword string, value *node) bool {
	if value == nil {
		return true
	}
	switch keyword {
	case "properties", "patternProperties", "$defs", "definitions":
		return value.isObject()
	case "required", "enum", "examples":
		return value.isArray()
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return value.isArray() && len(value.values) > 0
	case "items":
		return value.isSchema() || value.isArray() && len(value.values) > 0
	case "additionalProperties", "not":
		return value.isSchema()
	case "description", "title", "format", "pattern":
		_, ok := value.scalar.(string)
		return ok
	case "type", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems":
		return value.delim != 0 || value.scalar != nil
	}
	return true
}

func (x *repairer) repairType(n *node) {
	schemaType := n.get("type")
	if schemaType == nil {
		return
	}
	names := []*node{schemaType}
	if schemaType.isArray() {
		names = schemaType.values
	}
	for _, name := range names {
		standardType := normalizeType(name.getText())
		if standardType == "" {
			appendDescription(n, "Type: "+n.remove("type").String()+".")
			x.recordRepair("a type is not a JSON Schema type: it is moved to the description")
			return
		}
		if standardType != name.getText() {
			name.scalar = standardType
			x.recordRepair("a type has a programming language's name: it is converted to the JSON Schema name")
		}
	}
}

func normalizeType(name string) string {
	name = strings.ToLower(name)
	switch name {
	case "object", "array", "string", "number", "integer", "boolean", "null":
		return name
	case "dict":
		return "object"
	case "list":
		return "array"
	case "str":
		return "string"
	case "float", "double":
		return "number"
	case "int":
		return "integer"
	case "bool":
		return "boolean"
	}
	return ""
}
