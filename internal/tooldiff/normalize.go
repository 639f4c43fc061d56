package tooldiff

import (
	"bytes"
	"math/big"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

func getHintDefaults() map[string]string {
	return map[string]string{
		"readOnlyHint": "false", "destructiveHint": "true", "idempotentHint": "false", "openWorldHint": "true",
	}
}

// Normalize returns definition without the members that carry no information: null values, hints and task support at
// their defaults, and the protocol's own keys in _meta. The other members keep their order and notation.
func Normalize(definition []byte) []byte {
	defaults := getHintDefaults()
	members := rawjson.Members(definition)
	members = removeNestedMembers(members, "annotations", func(member rawjson.Member) bool {
		return string(member.Value) == defaults[member.Key]
	})
	members = removeNestedMembers(members, "execution", func(member rawjson.Member) bool {
		return member.Key == "taskSupport" && rawjson.String(member.Value) == "forbidden"
	})
	members = removeNestedMembers(members, "_meta", func(member rawjson.Member) bool {
		return strings.HasPrefix(member.Key, "io.modelcontextprotocol/") ||
			slices.Contains([]string{"progressToken", "traceparent", "tracestate", "baggage"}, member.Key)
	})
	return slices.DeleteFunc(members, isNullMember).JSON()
}

func isNullMember(member rawjson.Member) bool { return string(member.Value) == "null" }

// removeNestedMembers filters the object at key in members, and removes key if that object becomes empty.
func removeNestedMembers(members rawjson.Object, key string, shouldRemove func(rawjson.Member) bool) rawjson.Object {
	if !rawjson.IsObject(members.Get(key)) {
		return members
	}
	nestedMembers := slices.DeleteFunc(slices.DeleteFunc(rawjson.Members(members.Get(key)), isNullMember), shouldRemove)
	if len(nestedMembers) == 0 {
		return members.Set(key, nil)
	}
	return members.Set(key, nestedMembers.JSON())
}

func areEquivalent(a, b []byte) bool {
	return bytes.Equal(a, b) || canonicalize("", a) == canonicalize("", b)
}

// canonicalize returns a string that is equal for values that differ only in whitespace, notation, the order of
// members, or the order of a set-valued keyword. key is the name of the member that contains value.
func canonicalize(key string, value []byte) string {
	var parts []string
	switch {
	case rawjson.IsObject(value):
		for _, member := range rawjson.Members(value) {
			parts = append(parts, string(rawjson.Quote(member.Key))+":"+canonicalize(member.Key, member.Value))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	case bytes.HasPrefix(value, []byte("[")):
		for _, item := range rawjson.Items(value) {
			parts = append(parts, canonicalize("", item))
		}
		if slices.Contains([]string{"required", "enum", "type", "anyOf", "oneOf"}, key) {
			slices.Sort(parts)
		}
		return "[" + strings.Join(parts, ",") + "]"
	case rawjson.IsString(value):
		return string(rawjson.Quote(rawjson.String(value)))
	}
	if number := parseNumber(value); number != nil {
		return number.Text('p', 0)
	}
	return string(value)
}

// parseNumber returns value with enough precision for a 150-digit integer, or nil if value is not a number.
func parseNumber(value []byte) *big.Float {
	number, _, err := big.ParseFloat(string(value), 10, 512, big.ToNearestEven)
	if err != nil {
		return nil
	}
	return number
}
