package tooldiff

import (
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxSubschemaChanges bounds the changes of one subschema, which nested references could multiply exponentially.
const maxSubschemaChanges = 200

// A schemaComparer compares two versions of a JSON Schema. The paths of its changes are relative to the subschema.
type schemaComparer struct {
	beforeRoot, afterRoot []byte
	// isOutput reverses the classification: clients break if an input narrows, or if an output widens.
	isOutput      bool
	changesByPair map[[2]string][]Change
}

// compareSchemas compares two versions of the schema in the definition's member key.
func compareSchemas(key string, before, after []byte) []Change {
	comparer := schemaComparer{
		beforeRoot: before, afterRoot: after, isOutput: key == "outputSchema", changesByPair: map[[2]string][]Change{},
	}
	changes := comparer.compare(before, after)
	if len(changes) == 0 && !areEquivalent(before, after) {
		changes = []Change{{Message: "was restructured, and accepts the same values", Before: before, After: after}}
	}
	return prefixPaths(key, changes)
}

func prefixPaths(prefix string, changes []Change) []Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Path = strings.TrimSuffix(prefix+"."+changes[i].Path, ".")
	}
	return changes
}

// classify marks change as breaking, given whether it rejects values that were valid and accepts values that were not.
func (c *schemaComparer) classify(change Change, narrows, widens bool) Change {
	change.Breaking = narrows && !c.isOutput || widens && c.isOutput
	return change
}

func (c *schemaComparer) compare(before, after []byte) []Change {
	pair := [2]string{string(before), string(after)}
	if changes, isVisited := c.changesByPair[pair]; isVisited {
		return changes
	}
	c.changesByPair[pair] = nil // ends the recursion of a recursive schema
	var changes []Change
	beforeSchema, afterSchema := resolveSchema(c.beforeRoot, before), resolveSchema(c.afterRoot, after)
	wasFalse, isFalse := string(before) == "false", string(after) == "false"
	switch {
	case wasFalse != isFalse:
		changes = []Change{c.classify(newValueChange("", before, after), isFalse, wasFalse)}
	case beforeSchema.isUnion() || afterSchema.isUnion():
		changes = c.compareUnions(beforeSchema, afterSchema)
	default:
		changes = c.compareKeywords(beforeSchema, afterSchema)
	}
	if len(changes) > maxSubschemaChanges {
		breaking := slices.DeleteFunc(slices.Clone(changes), func(change Change) bool { return !change.Breaking })
		compatible := slices.DeleteFunc(changes, func(change Change) bool { return change.Breaking })
		changes = append(breaking, compatible...)[:maxSubschemaChanges]
	}
	c.changesByPair[pair] = changes
	return changes
}

func (c *schemaComparer) compareKeywords(before, after schema) []Change {
	changes := slices.Concat(
		c.compareSets("type", before.listTypes(), after.listTypes()),
		c.compareSets("enum", before.listValues(), after.listValues()),
		c.compareProperties(before, after))
	for _, keyword := range listKeys(before, after) {
		beforeValue, afterValue := before[keyword], after[keyword]
		switch keyword {
		case "type", "enum", "const", "properties", "required", "$defs", "definitions":
		case "items", "additionalProperties":
			changes = append(changes, prefixPaths(keyword, c.compare(beforeValue, afterValue))...)
		default:
			if !areEquivalent(beforeValue, afterValue) {
				narrows, widens := classifyKeyword(keyword, beforeValue, afterValue)
				changes = append(changes, c.classify(newValueChange(keyword, beforeValue, afterValue), narrows, widens))
			}
		}
	}
	return changes
}

// classifyKeyword reports whether a keyword's new value may reject values that were valid, and accept others.
func classifyKeyword(keyword string, before, after []byte) (narrows, widens bool) {
	lowerBounds := []string{"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties", "minContains"}
	upperBounds := []string{"maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties", "maxContains"}
	otherAssertions := []string{
		"pattern", "format", "multipleOf", "uniqueItems", "contains", "prefixItems", "patternProperties",
		"propertyNames", "dependentRequired", "dependentSchemas", "dependencies", "unevaluatedProperties",
		"unevaluatedItems", "allOf", "not", "if", "then", "else", "$ref",
	}
	if !slices.Contains(slices.Concat(lowerBounds, upperBounds, otherAssertions), keyword) {
		return false, false
	}
	beforeNumber, afterNumber := parseNumber(before), parseNumber(after)
	if beforeNumber == nil || afterNumber == nil || keyword == "multipleOf" {
		return after != nil, before != nil
	}
	narrows = (afterNumber.Cmp(beforeNumber) > 0) == slices.Contains(lowerBounds, keyword)
	return narrows, !narrows
}

// compareSets compares the types or the values that two schemas accept. A nil set accepts everything.
func (c *schemaComparer) compareSets(keyword string, before, after valueSet) []Change {
	narrows, widens := !after.containsAll(before), !before.containsAll(after)
	if !narrows && !widens {
		return nil
	}
	change := newValueChange("", before.toJSON(), after.toJSON())
	change.Message = keyword + " " + change.Message
	return []Change{c.classify(change, narrows, widens)}
}

func (c *schemaComparer) compareProperties(before, after schema) (changes []Change) {
	beforeProperties, afterProperties := indexMembers(before["properties"]), indexMembers(after["properties"])
	wasRequired, isRequired := before.indexRequiredNames(), after.indexRequiredNames()
	names := slices.Concat(listKeys(beforeProperties, afterProperties), listKeys(wasRequired, isRequired))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		change := Change{Path: name, Before: beforeProperties[name], After: afterProperties[name]}
		switch {
		case change.Before != nil && change.After == nil:
			change.Message, change.Breaking = "was removed", true
		case change.Before == nil && change.After != nil && isRequired[name]:
			change.Message, change.Breaking = "was added, and is required", !c.isOutput && !wasRequired[name]
		case change.Before == nil && change.After != nil:
			change.Message = "was added, and is optional"
		default:
			changes = append(changes, prefixPaths(name, c.compare(change.Before, change.After))...)
			if wasRequired[name] == isRequired[name] {
				continue
			}
			change = c.classify(change, isRequired[name], wasRequired[name])
			change.Message = "is no longer required"
			if isRequired[name] {
				change.Message = "is now required"
			}
		}
		changes = append(changes, change)
	}
	return changes
}

// compareUnions pairs each alternative of before with the most similar alternative of after that has its type.
func (c *schemaComparer) compareUnions(before, after schema) (changes []Change) {
	beforeAlternatives, afterAlternatives := before.listAlternatives(), after.listAlternatives()
	isPaired := make([]bool, len(afterAlternatives))
	var changedAlternatives [][]byte
	for _, alternative := range beforeAlternatives {
		isUnchanged := func(other []byte) bool { return len(c.compare(alternative, other)) == 0 }
		index := slices.IndexFunc(afterAlternatives, isUnchanged)
		if index < 0 {
			changedAlternatives = append(changedAlternatives, alternative)
		} else {
			isPaired[index] = true
		}
	}
	for _, beforeAlternative := range changedAlternatives {
		beforeTypes := resolveSchema(c.beforeRoot, beforeAlternative).listTypes()
		bestIndex, bestChanges := -1, []Change(nil)
		for i, afterAlternative := range afterAlternatives {
			afterTypes := resolveSchema(c.afterRoot, afterAlternative).listTypes()
			if !afterTypes.containsAll(beforeTypes) && !beforeTypes.containsAll(afterTypes) {
				continue
			}
			candidate := c.compare(beforeAlternative, afterAlternative)
			isAvailable := !isPaired[i] || !HasBreaking(candidate)
			if isAvailable && (bestIndex < 0 || scoreChanges(candidate) < scoreChanges(bestChanges)) {
				bestIndex, bestChanges = i, candidate
			}
		}
		if bestIndex < 0 {
			changes = append(changes, c.classify(newValueChange("anyOf", beforeAlternative, nil), true, false))
			continue
		}
		isPaired[bestIndex] = true
		changes = append(changes, bestChanges...)
	}
	for i, afterAlternative := range afterAlternatives {
		if !isPaired[i] {
			changes = append(changes, c.classify(newValueChange("anyOf", nil, afterAlternative), false, true))
		}
	}
	isSeen := map[string]bool{} // a change to a keyword beside anyOf occurs in every alternative
	return slices.DeleteFunc(changes, func(change Change) bool {
		isDuplicate := isSeen[change.String()]
		isSeen[change.String()] = true
		return isDuplicate
	})
}

// scoreChanges returns a distance in which one breaking change outweighs all compatible changes.
func scoreChanges(changes []Change) int {
	if HasBreaking(changes) {
		return maxSubschemaChanges + len(changes)
	}
	return len(changes)
}

// A valueSet maps the canonical form of each value to its JSON. A nil set contains every value.
type valueSet map[string][]byte

func (s valueSet) containsAll(other valueSet) bool {
	if s == nil || other == nil {
		return s == nil
	}
	for key := range other {
		isSubtype := key == integerTypeKey && s[numberTypeKey] != nil
		if s[key] == nil && !isSubtype {
			return false
		}
	}
	return true
}

func (s valueSet) toJSON() []byte {
	if s == nil {
		return nil
	}
	var values [][]byte
	for _, key := range slices.Sorted(maps.Keys(s)) {
		values = append(values, s[key])
	}
	if len(values) == 1 {
		return values[0]
	}
	return rawjson.Array(values)
}
