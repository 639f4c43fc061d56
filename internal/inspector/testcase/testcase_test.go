package testcase_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/inspector/testcase"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestAppendKeepsCommentsAndNumberLiterals(t *testing.T) {
	const existing = "# Shop tests\nversion: 1\nwith: [demo]\ncases:\n  - name: add # keep\n    call: demo.add\n"
	const expected = `# Shop tests
version: 1
with: [demo, shop=node server.mjs]
cases:
  - name: add # keep
    call: demo.add
  - name: add 2
    arguments:
      id: 9007199254740993
      price: 1.50
      tags: []
`
	servers := []testcase.Server{{Name: "demo", Spec: "demo=demo"}, {Name: "shop", Spec: "shop=node server.mjs"}}
	cases := []json.RawMessage{[]byte(`{"name":"add","arguments":{"id":9007199254740993,"price":1.50,"tags":[]}}`)}
	if actual, err := testcase.Append([]byte(existing), servers, cases); string(actual) != expected {
		t.Errorf("got %v and\n%s", err, actual)
	}
}

func TestAppendRejectsOtherFiles(t *testing.T) {
	for existing, expected := range map[string]string{
		"services: {}":                     "not a test file",
		"# only a comment":                 "",
		"version: 1\ncases: []":            "excludes demo",
		"version: 1\nwith: demo":           "excludes demo",
		"version: 1\nconfig: a\ncases: 3":  `"cases" must be a list`,
		"version: 1\nconfig: a\n---\nb: 1": "",
	} {
		_, err := testcase.Append([]byte(existing), []testcase.Server{{Name: "demo", Spec: "demo=demo"}}, nil)
		if err == nil {
			t.Errorf("%q was accepted", existing)
		}
		testutil.AssertContains(t, fmt.Sprint(err), expected)
	}
}

func TestAppendPreservesAnyString(t *testing.T) {
	fragments := rapid.SampledFrom([]string{
		"", " ", "\n", "\r", "\t", "#", ": ", "-", "5", "1e3", "null", "no", "~", "<<", "2030-01-31", "'", `"`, "世",
		"\x00", "\u0085", "\u2028", "\ufeff", "😀",
	})
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for _, fragment := range rapid.SliceOfN(fragments, 0, 4).Draw(t, "fragments") {
			text += fragment
		}
		content, err := testcase.Append(nil, nil, []json.RawMessage{rawjson.Marshal(map[string]string{text: text})})
		var parsed struct{ Cases []map[string]any }
		if err == nil {
			err = yaml.Load(content, &parsed)
		}
		if err != nil || parsed.Cases[0][text] != text {
			t.Fatalf("%q became %q: %v", text, content, err)
		}
	})
}
