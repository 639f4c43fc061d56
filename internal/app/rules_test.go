package app_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const deniedMessage = "denied by a rule"

func TestProjectDenyRuleAppliesInEveryTrustState(t *testing.T) {
	t.Parallel()
	const config = `{"rules": [{"deny": "files.write_file"}]}`
	user := testutil.NewUser(t)
	root := user.Dir
	path := user.WriteFile("patchbay.json", config)
	user.Dir = filepath.Dir(user.WriteFile("src/keep", ""))
	write := func() testutil.Result {
		return user.Run("call", "--with", "files .", "write_file", "path=a.txt", "content=x")
	}
	assertFailure(t, write(), deniedMessage, "is not trusted")
	user.RunOK("trust", "--yes")
	for content, expected := range map[string]string{
		config + "\n":        deniedMessage,
		"":                   deniedMessage,
		`{"rul`:              deniedMessage,
		`{"rules": [{"deny"`: deniedMessage,
		config[:30]:          "cannot be applied",
		`{"rules": []}`:      deniedMessage,
	} {
		user.WriteFile("../patchbay.json", content)
		assertFailure(t, write(), expected)
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	assertFailure(t, write(), deniedMessage, "patchbay trust")
	if fileExists(filepath.Join(root, "src", "a.txt")) {
		t.Fatal("the denied call ran")
	}
	testutil.AssertContains(t, user.RunOK("trust", "--yes"), `removes the rule {"deny":"files.write_file"}`)
	if result := write(); result.Status != 0 {
		t.Errorf("after the removal was trusted: %+v", result)
	}
}

func TestFilesConditionSeesResolvedPath(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	user.WriteFile("prod/db.txt", "needle")
	user.WriteFile("docs/a.md", "needle")
	user.WriteFile("real/a.txt", "")
	for link, target := range map[string]string{"shortcut": "prod", "docs/escape": "../real", "alias": "real"} {
		if err := os.Symlink(target, filepath.Join(user.Dir, link)); err != nil {
			t.Skip(err)
		}
	}
	writeUserFile(t, user, "patchbay.json", `{"tokens": {
		"denied": {"token": "made-up-denied", "rules": [{"deny": "files.*", "when": {"path": ["prod/*", "alias/*"]}}]},
		"allowed": {"token": "made-up-allowed", "rules": [{"allow": "write_file", "when": {"path": "docs/*"}}]}}}`)
	gateway := user.Serve("--with", "files .")
	for _, testCase := range []struct {
		token, path string
		isDenied    bool
	}{
		{"denied", "prod/a", true},
		{"denied", filepath.Join(user.Dir, "prod", "a"), true},
		{"denied", "shortcut/a", true},
		{"denied", "docs/../prod/a", true},
		{"denied", "real/b", true},
		{"denied", "prod/../docs/c.md", false},
		{"denied", "production.md", false},
		{"allowed", "./docs/b.md", false},
		{"allowed", filepath.Join(user.Dir, "docs", "d.md"), false},
		{"allowed", "docs/../e.md", true},
		{"allowed", "docs/escape/f.md", true},
	} {
		arguments := fmt.Sprintf(`{"path":%q,"content":"x"}`, testCase.path)
		response := callTool(t, gateway, "made-up-"+testCase.token, "write_file", arguments)
		path := testCase.path
		if !filepath.IsAbs(path) {
			path = filepath.Join(user.Dir, path)
		}
		if fileExists(path) == testCase.isDenied {
			t.Errorf("%+v: %s", testCase, response)
		}
	}
	search := func(path string) string {
		return callTool(t, gateway, "made-up-denied", "search_content", `{"pattern":"needle","path":"`+path+`"}`)
	}
	testutil.AssertContains(t, search("."), deniedMessage)
	testutil.AssertContains(t, search("docs"), "a.md")
}

func TestTokenWithAllowRuleIsConfined(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	writeUserFile(t, user, "patchbay.json", `{"rules": [{"allow": "files.*"}], "tokens": {
		"add": {"token": "made-up-add", "rules": [{"allow": "demo.add"}]},
		"demo": {"token": "made-up-demo", "rules": [{"allow": "demo.*"}]},
		"open": {"token": "made-up-open", "default": "allow", "rules": [{"allow": "demo.add"}]}}}`)
	gateway := user.Serve("--with", "demo", "--with", "files .")
	const read, write = `{"uri":"greeting://x"}`, `{"path":"a.txt","content":"x"}`

	tools := sendRequest(t, gateway, "made-up-add", "tools/list", "{}")
	testutil.AssertContains(t, tools, "demo__add")
	testutil.AssertNotContains(t, tools, "query_user", "files__")
	testutil.AssertContains(t, callTool(t, gateway, "made-up-add", "demo__add", `{"a":20,"b":22}`), "42")
	testutil.AssertContains(t, callTool(t, gateway, "made-up-add", "files__write_file", write), deniedMessage)
	testutil.AssertNotContains(t, sendRequest(t, gateway, "made-up-add", "resources/read", read), "Hello")
	testutil.AssertContains(t, sendRequest(t, gateway, "made-up-demo", "resources/read", read), "Hello")
	testutil.AssertNotContains(t, callTool(t, gateway, "made-up-open", "files__write_file", write), deniedMessage)
}

func TestWholeServerRuleCoversResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	writeUserFile(t, user, "patchbay.json", `{"tokens": {
		"deny": {"token": "made-up-deny", "rules": [{"deny": "hr"}]},
		"ask": {"token": "made-up-ask", "rules": [{"ask": "hr.*"}]},
		"tool": {"token": "made-up-tool", "rules": [{"deny": "hr.test_*"}]}}}`)
	gateway := user.Serve("--with", "hr="+testutil.BuildEverythingServer(t))
	for method, params := range map[string]string{
		"resources/read": `{"uri":"test://static-text"}`,
		"prompts/get":    `{"name":"test_simple_prompt"}`,
		"completion/complete": `{"ref":{"type":"ref/prompt","name":"test_prompt_with_arguments"},` +
			`"argument":{"name":"arg1","value":""}}`,
	} {
		testutil.AssertContains(t, sendRequest(t, gateway, "made-up-tool", method, params), `"result"`)
		testutil.AssertContains(t, sendRequest(t, gateway, "made-up-deny", method, params), deniedMessage)
		testutil.AssertContains(t, sendRequest(t, gateway, "made-up-ask", method, params), "approval")
	}
	for _, method := range []string{"resources/list", "resources/templates/list", "prompts/list"} {
		testutil.AssertContains(t, sendRequest(t, gateway, "made-up-tool", method, "{}"), `"name"`)
		testutil.AssertNotContains(t, sendRequest(t, gateway, "made-up-deny", method, "{}"), "test://", "test_")
	}
}
