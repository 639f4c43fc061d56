package testrunner

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Difference is a JSON value that differs. Expected or Actual is empty if the value is absent on that side.
type Difference struct {
	Path     string `json:"path"`
	Line     int    `json:"line,omitempty"` // line number, if the value is a multiline string
	Expected string `json:"was,omitempty"`
	Actual   string `json:"now,omitempty"`
}

// Ignore selects the values that are excluded from a comparison.
type Ignore struct {
	// Fields are keys or dotted paths, matched against the suffix of a value's path. * is a wildcard.
	Fields []string
	// Text matches the substrings to exclude.
	Text []*regexp.Regexp
}

// forDefinitions returns the fields that start with "definition", so that a field such as "time", intended for results,
// does not hide a change to a parameter with that name.
func (ignore Ignore) forDefinitions() Ignore {
	isResultField := func(field string) bool { return !strings.HasPrefix(field, "definition") }
	return Ignore{Fields: slices.DeleteFunc(slices.Clone(ignore.Fields), isResultField)}
}

func (ignore Ignore) matchesPath(path []string) bool {
	for _, field := range ignore.Fields {
		field = strings.NewReplacer("[]", ".*", "[", ".", "]", "").Replace(strings.TrimPrefix(field, "$"))
		for start := range path {
			if policy.MatchGlob(strings.TrimPrefix(field, "."), strings.Join(path[start:], ".")) {
				return true
			}
		}
	}
	return false
}

func (ignore Ignore) maskText(s string) string {
	for _, pattern := range ignore.Text {
		s = pattern.ReplaceAllLiteralString(s, "…")
	}
	return s
}

// diff compares expected and actual semantically. It ignores key order, whitespace and the notation of numbers and
// strings, and recurses into strings that contain JSON.
func (ignore Ignore) diff(path []string, expected, actual []byte) []Difference {
	if string(expected) == string(actual) || ignore.matchesPath(path) {
		return nil
	}
	var differences []Difference
	switch kind := getKind(expected); {
	case kind != getKind(actual):
	case kind == '{':
		expectedParts, actualParts := indexByKey(expected), indexByKey(actual)
		for _, member := range slices.Concat(rawjson.Members(expected), rawjson.Members(actual)) {
			key := member.Key
			differences = append(differences, ignore.diff(append(path, key), expectedParts[key], actualParts[key])...)
			delete(expectedParts, key)
			delete(actualParts, key)
		}
		return differences
	case kind == '[':
		expectedParts, actualParts := rawjson.Items(expected), rawjson.Items(actual)
		for i := range max(len(expectedParts), len(actualParts)) {
			itemPath := append(path, strconv.Itoa(i))
			differences = append(differences, ignore.diff(itemPath, getItem(expectedParts, i),
				getItem(actualParts, i))...)
		}
		return differences
	case kind == '"':
		return ignore.diffText(path, rawjson.String(expected), rawjson.String(actual))
	case numbersEqual(string(expected), string(actual)):
		return nil
	}
	return []Difference{{Path: strings.Join(path, "."), Expected: string(expected), Actual: string(actual)}}
}

func (ignore Ignore) diffText(path []string, expected, actual string) []Difference {
	expectedJSON, actualJSON := extractJSON(expected), extractJSON(actual)
	if expectedJSON != nil && actualJSON != nil {
		return ignore.diff(path, expectedJSON, actualJSON)
	}
	expectedParts := strings.Split(ignore.maskText(expected), "\n")
	actualParts := strings.Split(ignore.maskText(actual), "\n")
	isMultiline, line := len(expectedParts) > 1 || len(actualParts) > 1, 0
	// Remove the common leading and trailing lines, so that an inserted line is reported as one difference.
	for len(expectedParts) > 0 && len(actualParts) > 0 && expectedParts[0] == actualParts[0] {
		expectedParts, actualParts, line = expectedParts[1:], actualParts[1:], line+1
	}
	for len(expectedParts) > 0 && len(actualParts) > 0 &&
		expectedParts[len(expectedParts)-1] == actualParts[len(actualParts)-1] {
		expectedParts, actualParts = expectedParts[:len(expectedParts)-1], actualParts[:len(actualParts)-1]
	}
	var differences []Difference
	for i := range max(len(expectedParts), len(actualParts)) {
		difference := Difference{
			Path: strings.Join(path, "."), Expected: quoteLine(expectedParts, i), Actual: quoteLine(actualParts, i),
		}
		if isMultiline {
			difference.Line = line + i + 1
		}
		if difference.Expected != difference.Actual {
			differences = append(differences, difference)
		}
	}
	return differences
}

// extractJSON returns text as JSON if it is a valid object or array, and otherwise nil.
func extractJSON(text string) []byte {
	data := []byte(strings.TrimSpace(text))
	if kind := getKind(data); kind != '{' && kind != '[' || rawjson.Check(data) != nil {
		return nil
	}
	return data
}

func getKind(value []byte) byte {
	if len(value) > 0 && strings.IndexByte(`{["`, value[0]) >= 0 {
		return value[0]
	}
	return 0
}

func indexByKey(object []byte) map[string][]byte {
	values := map[string][]byte{}
	for _, member := range rawjson.Members(object) {
		values[member.Key] = member.Value
	}
	return values
}

func getItem(items [][]byte, i int) []byte {
	if i < len(items) {
		return items[i]
	}
	return nil
}

func quoteLine(lines []string, i int) string {
	if i < len(lines) {
		return string(rawjson.Quote(lines[i]))
	}
	return ""
}

// numbersEqual compares a and b with enough precision that distinct numbers never round to the same value.
func numbersEqual(a, b string) bool {
	precision := uint(64 + 4*max(len(a), len(b)))
	x, _, errX := big.ParseFloat(a, 10, precision, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b, 10, precision, big.ToNearestEven)
	return cmp.Or(errX, errY) == nil && !x.IsInf() && x.Cmp(y) == 0
}

// Location returns d.Path, followed by d.Line if it is set.
func (d Difference) Location() string {
	if d.Line > 0 {
		return fmt.Sprintf("%s, line %d", d.Path, d.Line)
	}
	return d.Path
}
