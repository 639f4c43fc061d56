package normalize_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/llm"
)

// listRepairCases returns pairs of a property schema and its expected repair.
func listRepairCases() [][2]string {
	return [][2]string{
		{
			`{"type":"array","maxItems":18446744073709551615,"default":[1.10,"<"]}`,
			`{"type":"array","maxItems":18446744073709551615,"default":[1.10,"<"],"items":{}}`,
		},
		{
			`{"type":"array","items":[{"type":"string"}],"additionalItems":false}`,
			`{"type":"array","prefixItems":[{"type":"string"}],"items":false}`,
		},
		{
			`{"minimum":1,"exclusiveMinimum":true,"maximum":2,"exclusiveMaximum":false}`,
			`{"maximum":2,"exclusiveMinimum":1}`,
		},
		{`{"type":"int","description":null,"enum":null,"default":null}`, `{"type":"integer","default":null}`},
		{`{"type":"uuid"}`, `{"description":"Type: \"uuid\"."}`},
		{
			`{"properties":{"type":{"required":true},"items":true}}`,
			`{"properties":{"type":{},"items":{}},"required":["type"]}`,
		},
		{`{"$ref":"#/$defs/gone"}`, `{"description":"Must match \"#/$defs/gone\"."}`},
		{`{"const":{"type":"array"}}`, `{"const":{"type":"array"}}`},
		{`{ "$ref": "#", "x-kept": 1e400 }`, `{ "$ref": "#", "x-kept": 1e400 }`},
	}
}

func wrapProperty(property string) string {
	return `{"type":"object","properties":{"p":` + property + `}}`
}

func TestRepairNormalizesPropertySchemas(t *testing.T) {
	for _, c := range listRepairCases() {
		if actual := string(normalize.OpenAI().Repair([]byte(wrapProperty(c[0]))).JSON); actual != wrapProperty(c[1]) {
			t.Errorf("%s\nactual   %s\nexpected %s", c[0], actual, wrapProperty(c[1]))
		}
	}
}

const rootAlternatives = `{"oneOf":[
	{"properties":{"kind":{"const":"a"},"at":{"type":"object","properties":{"x":{"type":"number"}}}},"required":["kind","at"]},
	{"properties":{"kind":{"const":"b"},"to":{"$ref":"#/oneOf/0/properties/at"}},"required":["kind"]}]}`

func TestRepairPreservesValidationOfRootAlternatives(t *testing.T) {
	repaired := normalize.OpenAI().Repair([]byte(rootAlternatives))
	testutil.AssertContains(t, repaired.Note, `"oneOf"`, `"required":["kind","at"]`)
	var schema jsonschema.Schema
	if err := json.Unmarshal(repaired.JSON, &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for arguments, isValid := range map[string]bool{
		`{"kind":"a","at":{"x":1}}`: true, `{"kind":"b"}`: true, `{"kind":"b","to":{"x":1}}`: true,
		`{"kind":"b","to":{"x":"1"}}`: false, `{"kind":"c"}`: false, `{}`: false,
	} {
		var value any
		_ = json.Unmarshal([]byte(arguments), &value)
		if err := resolved.Validate(value); (err == nil) != isValid {
			t.Errorf("%s against %s: %v", arguments, repaired.JSON, err)
		}
	}
}

func TestRepairBoundsCyclicAndExponentialReferences(t *testing.T) {
	defs := []string{`"d60":{"$ref":"#/$defs/d0","properties":{"a":{}}}`}
	for i := range 60 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"anyOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d"}]}`, i,
			i+1))
	}
	raw := `{"$ref":"#/$defs/d0","$defs":{` + strings.Join(defs, ",") + `}}`
	repaired := normalize.OpenAI().Repair([]byte(raw))
	testutil.AssertContains(t, string(repaired.JSON), `"properties":{"a":{}},"type":"object"`)

	deepSchema := strings.Repeat(`{"not":`, 5000) + "{}" + strings.Repeat("}", 5000)
	testutil.AssertContains(t, strings.Join(normalize.OpenAI().Repair([]byte(deepSchema)).Repairs, "\n"),
		"nested too deeply")
}

func TestTranslateMapsRenamedPropertiesInBothDirections(t *testing.T) {
	const arguments = `{"$filter":{"名":[{"名":9007199254740993}]},"filter":1}`
	tool := llm.Tool{
		Name: "find", Schema: []byte(
			`{"type":"object","required":["$filter"],"properties":{"$filter":{"properties":{"名":{}}},"filter":{}}}`),
	}
	wire := normalize.NewTranslator("a/b", normalize.Anthropic()).Translate(&llm.Request{
		Tools: []llm.Tool{tool},
		Messages: []llm.Message{
			{Role: llm.RoleUser}, {
				Role: llm.RoleAssistant, Calls: []llm.Call{{ID: "1", Name: "find", Arguments: arguments}},
			},
		},
	})
	call := wire.Messages[1].Calls[0]
	testutil.AssertNotContains(t, call.Arguments, "$", "名")
	testutil.AssertContains(t, string(wire.Tools[0].Schema), `"required":["filter_`, `Stands for \"$filter\"`)
	wire.RestoreCall(&call)
	if call.Arguments != arguments {
		t.Errorf("got %s", call.Arguments)
	}
}

func TestTranslateProducesValidReversibleToolNames(t *testing.T) {
	name := rapid.StringMatching(`(x{60,70})?[ab1_.:/ 查询]{0,3}`)
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SampledFrom([]normalize.Rules{normalize.OpenAI(), normalize.Gemini(), normalize.Kimi()}).Draw(t,
			"rules")
		var req llm.Request
		for _, original := range rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "names") {
			req.Tools = append(req.Tools, llm.Tool{Name: original})
		}
		wire := normalize.NewTranslator("a/b", rules).Translate(&req)
		for i, tool := range req.Tools {
			wireName := wire.Tools[i].Name
			call := llm.Call{Name: wireName}
			wire.RestoreCall(&call)
			if call.Name != tool.Name || !rules.IsValidName(wireName) || rules.IsValidName(tool.Name) &&
				wireName != tool.Name {
				t.Fatalf("%q is sent as %q, which maps back to %q", tool.Name, wireName, call.Name)
			}
		}
	})
}

func FuzzRepair(f *testing.F) {
	f.Add(rootAlternatives)
	f.Add(`{"$ref":"#/default","default":{"properties":[1]},"properties":{"a b":{"type":"x","anyOf":[{}]}}}`)
	for _, c := range listRepairCases() {
		f.Add(wrapProperty(c[0]))
	}
	f.Fuzz(func(t *testing.T, raw string) {
		for _, rules := range []normalize.Rules{normalize.Anthropic(), normalize.Kimi()} {
			repaired := rules.Repair([]byte(raw)).JSON
			var root map[string]json.RawMessage
			if err := json.Unmarshal(repaired, &root); err != nil || root["type"] == nil || root["properties"] == nil {
				t.Fatalf("%s became %s: %v", raw, repaired, err)
			}
		}
	})
}
