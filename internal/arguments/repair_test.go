package arguments_test

import (
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
)

func wrapProperty(property string) []byte {
	return []byte(`{"type":"object","required":["x"],"properties":{"x":` + property +
		`},"$defs":{"point":{"type":"object","properties":{"n":{"type":"integer"}}}}}`)
}

func TestRepairConvertsOnlyUnambiguousValues(t *testing.T) {
	const stringArray = `{"type":"array","items":{"type":"string"}}`
	for _, test := range []struct{ property, value, expected string }{
		{`{"type":"integer"}`, `"9007199254740993"`, `9007199254740993`},
		{`{"type":"number"}`, `" 2.50"`, `2.50`},
		{`{"type":"boolean"}`, `"false"`, `false`},
		{`{"type":"boolean"}`, `"True"`, `true`},
		{`{"type":"integer"}`, `"3.0"`, `3`},
		{`{"type":"array","items":{"type":"integer"}}`, `"3"`, `[3]`},
		{`{"type":"string"}`, `7`, `"7"`},
		{`{"$ref":"#/$defs/point"}`, `"{\"n\":\"3\"}"`, `{"n":3}`},
		{`{"type":"array","items":{"type":"integer"}}`, `["1", 2]`, `[1,2]`},
		{`{"anyOf":[{"type":"integer"},{"type":"null"}]}`, `"3"`, `3`},
		{stringArray, `"[\"a\"]"`, `["a"]`},
		{stringArray, `"bug"`, `["bug"]`},

		{stringArray, `"a, b"`, `"a, b"`},
		{stringArray, `"['a']"`, `"['a']"`},
		{stringArray, `[ "a" ]`, `[ "a" ]`},
		{`{"type":"integer"}`, `"007"`, `"007"`},
		{`{"type":"integer"}`, `"1.5"`, `"1.5"`},
		{`{"type":"integer"}`, `""`, `""`},
		{`{"type":"string"}`, `"{\"a\":1}"`, `"{\"a\":1}"`},
		{`{"type":"string"}`, `null`, `null`},
		{`{"type":["string","integer"]}`, `"3"`, `"3"`},
		{`{"anyOf":[{"type":"integer"},{}]}`, `"3"`, `"3"`},
		{`{}`, `"3"`, `"3"`},
	} {
		actual := arguments.Repair(wrapProperty(test.property), []byte(`{"x":`+test.value+`}`))
		if expected := `{"x":` + test.expected + `}`; string(actual) != expected {
			t.Errorf("schema %s: got %s, expected %s", test.property, actual, expected)
		}
	}
}

func TestSimplifyKeepsOnlyGrammarKeywords(t *testing.T) {
	for property, expected := range map[string]string{
		`{"type":"string","pattern":"(?!x)","maxLength":99999}`: `{"type":"string"}`,
		`{"type":"string","enum":["a","b"]}`:                    `{"enum":["a","b"]}`,
		`{"anyOf":[{"const":"auto"},{"type":"integer"}]}`:       `{"anyOf":[{"type":"integer"},{"type":"string"}]}`,
		`{"type":"array","items":{"$ref":"#/$defs/point"}}`: `{"type":"array","items":{"type":"object",` +
			`"properties":{"n":{"type":"integer"}},"required":[],"additionalProperties":false}}`,
	} {
		expected = `{"type":"object","properties":{"x":` + expected + `},"required":["x"],"additionalProperties":false}`
		if actual := arguments.Simplify(wrapProperty(property)); string(actual) != expected {
			t.Errorf("schema %s: got %s, expected %s", property, actual, expected)
		}
	}
}

func TestSummarizeShowsOptionalArgumentsThatTaskMentions(t *testing.T) {
	const schema = `{"required":["id"],"properties":{"dryRun":{"type":"boolean"},"state":{"enum":["open","closed"]},` +
		`"id":{"type":"integer"},"body":{"type":"string"},"offset":{"type":"integer"}}}`
	for task, expected := range map[string]string{
		"":                              `update(id: integer, body?: string) Update it`,
		"Mark it Closed, as a dry run.": `update(id: integer, dryRun?: boolean, state?: "open"|"closed", body?: string) Update it`,
	} {
		if actual := arguments.Summarize("update", "Update it. More text.", []byte(schema), task); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

func TestSimplifyKeepsAllOfRequirementsAndPatternProperties(t *testing.T) {
	for schema, expected := range map[string]string{
		`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`: `"required":["a","b"]`,
		`{"type":"object","properties":{},"patternProperties":{"^x":{}}}`:                               `{"type":"object"}`,
	} {
		if actual := string(arguments.Simplify([]byte(schema))); !strings.Contains(actual, expected) {
			t.Errorf("schema %s: got %s, expected %s in it", schema, actual, expected)
		}
	}
}

func TestSimplifyBoundsRecursiveSchema(t *testing.T) {
	const recursive = `{"type":"object","properties":{"a":{"$ref":"#"},"b":{"$ref":"#"},"c":{"$ref":"#"},"d":{"$ref":"#"}}}`
	if size := len(arguments.Simplify([]byte(recursive))); size > 20_000 {
		t.Errorf("the simplified schema has %d bytes", size)
	}
}
