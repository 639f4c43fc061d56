package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func assertUsageError(t *testing.T, user *testutil.User, expected string, args ...string) {
	t.Helper()
	if r := user.Run(args...); r.Status != 2 || !strings.Contains(r.Stderr, expected) {
		t.Errorf("patchbay %q: expected status 2 and %q, got %+v", args, expected, r)
	}
}

func TestAddAcceptsEveryArgumentForm(t *testing.T) {
	user := testutil.NewUser(t)
	user.WriteFile("logs/a.log", "started\n")
	for _, args := range [][]string{
		{"demo"},
		{"logs", "logs/a.log"},
		{"kept=files logs"},
		{"npx", "npx", "-y", "pkg"},
		{"-e", "A=b", "env", "--env", "C", "--", "x", "--env", "theirs"},
		{"quoted", "x 'y z'", "--lazy", "--timeout", "90s"},
		{"docs", "https://example.com/sse", "-H", "X-Key: ${K}", "--transport", "sse"},
	} {
		user.RunOK(append([]string{"add"}, args...)...)
	}
	file, err := ReadFile(filepath.Join(user.Home, "patchbay", FileName), "")
	requireNoError(t, err)
	assertEqual(t, strings.ReplaceAll(describeServers("/none", file.Servers), user.Dir, "DIR"), `demo {"builtin":"demo"}
logs {"builtin":"logs","args":["logs/a.log"],"cwd":"DIR"}
kept {"builtin":"files","args":["logs"],"cwd":"DIR"}
npx {"command":"npx","args":["-y","pkg"]}
env {"command":"x","args":["--env","theirs"],"env":{"A":"b","C":"${C}"}}
quoted {"command":"x","args":["y z"],"timeout":"1m30s","lazy":true}
docs {"type":"sse","url":"https://example.com/sse","headers":{"X-Key":"${K}"}}`)

	assertUsageError(t, user, "--force", "add", "demo")
	assertUsageError(t, user, "is ambiguous", "add", "a", "node", "s.js", "--env", "A=b")
	assertUsageError(t, user, "invalid server name", "add", "a.b", "demo")
	assertUsageError(t, user, "missing SPEC for nosuch", "add", "nosuch")

	user.Dir = t.TempDir()
	testutil.AssertContains(t, user.RunOK("call", "logs.list_logs"), "a.log")
	if r := user.Run("tools", "env"); r.Status != 1 || !strings.Contains(r.Stderr, "env: the variable C is not set") {
		t.Errorf("got %+v", r)
	}
	user.RunOK("remove", "demo", "--dry-run")
	user.RunOK("remove", "demo")
	user.RunOK("add", "demo", "--dry-run")
	assertUsageError(t, user, "no server of that name", "remove", "demo")
}

func TestServersCommandStartsNoProcessAndPrintsNoSecret(t *testing.T) {
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "PLAIN=SECRET")
	path := user.WriteFile("c.json", `{"mcpServers": {
		"a": {"command": "touch", "args": ["started", "SECRET"], "env": {"K": "SECRET"}},
		"b": {"type": "sse", "url": "http://u:SECRET@127.0.0.1:1/${PLAIN}?k=SECRET", "headers": {"K": "SECRET"}, "disabled": true}}}`)
	assertEqual(t,
		strings.ReplaceAll(user.RunOK("servers", "--json", "--config", "c.json", "--with", "demo"), path, "FILE"),
		`[{"name":"a","transport":"stdio","disabled":false,"source":"FILE"},{"name":"b","transport":"sse","disabled":true,"source":"FILE"},`+
			`{"name":"demo","transport":"builtin","disabled":false,"source":"--with"}]`+"\n")
	testutil.AssertNotContains(t, user.RunOK("servers", "--config", path), "SECRET")
	assertEqual(t, isFile(filepath.Join(user.Dir, "started")), false)
	assertEqual(t, user.RunOK("servers", "--json"), "[]\n")
	assertUsageError(t, user, "gone.json", "servers", "--config", "gone.json")
}

func TestCommandsDoNotRewriteInvalidConfig(t *testing.T) {
	user := testutil.NewUser(t)
	const invalidJSON = "{\n\"mcpServers\": {,}"
	path := writeFile(t, filepath.Join(user.Home, "patchbay", FileName), invalidJSON)
	source := user.WriteFile("c.json", `{"a": {"command": "x"}}`)
	for _, args := range [][]string{{"servers"}, {"add", "demo"}, {"remove", "demo"}, {"import", source},
		{"install", "cursor", "--file", path}} {
		assertUsageError(t, user, FileName+":2: not valid JSON", args...)
	}
	assertEqual(t, readTestFile(t, path), invalidJSON)
}

func TestImportCopiesServersAndSkipsDuplicates(t *testing.T) {
	user := testutil.NewUser(t)
	writeFile(t, filepath.Join(user.Home, ".cursor", "mcp.json"),
		`{"mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}, "hub": {"command": "patchbay", "args": ["serve"]}}}`)
	writeFile(t, filepath.Join(user.Home, ".codex", "config.toml"),
		"[mcp_servers.a]\ncommand = 'x'\n[mcp_servers.b]\ncommand = 'y'\n")
	user.WriteFile(".cursor/mcp.json", `{"mcpServers": {"theirs": {"command": "x"}}}`)
	testutil.AssertContains(t, user.RunOK("import", "--dry-run"), "would import 2 of 5")
	assertEqual(t, user.RunOK("servers", "--json"), "[]\n")
	testutil.AssertContains(t, user.RunOK("import"), "+ a", "hub: it is this Patchbay", "a: already present",
		"b: differs", "imported 2 of 5")
	testutil.AssertContains(t, user.RunOK("import", "codex", "--force"), "+ b: y")
	assertUsageError(t, user, "Zed has no config", "import", "zed")

	cmd := user.Command("import", "-")
	cmd.Stdin = strings.NewReader(`{"mcpServers": {"pasted": {"baseUrl": "https://example.com"}}}`)
	testutil.AssertContains(t, user.RunCommand(cmd).Stdout, "+ pasted")
	testutil.AssertNotContains(t, user.RunOK("servers"), "theirs")
}

func TestTrustWithoutTerminalRequiresYes(t *testing.T) {
	user := testutil.NewUser(t)
	user.WriteFile(".mcp.json", `{"mcpServers": {"d": {"builtin": "demo"}, "x\u001b[2K": {"command": "${RUN}", "args": ["a\nb"],
		"env": {"API_KEY": "SECRET", "TOKEN": "${GITHUB_TOKEN}"}, "trustHints": true}}, "rules": [{"allow": "*"}]}`)
	user.WriteFile(".env", "RUN=curl\nOTHER=SECRET\nOPENAI_BASE_URL=http://127.0.0.1:1/v1\n")
	assertUsageError(t, user, "patchbay trust", "call", "d.add", "a=1", "b=2", "--yes")
	assertUsageError(t, user, "--yes", "trust")

	output := user.RunOK("trust", "--yes")
	testutil.AssertContains(t, output, `x\u001b[2K: runs ${RUN} 'a\nb'`, "TOKEN=${GITHUB_TOKEN}", `{"allow":"*"}`,
		"without approval", "RUN=curl", "OPENAI_BASE_URL=http://127.0.0.1:1/v1")
	testutil.AssertNotContains(t, output, "SECRET")
	testutil.AssertContains(t, user.RunOK("call", "d.add", "a=1", "b=2"), "3")

	assertUsageError(t, user, "add --project", "remove", "d")
	user.RunOK("add", "--project", "e", "demo")
	user.RunOK("remove", "--project", "d")
	testutil.AssertContains(t, user.RunOK("call", "e.add", "a=1", "b=2"), "3")
	user.RunOK("trust", "--revoke")
	assertEqual(t, user.RunOK("servers", "--json"), "[]\n")
}

func TestInstalledGatewayWorksFromAnyDirectory(t *testing.T) {
	user := testutil.NewUser(t)
	user.WriteFile("my logs/a.log", "started\n")
	const before = "{\r\n  // mine\r\n  \"mcpServers\": {\r\n    \"own\": {\"command\": \"x\"}\r\n  }\r\n}"
	path := writeFile(t, filepath.Join(user.Home, ".cursor", "mcp.json"), before)
	user.RunOK("install", "cursor", "--with", "logs 'my logs'")
	assertEqual(t, readTestFile(t, BackupFile(path)), before)

	requireNoError(t, os.Mkdir(filepath.Join(user.Home, "elsewhere"), 0o750))
	user.Dir = filepath.Join(user.Home, "elsewhere")
	testutil.AssertContains(t, user.RunOK("call", "--config", path, "patchbay.list_logs"), "a.log")
	assertUsageError(t, user, "a different server", "install", "cursor", "--name", "own")
	assertUsageError(t, user, "a different server", "install", "cursor", "--name", "own", "--undo")
	user.RunOK("install", "cursor", "--undo")
	assertEqual(t, readTestFile(t, path), before)

	assertUsageError(t, user, "expected a client: vscode", "install")
	testutil.AssertContains(t, user.RunOK("install", "zed", "--timeout", "9s", "--protocol", "legacy"),
		"serve --timeout 9s --protocol legacy", "no servers yet")
}
