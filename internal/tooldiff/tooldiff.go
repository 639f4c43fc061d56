// Package tooldiff compares two versions of a server's definitions, and classifies each change as breaking or
// compatible for the server's existing clients.
package tooldiff

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const maxQuotedValueBytes = 200

// Definitions contains what one server lists. The order of the items is not significant.
type Definitions struct {
	Instructions      string            `json:"instructions,omitempty"`
	Tools             []json.RawMessage `json:"tools,omitempty"`
	Prompts           []json.RawMessage `json:"prompts,omitempty"`
	Resources         []json.RawMessage `json:"resources,omitempty"`
	ResourceTemplates []json.RawMessage `json:"resourceTemplates,omitempty"`
}

// A Change is one difference between two versions of a definition.
type Change struct {
	Kind string `json:"kind"`           // "tool", "prompt", "resource", "resource template" or "server"
	Name string `json:"name,omitempty"` // the definition's name or URI
	// Path is the dotted path of the changed value. It is empty if the whole definition was added or removed.
	Path string `json:"path,omitempty"`
	// Message describes the change, with long values truncated. Before and After are complete, and nil if absent.
	Message  string          `json:"message"`
	Before   json.RawMessage `json:"before,omitempty"`
	After    json.RawMessage `json:"after,omitempty"`
	Breaking bool            `json:"breaking"`
}

// String returns the change as one line, such as `breaking: tool add: inputSchema.b: is now required`.
func (c Change) String() string {
	line := "compatible: " + c.Kind
	if c.Breaking {
		line = "breaking: " + c.Kind
	}
	if c.Name != "" {
		line += " " + c.Name
	}
	if c.Path != "" {
		line += ": " + c.Path
	}
	return line + ": " + c.Message
}

// HasBreaking reports whether any of changes is breaking.
func HasBreaking(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Breaking })
}

// Compare returns the changes from before to after, ordered by kind and name.
func Compare(before, after Definitions) []Change {
	var changes []Change
	if before.Instructions != after.Instructions {
		change := newValueChange("instructions", rawjson.Quote(before.Instructions), rawjson.Quote(after.Instructions))
		change.Kind = "server"
		changes = append(changes, change)
	}
	return slices.Concat(changes,
		compareLists("tool", "name", before.Tools, after.Tools),
		compareLists("prompt", "name", before.Prompts, after.Prompts),
		compareLists("resource", "uri", before.Resources, after.Resources),
		compareLists("resource template", "uriTemplate", before.ResourceTemplates, after.ResourceTemplates))
}

// CompareTool returns the changes between two definitions of one tool. Either is nil if the tool is absent.
func CompareTool(before, after []byte) []Change {
	name := cmp.Or(rawjson.String(rawjson.Get(after, "name")), rawjson.String(rawjson.Get(before, "name")))
	return compareDefinitions("tool", name, before, after)
}

func compareLists(kind, nameKey string, before, after []json.RawMessage) (changes []Change) {
	beforeByName, afterByName := indexByMember(before, nameKey), indexByMember(after, nameKey)
	for _, name := range listKeys(beforeByName, afterByName) {
		changes = append(changes, compareDefinitions(kind, name, beforeByName[name], afterByName[name])...)
	}
	return changes
}

func compareDefinitions(kind, name string, before, after []byte) (changes []Change) {
	switch {
	case string(before) == string(after):
		return nil
	case before == nil:
		changes = []Change{{Message: "was added", After: after}}
	case after == nil:
		changes = []Change{{Message: "was removed", Before: before, Breaking: true}}
	default:
		beforeMembers, afterMembers := indexMembers(Normalize(before)), indexMembers(Normalize(after))
		for _, key := range listKeys(beforeMembers, afterMembers) {
			changes = append(changes, compareMember(key, beforeMembers[key], afterMembers[key])...)
		}
	}
	for i := range changes {
		changes[i].Kind, changes[i].Name = kind, name
	}
	return changes
}

// compareMember compares the member key of two normalized definitions.
func compareMember(key string, before, after []byte) []Change {
	change := newValueChange(key, before, after)
	switch {
	case areEquivalent(before, after):
		return nil
	case key == "annotations":
		return compareAnnotations(before, after)
	case key == "inputSchema", key == "outputSchema" && before != nil && after != nil:
		return compareSchemas(key, before, after)
	case key == "arguments":
		return compareSchemas(key, convertPromptArguments(before), convertPromptArguments(after))
	case key == "outputSchema", key == "mimeType":
		change.Breaking = before != nil
	case key == "execution":
		change.Breaking = rawjson.String(rawjson.Get(after, "taskSupport")) == "required"
	}
	return []Change{change}
}

// compareAnnotations marks a hint as breaking if it withdraws a guarantee, such as readOnlyHint becoming false.
func compareAnnotations(before, after []byte) (changes []Change) {
	beforeMembers, afterMembers, defaults := indexMembers(before), indexMembers(after), getHintDefaults()
	for _, key := range listKeys(beforeMembers, afterMembers) {
		beforeValue, afterValue := beforeMembers[key], afterMembers[key]
		if areEquivalent(beforeValue, afterValue) {
			continue
		}
		// Every default is the value that guarantees nothing, and Normalize has removed the defaults.
		defaultValue, isHint := defaults[key]
		isWithdrawn := isHint && afterValue == nil
		if isWithdrawn {
			afterValue = []byte(defaultValue)
		} else if isHint && beforeValue == nil {
			beforeValue = []byte(defaultValue)
		}
		change := newValueChange("annotations."+key, beforeValue, afterValue)
		isImpliedByReadOnly := (key == "destructiveHint" || key == "idempotentHint") &&
			string(afterMembers["readOnlyHint"]) == "true"
		change.Breaking = isWithdrawn && !isImpliedByReadOnly
		changes = append(changes, change)
	}
	return changes
}

// convertPromptArguments returns the JSON Schema that is equivalent to a prompt's list of arguments.
func convertPromptArguments(arguments []byte) []byte {
	var properties rawjson.Object
	var required [][]byte
	for _, argument := range rawjson.Items(arguments) {
		members := rawjson.Members(argument)
		name := members.Get("name")
		if string(members.Get("required")) == "true" {
			required = append(required, name)
		}
		properties = properties.Set(rawjson.String(name), members.Set("name", nil).Set("required", nil).JSON())
	}
	return rawjson.Object{}.Set("properties", properties.JSON()).Set("required", rawjson.Array(required)).JSON()
}

func newValueChange(path string, before, after []byte) Change {
	quote := func(value []byte) string { return text.FormatLine(string(value), maxQuotedValueBytes) }
	change := Change{Path: path, Before: before, After: after}
	switch {
	case before == nil:
		change.Message = "was added: " + quote(after)
	case after == nil:
		change.Message = "was removed: " + quote(before)
	default:
		change.Message = "changed from " + quote(before) + " to " + quote(after)
	}
	return change
}

func indexByMember(definitions []json.RawMessage, key string) map[string][]byte {
	index := make(map[string][]byte, len(definitions))
	for _, definition := range definitions {
		index[rawjson.String(rawjson.Get(definition, key))] = definition
	}
	return index
}

func indexMembers(object []byte) map[string][]byte {
	index := map[string][]byte{}
	for _, member := range rawjson.Members(object) {
		index[member.Key] = member.Value
	}
	return index
}

// listKeys returns the sorted union of the keys of a and b.
func listKeys[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
