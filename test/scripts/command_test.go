// Package scripts tests scripts through the binary.
package scripts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func readFile(user *testutil.User, name string) string {
	content, _ := os.ReadFile(filepath.Join(user.Dir, name)) // a missing file reads as empty
	return string(content)
}

func TestScriptPrintsLogAndValue(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	user.WriteFile("job.js", "\ufeffconsole.log('log', args); console.error('warning');\r\n"+
		"return {sum: await tools.demo.add({a: 9007199254740992n, b: 1})}")
	result := user.Run("script", "--with", "demo", "job.js", "id=001", "name=张三")
	const expected = "log {\"id\":\"001\",\"name\":\"张三\"}\n{\"sum\":9007199254740993}\n"
	if result.Status != 0 || result.Stdout != expected {
		t.Errorf("%+v, expected the output %q", result, expected)
	}
	testutil.AssertContains(t, result.Stderr, "warning")
}

func TestScriptExitStatus(t *testing.T) {
	t.Parallel()
	const write = `await tools.files.write_file({path: "out.txt", content: "x"})`
	for _, c := range []struct {
		source, flags string
		status        int
		stderr, file  string
	}{
		{write, "--allow files.write_file", 0, "", "x"},
		{write, "--dry-run", 0, "out.txt", ""},
		{write + "\nnull.x", "--yes", 1, "Writes that completed:\n  files.write_file", "x"},
		{"\nlet let", "", 2, "line 2: SyntaxError", ""},
		{"// @param {integer} limit", "", 2, "missing limit", ""},
		{write, "", 3, "--allow files.write_file", ""},
		{"try { " + write + " } catch {}", "", 3, "--allow files.write_file", ""},
		{
			`tools.files.write_file({path: "../x", content: ""}).catch(() => "")`, "--yes", 4,
			"the last write on files", "",
		},
		{"1", "--require files.write_file", 4, "matched no successful call", ""},
	} {
		user := testutil.NewUser(t)
		user.WriteFile("job.js", c.source)
		result := user.Run(append([]string{"script", "--with", "files .", "job.js"}, strings.Fields(c.flags)...)...)
		if result.Status != c.status || !strings.Contains(result.Stderr, c.stderr) ||
			readFile(user, "out.txt") != c.file {
			t.Errorf("%+v: %+v", c, result)
		}
	}
}

func TestScriptAppliesDenyRuleDespiteYes(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	config := user.WriteFile("c.json", `{"mcpServers":{"demo":{"builtin":"demo"}},"rules":[{"deny":"demo.add"}]}`)
	result := user.Run("script", "--yes", "--config", config, user.WriteFile("job.js", `tools.demo.add({a: 1, b: 2})`))
	testutil.AssertContains(t, result.Stderr, "line 1: Error: demo.add: denied by a rule")
}

func TestScriptStopsAtDefaultMemoryLimit(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	result := user.Run("script", user.WriteFile("job.js", `const a = []; for (;;) a.push(new Uint8Array(1e6))`))
	testutil.AssertContains(t, result.Stderr, "memory limit of 256 MB")
}

func TestToolsTypesPrintsDeclarations(t *testing.T) {
	t.Parallel()
	testutil.AssertContains(t, testutil.NewUser(t).RunOK("tools", "--types", "--with", "demo"),
		"declare const tools: {\n  demo: {", "query_user: (input: {", "user_id: string;", "declare function toCSV(")
}
