package policy

import (
	"bytes"
	"math/big"
	"path"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A matchResult is a three-valued comparison result.
type matchResult int

const (
	mismatched matchResult = iota
	ambiguous              // the result depends on how the server interprets the value
	matched
)

func isValidCondition(expected []byte) bool {
	return rawjson.Check(expected) == nil && !slices.ContainsFunc(parseAlternatives(expected), isCompound)
}

// parseAlternatives returns the items of an array, or a scalar as the only item.
func parseAlternatives(expected []byte) [][]byte {
	if items := rawjson.Items(expected); items != nil {
		return items
	}
	return [][]byte{bytes.TrimSpace(expected)}
}

func isCompound(value []byte) bool { return value[0] == '{' || value[0] == '[' }

// matchConditions returns the conjunction of the rule's conditions on arguments.
func (r Rule) matchConditions(arguments []byte, resolvePath PathResolver) matchResult {
	result := matched
	for name, expected := range r.When {
		actual := findArgument(arguments, name)
		if actual == nil {
			// The server's default value is unknown.
			result = min(result, ambiguous)
			continue
		}
		result = min(result, compareValue(parseAlternatives(expected), actual, newTextComparer(name, resolvePath)))
	}
	return result
}

// findArgument returns the value at the dotted path name, or nil if it is missing or object has duplicate keys.
func findArgument(object []byte, name string) []byte {
	members := rawjson.Members(object)
	if _, hasDuplicate := members.FindDuplicateKey(); hasDuplicate {
		return nil
	}
	value := members.Get(name)
	outerName, inner, isDotted := strings.Cut(name, ".")
	if !isDotted || members.Get(outerName) == nil {
		return value
	}
	if value != nil {
		return nil // both the keys "a.b" and "a" exist
	}
	return findArgument(members.Get(outerName), inner)
}

// compareValue compares actual with alternatives. An array is ambiguous unless all its items give the same result.
func compareValue(alternatives [][]byte, actual []byte, compareStrings textComparer) matchResult {
	if items := rawjson.Items(actual); len(items) > 0 && !slices.ContainsFunc(items, isCompound) {
		first := compareValue(alternatives, items[0], compareStrings)
		for _, item := range items[1:] {
			if compareValue(alternatives, item, compareStrings) != first {
				return ambiguous
			}
		}
		return first
	}
	result := mismatched
	for _, expected := range alternatives {
		result = max(result, compareScalar(expected, actual, compareStrings))
	}
	return result
}

func compareScalar(expected, actual []byte, compareStrings textComparer) matchResult {
	switch {
	case getKind(expected) != getKind(actual):
		return ambiguous // servers coerce between "1" and 1
	case rawjson.IsString(expected):
		return compareStrings(rawjson.String(expected), rawjson.String(actual))
	case getKind(expected) == '0':
		return compareNumber(expected, actual)
	case bytes.Equal(expected, actual):
		return matched
	}
	return mismatched
}

// getKind returns a byte that identifies the JSON type of value: 't' for booleans, '0' for numbers.
func getKind(value []byte) byte {
	switch value[0] {
	case '"', '{', '[', 'n':
		return value[0]
	case 't', 'f':
		return 't'
	}
	return '0'
}

// compareText returns ambiguous if path normalization or case folding of text could change the result.
// For example, "docs/../.env" must not match "docs/*".
func compareText(pattern, text string) matchResult {
	slashPath := strings.ReplaceAll(text, `\`, "/")
	if pattern != text && pattern != "*" && slices.Contains(strings.Split(slashPath, "/"), "..") {
		return ambiguous
	}
	if MatchGlob(pattern, text) {
		return matched
	}
	normalized := strings.ToLower(path.Clean(strings.TrimSpace(slashPath)))
	if MatchGlob(strings.ToLower(path.Clean(strings.ReplaceAll(pattern, `\`, "/"))), normalized) {
		return ambiguous
	}
	return mismatched
}

func compareNumber(expected, actual []byte) matchResult {
	if bytes.Equal(expected, actual) {
		return matched
	}
	const precision = 256
	if len(actual) > precision/4 {
		return ambiguous
	}
	expectedNumber, _, expectedErr := big.ParseFloat(string(expected), 10, precision, big.ToNearestEven)
	actualNumber, _, actualErr := big.ParseFloat(string(actual), 10, precision, big.ToNearestEven)
	if expectedErr != nil || actualErr != nil {
		return ambiguous
	}
	if expectedNumber.Cmp(actualNumber) == 0 {
		return matched
	}
	expectedFloat, _ := expectedNumber.Float64()
	actualFloat, _ := actualNumber.Float64()
	if expectedFloat == actualFloat {
		return ambiguous // the numbers are equal for a server that decodes to float64
	}
	return mismatched
}
