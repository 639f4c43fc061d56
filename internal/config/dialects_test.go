package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

type dialectCase struct{ name, file, content, expected string }

func listDialectCases() []dialectCase {
	return []dialectCase{
		{"VS Code", ".vscode/mcp.json", `{
  // the team's servers
  "inputs": [{"id": "region", "type": "promptString", "default": "eu"}, {"id": "api-key", "description": "Your key"}],
  "servers": {
    "a": {"command": "node", "args": ["${workspaceFolder}${/}s.js", "${input:region}"], "env": {"PORT": 8080, "GONE": null, "K": "${env:KEY}"}},
    "b": {"type": "http", "url": "https://example.com/mcp", "headers": {"X-Key": "${input:api-key}"}},
  },
} // the end`, `a {"command":"node","args":["DIR/s.js","eu"],"env":{"K":"k 1","PORT":"8080"}}
b fails: the input "api-key" (Your key) has no value: set the variable PATCHBAY_INPUT_API_KEY (DIR/.vscode/mcp.json:6)`},
		{"VS Code's settings", "settings.json", `{"editor.tabSize": 2, "mcp": {"servers": {"a": {"command": "node"}}}}`,
			`a {"command":"node"}`},
		{"Claude Desktop", "claude_desktop_config.json", `{"globalShortcut": "", "mcpServers": {
"My 服务": {"command": "cmd", "args": ["/c", "npx", "-y", "mcp-remote", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer x"}}}}`,
			`My 服务 {"command":"npx","args":["-y","mcp-remote","Authorization:Bearer x"],"env":{"AUTH":"Bearer x"}}`},
		{"Claude Code", ".mcp.json", `{"mcpServers": {
"a": {"type": "streamable-http", "url": "${BASE:-https://example.com}/mcp", "timeout": 500, "oauth": {"clientId": "c", "callbackPort": 8123}},
"b": {"type": "ws", "url": "wss://example.com"}, "c": {"command": "x", "args": ["${NOPE}", "$KEY"]}}}`,
			`a {"type":"http","url":"https://example.com/mcp","oauth":{"clientId":"c","callbackPort":8123},"timeout":"500ms"}
b fails: DIR/.mcp.json:3: unsupported server type "ws"; the types are stdio, http and sse
c fails: the variable NOPE is not set (DIR/.mcp.json:3)`},
		{"Cursor", ".cursor/mcp.json",
			`{"mcpServers": {"a": {"command": "npx -y 'my pkg' ${KEY}", "args": [3000, true, "$KEY", "$${KEY}"]}}}`,
			`a {"command":"npx","args":["-y","my pkg","k 1","3000","true","$KEY","${KEY}"]}`},
		{"Windsurf", "mcp_config.json",
			`{"mcpServers": {"a": {"serverUrl": "https://example.com/mcp", "disabledTools": ["x"]}}}`,
			`a {"url":"https://example.com/mcp","excludeTools":["x"]}`},
		{"Cline", "any.json",
			`{"mcpServers": {"a": {"transport": {"type": "streamableHttp", "url": "https://example.com"}, "autoApprove": ["x"], "timeout": 1800, "disabled": true}}}`,
			`a {"type":"http","url":"https://example.com","timeout":"30m","disabled":true}`},
		{"Roo", ".roo/mcp.json",
			`{"mcpServers": {"a": {"command": "x", "cwd": "sub", "alwaysAllow": ["x"], "timeout": 3600, "disabled": "false"}}}`,
			`a {"command":"x","cwd":"DIR/sub","timeout":"1h"}`},
		{"Gemini CLI", ".gemini/settings.json", `{"model": {"name": "x"}, "mcp": {"excluded": ["a"]}, "mcpServers": {
"a": {"httpUrl": "https://example.com/mcp", "url": "https://example.com/sse", "headers": {"K": "$KEY"}, "timeout": 600000, "trust": true, "includeTools": ["x"]}}}`,
			`a {"type":"http","url":"https://example.com/mcp","headers":{"K":"k 1"},"timeout":"10m","includeTools":["x"],"disabled":true}`},
		{"Codex", ".codex/config.toml", `model = "gpt"
[mcp_servers.z]
command = "sh"
args = ["-c", "echo ${X}"]
env_vars = ["KEY", { name = "NOPE" }]
startup_timeout_sec = 20
[mcp_servers.z.env]
PORT = 80
[mcp_servers."a.b"]
url = "https://example.com/mcp"
bearer_token_env_var = "KEY"
env_http_headers = { X-Gone = "NOPE" }
enabled = false
tool_timeout_sec = 1.5
enabled_tools = []
`, `z {"command":"sh","args":["-c","echo ${X}"],"env":{"KEY":"k 1","PORT":"80"},"timeout":"1m"}
a.b {"type":"http","url":"https://example.com/mcp","headers":{"Authorization":"Bearer k 1"},"timeout":"1.5s","excludeTools":["*"],"disabled":true}`},
		{"Zed", ".zed/settings.json",
			`{"theme": "x", "context_servers": {"old": {"command": {"path": "x", "args": ["y"], "env": null}, "settings": {}}, "new": {"command": "x"}}}`,
			`old {"command":"x","args":["y"]}` + "\n" + `new {"command":"x"}`},
		{"opencode", "opencode.jsonc", `{"model": "theirs/x", "mcp": {"a": {"type": "local", "command": ["bun", "x"], "environment": {"K": "{env:KEY}"}},
"b": {"type": "remote", "url": "https://example.com", "oauth": false, "enabled": false}}}`,
			`a {"command":"bun","args":["x"],"env":{"K":"k 1"}}` + "\n" +
				`b {"url":"https://example.com","oauth":false,"disabled":true}`},
		{"Cherry Studio", "pasted.json",
			`{"mcpServers": {"a": {"name": "A", "type": "streamableHttp", "command": "", "baseUrl": "https://example.com", "isActive": false, "timeout": "60"}}}`,
			`a {"type":"http","url":"https://example.com","timeout":"1m","disabled":true}`},
		{"Trae", ".trae/mcp.json",
			`{"mcpServers": {"_comment": "x", "// off": {"command": "x"}, "a": {"url": " https://example.com ", "//": "y", "//": "z"}}}`,
			`a {"url":"https://example.com"}`},
		{"LangChain", "servers.json",
			`{"math": {"command": "python", "args": "m.py --fast", "transport": "stdio"}, "model": {"url": "https://example.com", "transport": "sse"}}`,
			`math {"command":"python","args":["m.py","--fast"]}` + "\n" +
				`model {"type":"sse","url":"https://example.com"}`},
	}
}

func TestLoadReadsEveryDialectInEveryEncoding(t *testing.T) {
	newUTF16Encoder := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	encodings := []func(string) string{
		strings.Clone, func(s string) string {
			return "\ufeff" +
				s
		}, newUTF16Encoder(unicode.LittleEndian), newUTF16Encoder(unicode.BigEndian),
		strings.NewReplacer("\n", "\r\n").Replace, strings.NewReplacer("\n", "\r").Replace,
	}
	for _, c := range listDialectCases() {
		t.Run(c.name, func(t *testing.T) {
			dir := setUpProject(t)
			t.Setenv("KEY", "k 1")
			for _, encode := range encodings {
				cfg := loadConfig(t,
					Options{Dir: dir, Files: []string{writeFile(t, filepath.Join(dir, c.file), encode(c.content))}})
				assertEqual(t, describeServers(dir, cfg.Servers), c.expected)
				assertEqual(t, fmt.Sprint(cfg.Model, cfg.Rules, cfg.Notices), "[] []")
			}
		})
	}
}

func TestImportedEntryResolvesLikeOriginal(t *testing.T) {
	for _, c := range listDialectCases() {
		t.Run(c.name, func(t *testing.T) {
			dir := setUpProject(t)
			t.Setenv("KEY", "k 1")
			t.Setenv("PATCHBAY_INPUT_API_KEY", "typed")
			path := writeFile(t, filepath.Join(dir, c.file), c.content)
			file, err := ReadFile(path, dir)
			requireNoError(t, err)
			_, err = Import(UserFile(), []*File{file}, ImportOptions{})
			requireNoError(t, err)
			testutil.AssertNotContains(t, readTestFile(t, UserFile()), "k 1", "typed")
			imported := loadConfig(t, Options{Dir: t.TempDir()})
			for _, s := range loadConfig(t, Options{Dir: dir, Files: []string{path}}).Servers {
				if importedServer := imported.Server(s.Name); s.Err == nil {
					if s.URL != "" {
						importedServer.Dir = s.Dir
					}
					assertEqual(t, describeServers(dir, []Server{*importedServer}), describeServers(dir, []Server{s}))
				}
			}
		})
	}
}

func TestLoadPrefersClaudeCodeProjectServers(t *testing.T) {
	dir := setUpProject(t)
	path := writeFile(t, appdir.ExpandHome("~/.claude.json"), fmt.Sprintf(`{"version": 9, "mcpServers": {"a": {"command": "user"}}, "projects": {
		%q: {"mcpServers": {"a": {"command": "local"}}}, "/other": {"mcpServers": {"b": {"command": "x"}}}}}`, dir))
	assertEqual(t, describeServers(dir, loadConfig(t, Options{Dir: dir, Files: []string{path}}).Servers),
		`a {"command":"local"}`)
}

func TestLoadResolvesCommandLinesAndEnvFiles(t *testing.T) {
	dir := setUpProject(t)
	writeFile(t, filepath.Join(dir, "my tools", "run"), "")
	writeFile(t, filepath.Join(dir, "vars"), "A=file\nB=file\n")
	path := writeFile(t, filepath.Join(dir, "c.json"), `{"servers": {
"spaced": {"command": "${workspaceFolder}/my tools/run"},
"line": {"command": "./my tools/run --fast"},
"vars": {"command": "x", "args": ["${A}"], "envFile": "vars", "env": {"B": "entry"}},
"lost": {"command": "x", "envFile": "gone"},
"piped": {"command": "x | y"},
"bare": {"url": "example.com/mcp"},
"empty": {}}}`)
	assertEqual(t, describeServers(dir, loadConfig(t, Options{Dir: t.TempDir(), Files: []string{path}}).Servers), `spaced {"command":"DIR/my tools/run"}
line {"command":"DIR/my tools/run","args":["--fast"]}
vars {"command":"x","args":["file"],"env":{"A":"file","B":"entry"},"envFile":"DIR/vars"}
lost fails: envFile: open DIR/gone: no such file or directory (DIR/c.json:5)
piped fails: command: | needs a shell, and none runs; write sh -c '…', or quote it (DIR/c.json:6)
bare fails: the URL must be valid and start with http:// or https:// (DIR/c.json:7)
empty fails: DIR/c.json:8: the entry needs a "command", a "url" or a "builtin"`)
}

func TestParseErrorNamesLineAndCause(t *testing.T) {
	for _, c := range [][3]string{
		{"a.json", "{\n\"a\": 1\n\"b\": 2}", "a.json:3: not valid JSON: a comma is missing"},
		{"a.json", "{\n\"a\": {\n\n", "a.json:2: not valid JSON: the file ends"},
		{"a.json", "{\n'a': 1}", "a.json:2: not valid JSON: strings need straight double quotes"},
		{"a.json", "{\"a\"：1}", "full-width"},
		{"a.json", `{"a": sk-SECRET}`, "need double quotes"},
		{"a.json", `{"a": "C:\Users\SECRET"}`, "unescaped backslash"},
		{"a.json", `{"mcpServers": {"a": {"command": "C:\tools\node"}}}`, "backslashes were read as escapes"},
		{"a.json", `"mcpServers": {}`, "one pair of { }"},
		{"a.json", "{\n\"\xd6\xd0\": 1}", "a.json:2: the text is not in the UTF-8 encoding"},
		{"a.json", strings.Repeat(`["]",`, 100_000), "nested more than 200"},
		{"a.json", "[]", "must be an object"},
		{"a.json", "{\"mcpServers\": {\"a\": {},\n\"a\": {}}}", `a.json:2: duplicate key "a", also on line 1`},
		{"a.json", "{\"mcpServers\": {\"a\": {\n\"env\": [\"SECRET\"]}}}",
			`a.json:2: "env" must be an object, not an array`},
		{"a.json", `{"mcpServers": {"a": {"timeout": "soon"}}}`, "must be a duration"},
		{"a.json", `{"rules": [{"allow": "a.b", "wen": {"x": 1}}]}`, `unknown key "wen"; did you mean "when"?`},
		{"a.json", `{"rules": [{"allow": "a.b", "if": {"x": 1}}]}`, `unknown key "if"`},
		{"a.json", `{"rules": [{"allow": "a.b", "when": {"x": 1}, "when": {}}]}`, "duplicate key"},
		{"a.json", `{"rules": [{"allow": "a.b", "deny": "a.c"}]}`, "exactly one"},
		{"a.json", `{"Rules": [{"deny": "a.b"}]}`, `did you mean "rules"?`},
		{"a.json", `{"mcpServers": {"a": {"command": "x", "rules": []}}}`, "belongs at the top"},
		{"a.json", `{"tokens": {"ci": {"token": "SECRET", "rule": []}}}`, `did you mean "rules"?`},
		{FileName, `{"mcpServers": {"a": {"command": "x", "excludeTool": []}}}`, `did you mean "excludeTools"?`},
		{FileName, `{"policy": []}`, `unknown key "policy"`},
		{FileName, `{"mcpServers": 1, "version": 2}`, "upgrade Patchbay"},
		{"a.json", "{\n\u00a0\"a\": 1}", "a.json:2: not valid JSON: there is a no-break"},
		{"a.toml", "a =\u00a0'b'", "there is a no-break"},
		{"a.toml", "a = “b”", "straight double quotes"},
		{"a.toml", "a = ['b'，'c']", "full-width"},
		{"a.toml", "```toml\na = 1", "Markdown fence"},
		{"a.toml", "[mcp_servers.a]\ncommand = SECRET", "a.toml:2: not valid TOML"},
		{"a.toml", "[mcp_servers.a]\ncommand = \"C:\\Users\"", "single quotes"},
		{"a.toml", "[mcp_servers.a]\ncommand = 'x'\n\nenv = ['SECRET']", `a.toml:4: "env" must be an object`},
	} {
		_, err := Parse(c[0], []byte(c[1]), "")
		testutil.AssertContains(t, fmt.Sprint(err), c[2])
		testutil.AssertNotContains(t, fmt.Sprint(err), "SECRET")
	}
}

func TestLoadReadsPatchbayKeys(t *testing.T) {
	dir := setUpProject(t)
	t.Setenv("CI_TOKEN", "made-up-token")
	writeFile(t, UserFile(), `{"version": 1, "model": "p/m", "pin": ["a.*"], "mcpServers": {"a": {"builtin": "demo", "lazy": true, "idle": "10m"}},
		"rules": [{"allow": "a.b", "when": {"id": 9007199254740993}}], "tokens": {"ci": {"token": "${CI_TOKEN}", "rules": [{"deny": "*"}]}, "unset": "${NOPE}"}}`)
	cfg := loadConfig(t, Options{Dir: dir})
	assertEqual(t, describeServers(dir, cfg.Servers), `a {"builtin":"demo","idle":"10m","lazy":true}`)
	assertEqual(t, fmt.Sprint(cfg.Model, cfg.Pinned, cfg.Tokens),
		"p/m[a.*] [{ci made-up-token [{  *  0 map[]}] false map[]} {unset  [] false map[]}]")
	assertEqual(t, string(cfg.Rules[0].When["id"]), "9007199254740993")

	selected := loadConfig(t, Options{Dir: dir, With: []string{"logs ."}})
	assertEqual(t, describeServers(dir, selected.Servers), `logs {"builtin":"logs","args":["."]}`)
	assertEqual(t, len(selected.Rules), 1)
}

func FuzzParse(f *testing.F) {
	for _, c := range listDialectCases() {
		f.Add(c.content, isTOML(c.file))
	}
	f.Fuzz(func(t *testing.T, content string, toml bool) {
		path := map[bool]string{false: "a.json", true: "a.toml"}[toml]
		file, err := Parse(path, []byte(content), "")
		if err != nil {
			testutil.AssertContains(t, err.Error(), path)
			return
		}
		for _, s := range file.Servers {
			s.Summary()
			s.DefaultName()
		}
	})
}
