package tooldiff

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func formatChanges(changes []Change) string {
	var lines []string
	for _, change := range changes {
		lines = append(lines, change.String())
	}
	return strings.Join(lines, "\n")
}

func TestNarrowedSchemaBreaksInputsAndWidenedSchemaBreaksOutputs(t *testing.T) {
	const definitions = `"$defs":{"Color":{"enum":["red"]},"Colors":{"enum":["red","blue"]}}`
	for _, c := range []struct{ wide, narrow string }{
		{`{"type":"number"}`, `{"type":"integer"}`},
		{`{"type":["string","null"]}`, `{"type":"string"}`},
		{`{}`, `{"type":"string"}`},
		{`{"enum":[1,2]}`, `{"const":1.0}`},
		{`{"type":"string"}`, `{"type":"string","enum":["a"]}`},
		{`{"maximum":9007199254740993}`, `{"maximum":9007199254740992}`},
		{`{"minLength":1}`, `{"minLength":2}`},
		{`{}`, `{"pattern":"^a"}`},
		{`{}`, `{"additionalProperties":false}`},
		{`{"items":{"type":"number"}}`, `{"items":{"type":"integer"}}`},
		{`{"properties":{"x":{}}}`, `{"properties":{"x":{}},"required":["x"]}`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"type":"string"}`},
		{`{"oneOf":[{"const":"a"},{"const":"b"}]}`, `{"oneOf":[{"const":"a"}]}`},
		{`{"$ref":"#/$defs/Colors"}`, `{"allOf":[{"$ref":"#/$defs/Color"}]}`},
	} {
		for key, narrowingBreaks := range map[string]bool{"inputSchema": true, "outputSchema": false} {
			buildTool := func(property string) []byte {
				return fmt.Appendf(nil, `{"name":"t",%q:{%s,"properties":{"a":%s,"next":{"$ref":"#"}}}}`,
					key, definitions, property)
			}
			narrowed := CompareTool(buildTool(c.wide), buildTool(c.narrow))
			widened := CompareTool(buildTool(c.narrow), buildTool(c.wide))
			if len(narrowed) == 0 || len(widened) == 0 ||
				HasBreaking(narrowed) != narrowingBreaks || HasBreaking(widened) == narrowingBreaks {
				t.Errorf("%s %v:\n%s\nreversed:\n%s", key, c, formatChanges(narrowed), formatChanges(widened))
			}
		}
	}
}

func TestCompareToolIgnoresNotationDefaultsAndProtocolMetadata(t *testing.T) {
	before := `{"name":"t","description":"世","inputSchema":{"required":["a","b"],"maximum":10}}`
	after := `{"inputSchema": {"maximum": 1e1, "required": ["b", "a"]}, "description": "\u4e16", "name": "t",
		"title": null, "annotations": {"readOnlyHint": false, "openWorldHint": true},
		"execution": {"taskSupport": "forbidden"}, "_meta": {"io.modelcontextprotocol/x": 1, "traceparent": "0"}}`
	if changes := CompareTool([]byte(before), []byte(after)); changes != nil {
		t.Error(formatChanges(changes))
	}
}

func TestCompareDescribesEveryChange(t *testing.T) {
	var before, after Definitions
	for definitions, source := range map[*Definitions]string{
		&before: `{"instructions":"a","resources":[{"uri":"x://1"}],"prompts":[{"name":"p","arguments":[{"name":"a"}]}],
			"tools":[{"name":"old"},{"name":"t","description":"a","annotations":{"readOnlyHint":true},
			"inputSchema":{"properties":{"a":{"type":"string"},"description":{}}}}]}`,
		&after: `{"instructions":"b","prompts":[{"name":"p","arguments":[{"name":"a","required":true}]}],
			"tools":[{"name":"t","description":"b","annotations":{"openWorldHint":false},
			"inputSchema":{"properties":{"a":{"type":"integer"},"b":{},"c":{}},"required":["b"]}},{"name":"new"}]}`,
	} {
		if err := json.Unmarshal([]byte(source), definitions); err != nil {
			t.Fatal(err)
		}
	}
	expected := `compatible: server: instructions: changed from "a" to "b"
compatible: tool new: was added
breaking: tool old: was removed
compatible: tool t: annotations.openWorldHint: changed from true to false
breaking: tool t: annotations.readOnlyHint: changed from true to false
compatible: tool t: description: changed from "a" to "b"
breaking: tool t: inputSchema.a: type changed from "string" to "integer"
breaking: tool t: inputSchema.b: was added, and is required
compatible: tool t: inputSchema.c: was added, and is optional
breaking: tool t: inputSchema.description: was removed
breaking: prompt p: arguments.a: is now required
breaking: resource x://1: was removed`
	if actual := formatChanges(Compare(before, after)); actual != expected {
		t.Errorf("actual:\n%s\nexpected:\n%s", actual, expected)
	}
}

func TestCompareToolBoundsChangesOfNestedReferences(t *testing.T) {
	buildTool := func(leafType string) []byte {
		definitions := fmt.Sprintf(`"d0":{"type":%q}`, leafType)
		for i := range 60 {
			reference := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i)
			definitions += fmt.Sprintf(`,"d%d":{"properties":{"a":%s,"b":%[2]s}}`, i+1, reference)
		}
		return []byte(`{"name":"t","inputSchema":{"$ref":"#/$defs/d60","$defs":{` + definitions + `}}}`)
	}
	changes := CompareTool(buildTool("string"), buildTool("integer"))
	if len(changes) != maxSubschemaChanges || !HasBreaking(changes) {
		t.Errorf("%d changes", len(changes))
	}
}
