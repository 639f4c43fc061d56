package auth

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Role grants Rules to the users whose access tokens match all of Claims.
type Role struct {
	// Claims maps a claim's name, or a dotted path, to a JSON scalar or to a list of accepted scalars.
	Claims map[string]json.RawMessage
	Rules  []hub.Rule
}

// matchRoles returns the rules and the indexes of the roles that claims match. indexes is empty if there is none.
func matchRoles(roles []Role, claims []byte) (rules []hub.Rule, indexes string) {
	for i, role := range roles {
		if role.matches(claims) {
			rules = append(rules, role.Rules...)
			indexes += strconv.Itoa(i) + ","
		}
	}
	return rules, indexes
}

func (r Role) matches(claims []byte) bool {
	for name, expected := range r.Claims {
		actual := listValues(rawjson.GetDotted(claims, name))
		if len(actual) == 1 && (name == "scope" || name == "scp") { // a space-separated list (RFC 8693)
			actual = strings.Fields(actual[0])
		}
		isActual := func(value string) bool { return slices.Contains(actual, value) }
		if !slices.ContainsFunc(listValues(expected), isActual) {
			return false
		}
	}
	return true
}

// listValues returns the text of a JSON scalar, or of each item of an array. Issuers differ in whether they quote
// booleans and numbers, so true and "true" are equal.
func listValues(value []byte) (texts []string) {
	items := rawjson.Items(value)
	if len(value) > 0 && value[0] != '[' {
		items = [][]byte{value}
	}
	for _, item := range items {
		if rawjson.IsString(item) {
			texts = append(texts, rawjson.String(item))
		} else if string(item) != "null" {
			texts = append(texts, string(item))
		}
	}
	return texts
}
