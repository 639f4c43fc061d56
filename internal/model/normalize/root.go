package normalize

import "slices"

// repairRoot converts the root to a plain object schema, which every API requires. It merges the properties of the
// root's alternatives and moves the original constraint to x.Note.
func (x *repairer) repairRoot(targets map[*node]*node) {
	root := x.root
	hasKeyword := func(keyword string) bool { return root.get(keyword) != nil }
	if slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf"}, hasKeyword) {
		merged := (&flattener{targets, map[*node]bool{}}).flatten(root)
		if target := targets[root]; target != nil {
			root.remove("$ref")
			if root.get("description") == nil && target.get("description") != nil {
				root.set("description", target.get("description"))
			}
			for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
				x.addConstraintNote(keyword, target.get(keyword))
			}
		}
		root.set("properties", merged.buildProperties())
		if len(merged.required) > 0 {
			required := newArray()
			for _, name := range merged.required {
				required.values = append(required.values, newScalar(name))
			}
			root.set("required", required)
		}
		x.recordRepair("the root has $ref, allOf, anyOf or oneOf: their properties are merged, " +
			"and the constraint is moved to the description")
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		x.addConstraintNote(keyword, root.remove(keyword))
	}
	for _, keyword := range []string{"not", "enum", "const"} {
		rule := root.remove(keyword)
		if rule != nil {
			x.addConstraintNote(keyword, rule)
			x.recordRepair("the root has not, enum or const: the constraint is moved to the description")
		}
	}
	if root.get("type").getText() != "object" {
		root.set("type", newScalar("object"))
		x.recordRepair(`the root lacks "type": "object": it is added`)
	}
	if root.get("properties") == nil {
		root.set("properties", newObject())
		x.recordRepair("the root has no properties: an empty set is added")
	}
}

func (x *repairer) addConstraintNote(keyword string, rule *node) {
	if rule != nil {
		x.Note += "\n\nThe arguments must also match this JSON Schema: " + newObject().set(keyword, rule).String()
	}
}

// A propertySet contains the properties that a schema and its subschemas declare.
type propertySet struct {
	names    []string
	variants map[string][]*node // the schemas of each property
	required []string
}

func (s *propertySet) add(name string, variant *node) {
	if s.variants[name] == nil {
		s.names = append(s.names, name)
	}
	s.variants[name] = append(s.variants[name], variant)
}

func (s *propertySet) buildProperties() *node {
	properties := newObject()
	for _, name := range s.names {
		properties.keys = append(properties.keys, name)
		properties.values = append(properties.values, combineSchemas("allOf", s.variants[name]))
	}
	return properties
}

func combineSchemas(keyword string, variants []*node) *node {
	if len(variants) > 1 {
		seen := map[string]bool{}
		variants = slices.DeleteFunc(variants, func(variant *node) bool {
			text := variant.String()
			isDuplicate := seen[text]
			seen[text] = true
			return isDuplicate
		})
	}
	if len(variants) == 1 {
		return variants[0]
	}
	return newObject().set(keyword, newArray(variants...))
}

type flattener struct {
	targets map[*node]*node
	// seen ensures that each schema is merged once, which prevents cycles and exponential growth.
	seen map[*node]bool
}

func (f *flattener) flatten(n *node) *propertySet {
	mergedProperties := &propertySet{variants: map[string][]*node{}}
	if !n.isObject() || f.seen[n] {
		return mergedProperties
	}
	f.seen[n] = true
	if declared := n.get("properties"); declared.isObject() {
		for i, variant := range declared.values {
			mergedProperties.add(declared.keys[i], variant)
		}
	}
	for _, name := range n.get("required").listChildren() {
		mergedProperties.required = append(mergedProperties.required, name.getText())
	}
	parts := []*propertySet{
		f.flatten(f.targets[n]), f.mergeAlternatives(n.get("anyOf")), f.mergeAlternatives(n.get("oneOf")),
	}
	for _, part := range n.get("allOf").listChildren() {
		parts = append(parts, f.flatten(part))
	}
	for _, part := range parts {
		for _, name := range part.names {
			mergedProperties.add(name, combineSchemas("allOf", part.variants[name]))
		}
		mergedProperties.required = append(mergedProperties.required, part.required...)
	}
	slices.Sort(mergedProperties.required)
	mergedProperties.required = slices.Compact(mergedProperties.required)
	return mergedProperties
}

// mergeAlternatives allows any variant of a property, and requires it only if all alternatives require it.
func (f *flattener) mergeAlternatives(alternatives *node) *propertySet {
	merged := &propertySet{variants: map[string][]*node{}}
	for i, alternative := range alternatives.listChildren() {
		flattened := f.flatten(alternative)
		for _, name := range flattened.names {
			merged.add(name, combineSchemas("allOf", flattened.variants[name]))
		}
		if i == 0 {
			merged.required = flattened.required
		}
		merged.required = slices.DeleteFunc(merged.required, func(name string) bool {
			_, found := slices.BinarySearch(flattened.required, name)
			return !found
		})
	}
	for name, variants := range merged.variants {
		merged.variants[name] = []*node{combineSchemas("anyOf", variants)}
	}
	return merged
}
