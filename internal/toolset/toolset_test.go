package toolset_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
)

const orderSchema = `{"$schema":"http://json-schema.org/draft-07/schema","type":"object","properties":{"id":{"type":"integer"},"note":{"type":"string"}},"required":["id"]}`

func newTool(server, name, description string) hub.Tool {
	return hub.ParseTool(server, fmt.Appendf(nil, `{"name":%q,"description":%q,"inputSchema":%s,"outputSchema":{}}`,
		name, description, orderSchema))
}

func generateTools(n int) []hub.Tool {
	tools := []hub.Tool{newTool("shop", "refund_order", "Gives the money back.")}
	for i := 1; i < n; i++ {
		tools = append(tools, newTool(fmt.Sprint("s", i/10), fmt.Sprint("t", i), ""))
	}
	return tools
}

func listOfferedNames(tools *toolset.Toolset) []string {
	var names []string
	for _, definition := range tools.ListTools("me").Tools {
		names = append(names, definition.Name)
	}
	return names
}

func getToolName(t hub.Tool) string { return t.Name }

func TestListToolsGoesOnDemandPastLimits(t *testing.T) {
	for name, test := range map[string]struct {
		tools    []hub.Tool
		opts     toolset.Options
		expected int
	}{
		"none":     {nil, toolset.Options{}, 0},
		"few":      {generateTools(20), toolset.Options{}, 21},
		"the most": {generateTools(128), toolset.Options{}, 128},
		"too many": {generateTools(129), toolset.Options{}, 3},
		"too long": {[]hub.Tool{newTool("a", "b", strings.Repeat("x", 32_000))},
			toolset.Options{Context: 128_000}, 3},
		"large context": {[]hub.Tool{newTool("a", "b", strings.Repeat("x", 200_000))},
			toolset.Options{Context: 1e6}, 2},
		"small context": {generateTools(30), toolset.Options{Context: 4096}, 3},
		"long instructions": {generateTools(1),
			toolset.Options{Instructions: map[string]string{"shop": strings.Repeat("x", 40_000)}}, 3},
		"always":     {generateTools(1), toolset.Options{Always: true}, 3},
		"pinned":     {generateTools(200), toolset.Options{Pinned: []string{"shop.*", "s1.t12"}}, 5},
		"all pinned": {generateTools(200), toolset.Options{Pinned: []string{"*"}}, 128},
	} {
		if got := listOfferedNames(toolset.New(test.tools, test.opts)); len(got) != test.expected {
			t.Errorf("%s: offered %q, expected %d", name, got, test.expected)
		}
	}
}

func TestListToolsAddsReadResultAtToolLimit(t *testing.T) {
	tools := toolset.New(generateTools(128), toolset.Options{})
	tools.ShrinkText("me", strings.Repeat("x", 40_000))
	if got := listOfferedNames(tools); !slices.Contains(got, toolset.ReadResult) || len(got) > 128 {
		t.Errorf("offered %q", got)
	}
}

func TestIndexIsBoundedAndStable(t *testing.T) {
	for n, expected := range map[int]string{200: "s19: t190 t191", 2000: "more\n", 5000: "s499 (10)",
		10_000: "more servers"} {
		tools := toolset.New(generateTools(n), toolset.Options{})
		offer := tools.ListTools("me")
		tools.Resolve("me", toolset.SearchTools, []byte(`{"query":"refund"}`))
		if len(offer.Index) > 8000 || !reflect.DeepEqual(offer, tools.ListTools("me")) {
			t.Errorf("%d tools: the index has %d bytes, or has changed", n, len(offer.Index))
		}
		testutil.AssertContains(t, offer.Index, expected)
	}
}

func TestSearchReturnsDefinitionsAndInstructions(t *testing.T) {
	tools := toolset.New(generateTools(200),
		toolset.Options{Instructions: map[string]string{"shop": "Amounts are cents."}})
	for query, expected := range map[string]string{"refunds": "Instructions from shop: Amounts are cents.",
		"zebra": "No tool matches", "s3": "All 10 tools of s3: s3__t30"} {
		got := hub.Result(tools.Resolve("me", toolset.SearchTools,
			rawjson.Marshal(map[string]string{"query": query})).Result).Text()
		testutil.AssertContains(t, got, expected)
		if strings.Count(got, orderSchema) < 5 {
			t.Errorf("fewer than five definitions in %s", got)
		}
	}
}

func TestResolveUnwrapsCallTool(t *testing.T) {
	const exactJSON = `{"note":null, "id":12345678901234567890}`
	tools := toolset.New(generateTools(200), toolset.Options{})
	for _, test := range [][2]string{
		{"call_tool", `{"name":"shop__refund_order","arguments":` + exactJSON + `}`},
		{"call_tool", `{"name":"shop.refund_order","arguments":` + string(rawjson.Quote(exactJSON)) + `}`},
		{"call_tool", `{"arguments":` + exactJSON + `,"name":"refund_order"}`},
		{"shop__refund_order", exactJSON},
	} {
		got := tools.Resolve("me", test[0], []byte(test[1]))
		if got.Result != nil || !got.Wrapped || got.Tool.FullName() != "shop__refund_order" ||
			string(got.Arguments) != exactJSON {
			t.Errorf("%s became %s %s, wrapped %v: %s", test[1], got.Tool.FullName(), got.Arguments, got.Wrapped,
				got.Result)
		}
	}
	if toolset.New(generateTools(200), toolset.Options{Pinned: []string{"shop"}}).Resolve("me", "shop__refund_order",
		nil).Wrapped {
		t.Error("a pinned tool's own name counts as wrapped")
	}
}

func TestResolveRejectsInvalidCalls(t *testing.T) {
	tools := toolset.New(append(generateTools(200), newTool("other", "t1", "")), toolset.Options{})
	for arguments, expected := range map[string][]string{
		`{"name":"shop__refund_order","arguments":{}}`:         {`"id" is required`, orderSchema},
		`{"name":"shop__refund_order","arguments":{"id":"x"}}`: {"integer", orderSchema},
		`{"name":"shop__refund_order","arguments":[7]}`:        {"must be a JSON object", orderSchema},
		`{"name":"shop__refund_order","id":7}`: {`"id" belongs inside "arguments"`,
			orderSchema},
		`{"name":"shop__refund_order","arguments":{"id":1,"\u0069d":2}}`: {`"id" is given twice`},
		`{"name":"s0__t1","name":"shop__refund_order","arguments":{}}`:   {`"name" is given twice`},
		`{"name":"s0__t1","Name":"shop__refund_order","arguments":{}}`:   {"was not run"},
		`{"name":"shop__refund_orders","arguments":{"id":1}}`: {"no tool named",
			"nearest names: shop__refund_order"},
		`{"name":"t1","arguments":{"id":1}}`:                              {"s0__t1", "other__t1"},
		`{"name":"call_tool","arguments":{"name":"s0__t1"}}`:              {"no tool named"},
		`{"name":"read_result","arguments":{"handle":"x","pattern":"y"}}`: {`unknown field "pattern"`, `"grep"`},
		`{"name":"search_tools"}`:                                         {"query must be a string"},
		`{"name":`: {"not valid JSON",
			`"required":["name","arguments"]`},
	} {
		result := hub.Result(tools.Resolve("me", toolset.CallTool, []byte(arguments)).Result)
		testutil.AssertContains(t, result.Text(), expected...)
		if !result.IsError() {
			t.Errorf("%s did not produce an error", arguments)
		}
	}
}

func TestResolveAcceptsValidArgumentsForUnsupportedSchemas(t *testing.T) {
	for property, value := range map[string]string{
		`{"type":"string","nullable":true}`:                     "null",
		`{"type":"number","multipleOf":0.01}`:                   "19.99",
		`{"type":"string","pattern":"^(?!x)"}`:                  `"a"`,
		`{"type":"number","minimum":0,"exclusiveMinimum":true}`: "1",
		`{"$ref":"other.json"}`:                                 "1",
		`{"type":"number"}`:                                     "1e999",
	} {
		tool := hub.ParseTool("a",
			[]byte(`{"name":"b","inputSchema":{"type":"object","required":["x"],"properties":{"x":`+property+`}}}`))
		got := toolset.New([]hub.Tool{tool}, toolset.Options{Always: true}).Resolve("me", "a__b",
			[]byte(`{"x":`+value+`}`))
		if got.Result != nil {
			t.Errorf("%s", got.Result)
		}
	}
}

func TestNewRenamesToolThatCollidesWithMetaTool(t *testing.T) {
	tools := toolset.New([]hub.Tool{newTool("inner", "call_tool", "")},
		toolset.Options{Always: true, Name: getToolName, Pinned: []string{"*"}})
	names := listOfferedNames(tools)
	if !slices.Equal(names, []string{"search_tools", "call_tool", "read_result", "inner__call_tool"}) {
		t.Errorf("offered %q", names)
	}
	got := tools.Resolve("me", "call_tool", []byte(`{"name":"call_tool","arguments":{"id":1}}`))
	if got.Tool.Server != "inner" || got.Result != nil {
		t.Errorf("got %s", got.Result)
	}
	offer := tools.ListTools("me")
	testutil.AssertContains(t, offer.Tools[0].Description, "inner: call_tool")
	testutil.AssertContains(t, string(offer.Tools[3].Raw), `"name":"inner__call_tool"`)
	testutil.AssertNotContains(t, string(offer.Tools[3].Raw), "outputSchema")
}

func findHandles(text string) []string {
	return regexp.MustCompile(`res_[a-z2-7]{13}`).FindAllString(text, -1)
}

func TestShrinkReplacesLargeContentWithPreview(t *testing.T) {
	tools := toolset.New(generateTools(1), toolset.Options{})
	buildBlock := func(s string) string { return `{"type":"text","text":` + string(rawjson.Quote(s)) + `}` }
	image := `{"type":"image","mimeType":"image/png","data":"` + strings.Repeat("A", 100_000) + `"}`
	longText := strings.Repeat("\"quoted\" 日志\n", 5000) + "the end"
	data := `{"rows":[` + strings.Repeat("1,", 20_000) + `"the end"]}`
	for name, test := range map[string]struct {
		result            string
		findHandles       int
		expectedUnchanged string
	}{
		"at the limit": {`{"content":[` + buildBlock(strings.Repeat("\n", 32_000)) + `]}`, 0, ""},
		"an image":     {`{"content":[` + image + `]}`, 0, ""},
		"text": {`{"content":[` + buildBlock(longText) + `,` + image + `],"isError":true,"x":1.0}`, 1,
			image + `],"isError":true,"x":1.0}`},
		"many blocks": {`{"content":[` + strings.Repeat(buildBlock("0123456789")+",", 4000) + buildBlock("the end") +
			`]}`, 1, ""},
		"a resource": {`{"content":[{"type":"resource","resource":{"uri":"a:b","text":` +
			string(rawjson.Quote(longText)) + `}}]}`, 1, ""},
		"twice": {`{"content":[` + buildBlock(data) + `],"structuredContent":` + data + `}`, 1, ""},
		"structured": {`{"content":[` + buildBlock("20001 rows") + `],"structuredContent":` + data + `}`, 1,
			"20001 rows"},
		"both": {`{"content":[` + buildBlock(longText) + `],"structuredContent":` + data + `}`, 2, ""},
	} {
		got := string(tools.Shrink("me", []byte(test.result)))
		if test.findHandles == 0 && got != test.result || test.findHandles > 0 &&
			len(strings.Replace(got, image, "", 1)) > 6000 || len(findHandles(got)) != test.findHandles {
			t.Errorf("%s: %d bytes with handles %q", name, len(got), findHandles(got))
		}
		testutil.AssertContains(t, got, test.expectedUnchanged)
		for _, handle := range findHandles(got) {
			query := []byte(`{"handle":"` + handle + `","grep":"the end"}`)
			testutil.AssertContains(t, string(tools.Resolve("me", toolset.ReadResult, query).Result), "the end")
			testutil.AssertContains(t, string(tools.Resolve("you", toolset.ReadResult, query).Result),
				"No result is kept")
		}
	}
}
