package textcall_test

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/model/textcall"
	"github.com/patchbay-mcp/patchbay/llm"
)

const addCall = `{"name": "demo__add", "arguments": {"a":9007199254740993}}`

func listTools() []llm.Tool { return []llm.Tool{{Name: "demo__add"}, {Name: "demo__now"}} }

func TestDetectRecoversReplyOfCallsAlone(t *testing.T) {
	const add = `demo__add{"a":9007199254740993}`
	for text, expected := range map[string]string{
		addCall:                           add,
		"```json\n" + addCall + "\n```\n": add,
		"<tool_call>\n" + addCall:         add,
		"[TOOL_CALLS][" + addCall + "," + addCall + "]": add + add,
		addCall + "\n" + `{"name":"demo__now"}`: add +
			"demo__now{}",
		`{"tool":"demo.add","args":{"a":1}}`:  `demo__add{"a":1}`,
		`{"name":"add","parameters":{"a":1}}`: `demo__add{"a":1}`,
		`{"name":"crm__find","arguments":{}}`: `crm__find{}`,
		`{"tool_calls":[{"type":"function","function":{"name":"demo__add","arguments":"{\"a\":1}"}}]}`: `demo__add{"a":1}`,
	} {
		position, calls := textcall.Detect(text, listTools())
		actual := ""
		for _, call := range calls {
			actual += call.Name + call.Arguments
		}
		if position != textcall.Entire || actual != expected {
			t.Errorf("%s: got position %d and calls %s, expected %s", text, position, actual, expected)
		}
	}
}

func TestDetectReturnsNoCallsFromProse(t *testing.T) {
	for text, expected := range map[string]textcall.Position{
		"I will add them:\n```json\n" + addCall + "\n```":  textcall.Trailing,
		`{"name": "demo__add", "arguments": {"a": 1,}}`:    textcall.Trailing,
		"<function=demo__add>\n<parameter=a>1</parameter>": textcall.Trailing,
		"Next:\ndemo__add(a=1, b=2)":                       textcall.Trailing,
		`{"name":"demo__add","a":1}`:                       textcall.Trailing,
		`{"tool":"demo__add","arguments":{},"reason":"x"}`: textcall.Trailing,
		"I will run demo__add(a=1) for you now.":           textcall.Embedded,
		"add(a=1, b=2)":                                    textcall.Trailing,
		"A call looks like " + addCall + " in this API.":   textcall.Embedded,

		"The sum is 5 (from demo__add).":                        textcall.None,
		"```python\nadd(1, 2)\n```":                             textcall.None,
		`{"name": "Alice", "age": 30}`:                          textcall.None,
		`{"name": "add"}`:                                       textcall.None,
		`{"name":"demo__add","description":"","parameters":{}}`: textcall.None,
		`{"name":"build","arguments":["-v"]}`:                   textcall.None,
		"Models use `<tool_call>` tags.":                        textcall.None,
		"[]":                                                    textcall.None,
	} {
		if position, calls := textcall.Detect(text, listTools()); position != expected || calls != nil {
			t.Errorf("%s: got position %d and calls %v, expected position %d", text, position, calls, expected)
		}
	}
}

func TestDetectFindsCallsInOtherSyntaxes(t *testing.T) {
	for _, text := range []string{
		"Sure. <tool_call>demo__add\n<arg_key>a</arg_key>",
		"Sure. <function=demo__add>{}</function>",
		"<|tool_calls_section_begin|><|tool_call_begin|>functions.demo__add:0",
		"好的。<｜tool▁calls▁begin｜>",
		`<｜DSML｜invoke name="demo__add">`,
		"<|channel|>commentary to=functions.demo__add <|message|>{}",
		"<|tool_call>call:demo__add{a:1}<tool_call|>",
		"<|python_tag|>demo__add(a=1)",
		"```tool_code\nprint(default_api.demo__add(a=1))\n```",
		"demo__add(\n  a=1\n)",
		"Action: demo__add\nAction Input: {}",
		"demo__add\n```json\n{}\n```",
		"{'name': 'demo__add', 'arguments': {}}",
		"<demo__add>\n<a>1</a></demo__add>",
		"<use_mcp_tool>\n<server_name>demo</server_name>",
		`{"demo__add":{"a":1}}`,
		`{"tool":"demo__add","tool_input":{}}`,
		"name: demo__add\narguments:\n  a: 1",
	} {
		if position, _ := textcall.Detect(text, listTools()); position != textcall.Trailing {
			t.Errorf("%s: got position %d, expected Trailing", text, position)
		}
	}
}

func TestDetectIgnoresDataThatResemblesCall(t *testing.T) {
	for _, text := range []string{
		`{"action":"add","params":{"x":1}}`,
		`{"name":"foo__bar","arguments":["-v"]}`,
		`{"add":{"a":1}}`,
		"DeepSeek writes `<｜DSML｜` tags.",
	} {
		if position, _ := textcall.Detect(text, listTools()); position != textcall.None {
			t.Errorf("%s: got position %d, expected None", text, position)
		}
	}
}

func FuzzDetect(f *testing.F) {
	f.Add("<tool_call>" + addCall + "</tool_call> done")
	f.Fuzz(func(t *testing.T, text string) {
		if position, calls := textcall.Detect(text, listTools()); (position == textcall.Entire) != (calls != nil) {
			t.Errorf("got position %d with calls %v, expected calls only with Entire", position, calls)
		}
	})
}
