package normalize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// A Schema is a tool's input schema in a form that an API accepts.
type Schema struct {
	JSON json.RawMessage
	// Note is appended to the tool's description. It states the constraints that were removed from JSON.
	Note string
	// Repairs describe each defect and its correction.
	Repairs []string

	toWire, toOriginal map[string]string // property names
}

type repairer struct {
	Schema
	rules Rules
	root  *node
	// isModified is set by a change that is not listed in Repairs, because it corrects no defect.
	isModified bool
}

// Repair returns a schema that is equivalent to raw and that the API accepts. A valid schema is returned unchanged.
func (r Rules) Repair(raw json.RawMessage) *Schema {
	if len(bytes.TrimSpace(raw)) == 0 {
		raw = json.RawMessage("null")
	}
	root, err := parse(raw)
	x := &repairer{rules: r, root: root}
	switch {
	case err != nil:
		x.root = newObject()
		x.recordRepair(fmt.Sprintf("the schema cannot be parsed (%v): any object is allowed", err))
	case !root.isObject():
		x.root = newObject()
	}

	// References are resolved first, because repairs move their targets.
	var nodes, refs []*node
	targets := map[*node]*node{}
	walk(x.root, func(n *node) {
		nodes = append(nodes, n)
		if ref := n.get("$ref"); ref != nil {
			refs, targets[n] = append(refs, n), x.resolve(ref.getText())
		}
	})
	for _, n := range nodes {
		x.repairKeywords(n)
	}
	if r.RestrictPropertyNames {
		x.renameProperties(nodes)
	}
	x.repairRoot(targets)
	x.repairRefs(refs, targets, nodes)

	x.JSON = raw
	if len(x.Repairs) > 0 || x.isModified {
		x.JSON = json.RawMessage(x.root.String())
	}
	return &x.Schema
}

func (x *repairer) recordRepair(description string) {
	if !slices.Contains(x.Repairs, description) {
		x.Repairs = append(x.Repairs, description)
	}
}

// walk calls visit for n and its subschemas, in preorder.
func walk(n *node, visit func(*node)) {
	if n.isArray() {
		for _, item := range n.values {
			walk(item, visit)
		}
	}
	if !n.isObject() {
		return
	}
	visit(n)
	for i, keyword := range n.keys {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			walk(newArray(n.values[i].listChildren()...), visit)
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
			"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			walk(n.values[i], visit)
		}
	}
}

func unescapeRef(ref string) string {
	if unescaped, err := url.PathUnescape(ref); err == nil {
		return unescaped
	}
	return ref
}

func (x *repairer) resolve(ref string) *node {
	if target := x.root.resolve(ref); target.isSchema() {
		return target
	}
	return nil
}

// repairRefs adds each target that a repair has moved to $defs, and updates the references to it.
func (x *repairer) repairRefs(refs []*node, targets map[*node]*node, nodes []*node) {
	walked := map[*node]bool{}
	for _, n := range nodes {
		walked[n] = true
	}
	defNames := map[*node]string{}
	for _, n := range refs {
		ref, target := n.get("$ref"), targets[n]
		switch {
		case ref == nil || target != nil && x.resolve(ref.getText()) == target:
		case !walked[target]:
			appendDescription(n, "Must match "+n.remove("$ref").String()+".")
			x.recordRepair("a $ref has no target: it is moved to the description")
		default:
			if defNames[target] == "" {
				defs := x.root.getOrCreate("$defs", newObject())
				isUsed := func(name string) bool { return defs.get(name) != nil }
				defNames[target] = appendHash("moved", ref.getText(), 64, isUsed)
				defs.set(defNames[target], target)
			}
			n.set("$ref", newScalar("#/$defs/"+defNames[target]))
		}
	}
}

func appendDescription(n *node, sentence string) {
	n.set("description", newScalar(strings.TrimSpace(n.get("description").getText()+" "+sentence)))
}

// renameProperties replaces invalid property names, such as $filter. Each new name ends in a hash, so it can be mapped
// back at any depth of the arguments.
func (x *repairer) renameProperties(nodes []*node) {
	x.toWire, x.toOriginal = map[string]string{}, map[string]string{}
	for _, n := range nodes {
		properties := n.get("properties")
		for i, property := range properties.listChildren() {
			name := properties.keys[i]
			if isValidIdentifier(name, "_.-", 64) {
				continue
			}
			if x.toWire[name] == "" {
				stem := strings.TrimLeft(replaceInvalidChars(name, "_.-"), "_")
				wire := appendHash(stem, name, 64, func(s string) bool { return x.toOriginal[s] != "" })
				x.toWire[name], x.toOriginal[wire] = wire, name
			}
			properties.keys[i] = x.toWire[name]
			if property.isObject() {
				appendDescription(property, "Stands for "+newScalar(name).String()+".")
			}
			x.recordRepair(
				"a property name does not match [a-zA-Z0-9_.-]{1,64}: it is renamed, and mapped back in calls")
		}
	}
	for _, n := range nodes {
		for _, name := range n.get("required").listChildren() {
			if wire, ok := x.toWire[name.getText()]; ok {
				name.scalar = wire
			}
		}
	}
}

func renameKeys(arguments string, names map[string]string) string {
	if len(names) == 0 {
		return arguments
	}
	root, err := parse([]byte(arguments))
	if err != nil {
		return arguments
	}
	for queue := []*node{root}; len(queue) > 0; queue = append(queue[1:], queue[0].values...) {
		for i, key := range queue[0].keys {
			if name, ok := names[key]; ok {
				queue[0].keys[i] = name
			}
		}
	}
	return root.String()
}

// simplify is the fallback for a repaired schema that the service rejects. It keeps only the names and types of the
// top-level properties, and moves the full schema to Note.
func (s *Schema) simplify() *Schema {
	root, err := parse(s.JSON)
	if err != nil {
		root = newObject()
	}
	properties, declared := newObject(), root.get("properties")
	for i, property := range declared.listChildren() {
		simplified := newObject()
		switch kind := property.get("type").getText(); kind {
		case "":
		case "array":
			simplified.set("type", newScalar(kind)).set("items", newObject())
		default:
			simplified.set("type", newScalar(kind))
		}
		properties.set(declared.keys[i], simplified)
	}
	simplified := *s
	root = newObject().set("type", newScalar("object")).set("properties", properties)
	simplified.JSON = json.RawMessage(root.String())
	simplified.Note += "\n\nThe arguments must match this JSON Schema: " + string(s.JSON)
	return &simplified
}
