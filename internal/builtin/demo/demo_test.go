package demo_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/demo"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func connectDemo(t *testing.T) *mcp.ClientSession {
	t.Helper()
	server, err := demo.New(t.Context(), builtin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return testutil.Connect(t, server)
}

func TestAddReturnsExactSum(t *testing.T) {
	session := connectDemo(t)
	for args, expected := range map[string]string{
		`{"a":2,"b":3}`:                                   "5",
		`{"a":0.1,"b":0.2}`:                               "0.3",
		`{"a":-1.50,"b":1.5}`:                             "0",
		`{"a":1e3,"b":25e-3}`:                             "1000.025",
		`{"a":9007199254740993,"b":2}`:                    "9007199254740995",
		`{"a":123456789012345678901234567890.01,"b":0.1}`: "123456789012345678901234567890.11",
	} {
		if got := testutil.CallOK(t, session, "add", args); got != expected {
			t.Errorf("add %s = %s, expected %s", args, got, expected)
		}
	}
}

func TestAddRejectsInvalidArguments(t *testing.T) {
	session := connectDemo(t)
	testutil.CallFails(t, session, "add", `{"a":1}`, "missing", `"b"`)
	testutil.CallFails(t, session, "add", `{"a":1,"b":null}`, "missing", `"b"`)
	testutil.CallFails(t, session, "add", `{"a":1,"b":"two"}`, "number")
	testutil.CallFails(t, session, "add", `{"a":1,"b":2,"B":3}`, `"B"`)
	testutil.CallFails(t, session, "add", `{"a":1,"b":1e-99999}`, "digits")
}

func TestQueryUserReturnsUserOrListsKnownIDs(t *testing.T) {
	session := connectDemo(t)
	testutil.AssertContains(t, testutil.CallOK(t, session, "query_user", `{"user_id":"003"}`), `"name":"张三"`)
	testutil.CallFails(t, session, "query_user", `{"user_id":"1"}`, "001, 002, 003")
}

func TestToolsAreReadOnly(t *testing.T) {
	list, err := connectDemo(t).ListTools(t.Context(), nil)
	if err != nil || len(list.Tools) != 2 {
		t.Fatal(list, err)
	}
	for _, tool := range list.Tools {
		if !tool.Annotations.ReadOnlyHint {
			t.Errorf("%s is not marked read-only", tool.Name)
		}
	}
}

func TestGreetingAcceptsEncodedAndUnencodedNames(t *testing.T) {
	session := connectDemo(t)
	for uri, expected := range map[string]string{
		"greeting://世界":                 "Hello, 世界!",
		"greeting://%E4%B8%96%E7%95%8C": "Hello, 世界!",
		"greeting://Ann O'Neil":         "Hello, Ann O'Neil!",
		"greeting://C++ 100%":           "Hello, C++ 100%!",
	} {
		result, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
		if err != nil {
			t.Fatalf("%s: %v", uri, err)
		}
		if got := result.Contents[0]; got.Text != expected || got.URI != uri {
			t.Errorf("%s: got %q at %s", uri, got.Text, got.URI)
		}
	}
}
