package protocol

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

func TestDowngradeToolWrapsOutputSchemaAndRebasesReferences(t *testing.T) {
	const wrapper = `{"type":"object","properties":{"result":%s},"required":["result"]}`
	for schema, expected := range map[string]string{
		`{"type":"object", "required":[]}`:                    `{"type":"object", "required":[]}`,
		`{"type":"object","properties":{"a":true,"b":false}}`: `{"type":"object","properties":{"a":{},"b":{"not":{}}}}`,
		`{"type":"integer","maximum":9007199254740993}`: fmt.Sprintf(wrapper,
			`{"type":"integer","maximum":9007199254740993}`),
		`{"$id":"urn:a","items":{"$ref":"#"}}`: fmt.Sprintf(wrapper,
			`{"$id":"urn:a","items":{"$ref":"#"}}`),
		`{"anyOf":[{"$ref":"#/$defs/a"}],"const":{"$ref":"#"}}`: fmt.Sprintf(wrapper,
			`{"anyOf":[{"$ref":"#/properties/result/$defs/a"}],"const":{"$ref":"#"}}`),
		`{"$defs":{"default":{"$ref":"#"}}}`: fmt.Sprintf(wrapper,
			`{"$defs":{"default":{"$ref":"#/properties/result"}}}`),
	} {
		actual := rawjson.Get(DowngradeTool([]byte(`{"outputSchema":`+schema+`}`)), "outputSchema")
		if string(actual) != expected {
			t.Errorf("%s: got %s, expected %s", schema, actual, expected)
		}
	}
}

func TestDowngradeToolResultKeepsDataReadable(t *testing.T) {
	const audio = `{"content":[{"type":"audio","data":"","mimeType":"audio/wav"}]}`
	for _, test := range []struct{ revision, result, expected string }{
		{Legacy, `{"content":[],"structuredContent":[1]}`,
			`[{"type":"text","text":"[1]"}],"structuredContent":{"result":[1]}`},
		{Legacy, `{"content":[],"structuredContent":{"a":1}}`, `{"content":[],"structuredContent":{"a":1}}`},
		{"2025-03-26", `{"content":[],"structuredContent":{"a":1}}`, `"text":"{\"a\":1}"`},
		{"2025-03-26", `{"content":[{"type":"resource_link","name":"a","uri":"x:y"}]}`, `"text":"Resource \"a\": x:y"`},
		{"2025-03-26", audio, audio},
		{"2024-11-05", audio, `{"type":"text","text":"[audio (audio/wav) omitted`},
	} {
		actual := DowngradeToolResult(rawjson.Members([]byte(test.result)), test.revision, false).JSON()
		if !strings.Contains(string(actual), test.expected) {
			t.Errorf("%+v: got %s", test, actual)
		}
	}
}

func TestTranslateInputRequestConvertsOrRejects(t *testing.T) {
	const (
		elicit, sample = "elicitation/create", "sampling/createMessage"
		login          = `{"mode":"url","url":"https://example.com"}`
		titled         = `{"requestedSchema":{"properties":{"a":{"oneOf":[{"const":"r","title":"Red"}]}}}}`
		twoBlocks      = `{"messages":[{"content":[{"type":"text"},{"type":"image"}]}]}`
	)
	for _, test := range []struct{ method, params, revision, capabilities, expected string }{
		{elicit, login, Legacy, `{"elicitation":{}}`, `does not support elicitation in "url" mode`},
		{elicit, login, Modern, `{"elicitation":{"form":{}}}`, `does not support elicitation in "url" mode`},
		{elicit, `{}`, Legacy, `{"elicitation":{"url":{}}}`, `does not support elicitation in "form" mode`},
		{elicit, login, Legacy, `{"elicitation":{"url":{}}}`, `"elicitationId":"`},
		{elicit, `{"elicitationId":"1","mode":"url"}`, Modern, `{"elicitation":{"url":{}}}`, `{"mode":"url"}`},
		{elicit, titled, "2025-06-18", `{"elicitation":{}}`, `{"enum":["r"],"enumNames":["Red"]}`},
		{sample, `{"tools":[]}`, Legacy, `{"sampling":{}}`, "does not support tools"},
		{sample, twoBlocks, Legacy, `{"sampling":{}}`, twoBlocks},
		{sample, twoBlocks, "2025-06-18", `{"sampling":{}}`,
			`[{"content":{"type":"text"}},{"content":{"type":"image"}}]`},
	} {
		params, err := TranslateInputRequest(test.method, []byte(test.params), test.revision, []byte(test.capabilities))
		if !strings.Contains(fmt.Sprint(string(params), err), test.expected) {
			t.Errorf("%+v: got %s, %v", test, params, err)
		}
	}
}
