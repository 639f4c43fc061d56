package testrunner

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// An output is what a request or a model returned, in the form that expectations apply to.
type output struct {
	text       string
	structured []byte
	binarySize int // the decoded size of images and other binary content
	isError    bool
}

// checkOutput returns a Failure for each expectation that actual does not meet.
func (e *Expectation) checkOutput(actual output) (failures []Failure) {
	addFailure := func(message, expected string) {
		failures = append(failures, Failure{Message: message, Expected: expected, Actual: strconv.Quote(actual.text)})
	}
	if actual.isError != e.IsError {
		addFailure(fmt.Sprint("isError is ", actual.isError), fmt.Sprint("isError: ", e.IsError))
		return failures
	}
	if e.Text != nil && actual.text != string(*e.Text) {
		addFailure("text differs", strconv.Quote(string(*e.Text)))
	}
	for _, substring := range e.Contains {
		if !strings.Contains(actual.text, substring) {
			addFailure("contains: the text lacks the substring", strconv.Quote(substring))
		}
	}
	for _, pattern := range e.patterns {
		if !pattern.MatchString(actual.text) {
			addFailure("matches: the text does not match the pattern", pattern.String())
		}
	}
	size := max(len(actual.text), len(actual.structured)) + actual.binarySize
	if e.MaxBytes != nil && size > *e.MaxBytes {
		failures = append(failures, newLimitFailure("maxBytes", *e.MaxBytes, size))
	}
	if e.Structured == nil {
		return failures
	}
	structured := actual.structured
	if structured == nil {
		structured = extractJSON(actual.text)
	}
	if structured == nil {
		addFailure("structured: there is no structuredContent, and the text is not JSON", string(e.Structured))
		return failures
	}
	subset := selectSubset(e.Structured, structured)
	for _, difference := range (Ignore{}).diff([]string{"structured"}, e.Structured, subset) {
		failures = append(failures, Failure{
			Message:  difference.Location() + " differs",
			Expected: cmp.Or(difference.Expected, "(absent)"),
			Actual:   cmp.Or(difference.Actual, "(absent)"),
		})
	}
	return failures
}

func newLimitFailure(key string, limit, actual int) Failure {
	return Failure{Message: key + " is exceeded", Expected: fmt.Sprint("at most ", limit), Actual: strconv.Itoa(actual)}
}

// selectSubset returns actual without the object members, at any depth, that expected does not have.
func selectSubset(expected, actual []byte) []byte {
	switch kind := getKind(expected); {
	case kind != getKind(actual):
	case kind == '{':
		actualMembers, subset := indexByKey(actual), rawjson.Object{}
		for _, member := range rawjson.Members(expected) {
			subset = subset.Set(member.Key, selectSubset(member.Value, actualMembers[member.Key]))
		}
		return subset.JSON()
	case kind == '[':
		expectedItems, items := rawjson.Items(expected), rawjson.Items(actual)
		for i, item := range items {
			items[i] = selectSubset(getItem(expectedItems, i), item)
		}
		return rawjson.Array(items)
	}
	return actual
}
