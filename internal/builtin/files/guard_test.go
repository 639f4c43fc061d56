package files_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func (f *fixture) assertReadDenied(path, reason string) {
	f.t.Helper()
	for _, tool := range []string{"read_text_file", "read_file", "read_media_file"} {
		testutil.AssertNotContains(f.t, f.assertCallFails(tool, args{"path": path}, reason), "hidden")
	}
	multipleOutput := f.call("read_multiple_files", args{"paths": []string{path}})
	found, _ := testutil.Call(f.t, f.session, "search_content", args{"path": path, "pattern": "."})
	testutil.AssertContains(f.t, multipleOutput, reason)
	testutil.AssertNotContains(f.t, multipleOutput+found, "hidden")
}

func (f *fixture) assertWriteDenied(path, reason string) {
	f.t.Helper()
	f.assertCallFails("write_file", args{"path": path, "content": "x"}, reason)
	f.assertCallFails("append_file", args{"path": path, "content": "x"}, reason)
	testutil.AssertNotContains(f.t, f.assertCallFails("edit_file",
		args{"path": path, "edits": newEdits("h", "x"), "dryRun": true}, reason), "idden")
}

func TestPathsOutsideRootsAreDenied(t *testing.T) {
	f := newFixture(t, tree{
		"../outside/a.txt": "hidden", "../root-twin/a.txt": "hidden", "mine.txt": "mine",
		"up": "-> ../outside", "direct": "-> ROOT-twin/a.txt", "chain": "-> up", "dangling": "-> ../outside/new.txt",
		"loop": "-> loop",
	})
	for _, path := range []string{
		"../outside/a.txt", f.root + "-twin/a.txt", f.root + "/../outside/a.txt", "up/a.txt", "direct", "chain/a.txt",
		"up/no/such.txt",
	} {
		f.assertReadDenied(path, "outside the allowed")
		f.assertWriteDenied(path, "outside the allowed")
		f.assertCallFails("get_file_info", args{"path": path}, "outside the allowed")
		f.assertCallFails("move_file", args{"source": "mine.txt", "destination": path})
	}
	for _, path := range []string{"..", "up", f.root + "-twin"} {
		f.assertCallFails("list_directory", args{"path": path}, "outside the allowed")
		f.assertCallFails("directory_tree", args{"path": path}, "outside the allowed")
		f.assertCallFails("search_files", args{"path": path, "pattern": "*"}, "outside the allowed")
		f.assertCallFails("create_directory", args{"path": path + "/new"}, "outside the allowed")
		f.assertCallFails("move_file", args{"source": path + "/a.txt", "destination": "got.txt"}, "outside the allowed")
	}
	f.assertWriteDenied("dangling", "broken link")
	f.assertReadDenied("loop", "broken link")
	f.assertCallFails("read_text_file", args{"path": strings.Repeat("a/", 100_000)}, "does not exist")
	f.assertCallFails("move_file", args{"source": ".", "destination": "sub"}, "itself")
	f.assertResult("search_content", args{"path": ".", "pattern": "hidden"}, "No matches found")
	f.assertResult("search_files", args{"path": ".", "pattern": "a.txt"}, "No matches found")
	f.assertFile("../outside/a.txt", "hidden")
	f.assertNoFile("../outside/new.txt")
}

func TestEquivalentPathsResolveToSameFile(t *testing.T) {
	const name = "我的 文档/说明 1.txt"
	f := newFixture(t, tree{
		name: "你好", "../alias": "-> root", "near": "-> 我的 文档", "far": "-> ROOT/" + name, "../second/b.txt": "b",
	})
	t.Setenv("HOME", filepath.Dir(f.root))
	f.startServer("~/alias", "second")
	for _, path := range []string{
		name, "./x/../" + name, f.path(name), f.path("../alias/" + name), "~/root/" + name, "near/说明 1.txt", "far",
	} {
		f.assertResult("read_text_file", args{"path": path}, "你好")
	}
	f.call("move_file", args{"source": "~/second/b.txt", "destination": "b.txt"})
	f.assertFile("b.txt", "b")
	testutil.AssertContains(t, f.call("list_allowed_directories", nil), "alias\n", "second")
}

func TestSecretFilesRequireAllowSecrets(t *testing.T) {
	key := "-----BEGIN RSA PRIVATE" + " KEY-----\nhiddenhiddenhiddenhidden\n"
	content := tree{
		".env": "hidden", "app/.env.local": "hidden", ".ssh/config": "hidden", "tls/server.key": "hidden",
		".aws/credentials": "hidden",
		"alias.txt":        "-> .env", "deploy.txt": key, "../home": "-> root/kept", "kept/state/tokens.json": "hidden",
		"kept/patchbay.json": "hidden",
		".env.example":       "KEY=",
	}
	f := newFixture(t, content)
	t.Setenv("PATCHBAY_HOME", f.path("../home"))
	f.startServer(f.root)
	for _, path := range []string{
		".env", "app/.env.local", ".ssh/config", "tls/server.key", ".aws/credentials", "alias.txt", "deploy.txt",
		"kept/state/tokens.json", "kept/patchbay.json",
	} {
		f.assertReadDenied(path, "--allow-secrets")
		f.assertWriteDenied(path, "access denied")
	}
	for _, source := range []string{".env", ".ssh", "kept"} {
		f.assertCallFails("move_file", args{"source": source, "destination": "plain"}, "access denied")
	}
	f.call("move_file", args{"source": "app", "destination": "app2"})
	f.assertReadDenied("app2/.env.local", "--allow-secrets")
	f.assertResult("search_content", args{"path": ".", "pattern": "hid", "includeIgnored": true},
		"No matches found\n[Skipped 8 that may contain secrets.]")
	f.assertResult("search_files", args{"path": ".", "pattern": ".env*"},
		".env.example\n[Skipped 2 that may contain secrets.]")
	f.assertResult("read_text_file", args{"path": ".env.example"}, "KEY=")

	f.startServer(f.root, "--allow-secrets")
	f.assertResult("read_text_file", args{"path": ".env"}, "hidden")
	f.assertResult("read_text_file", args{"path": "deploy.txt"}, key)
	f.assertWriteDenied("kept/state/tokens.json", "can run code")
}

func TestConfigWithLiteralCredentialRequiresAllowSecrets(t *testing.T) {
	buildConfig := func(members string) string { return `{"mcpServers": {"s": {` + members + `}}}` }
	literalConfigs := tree{
		"a/.git/config": "[remote \"origin\"]\n\turl = https://bob:hidden12@example.com/a.git\n",
		"b/.git/config": "[http]\n\textraheader = AUTHORIZATION: basic hiddenAbC123==\n",
		".mcp.json":     buildConfig(`"env": {"A": "${A}", "GITHUB_TOKEN": "hidden12"}`),
		".cursor/mcp.json": strings.Repeat(" ",
			20_000) + buildConfig(`"headers": {"Authorization": "Bearer hidden12"}`),
		".codex/config.toml": "[mcp_servers.s.env]\nAPI_KEY = \"hidden12\"\n",
		"team.json":          buildConfig(`"args": ["postgres://app:hidden12@db/shop"]`),
		"default.json":       buildConfig(`"env": {"TOKEN": "${TOKEN:-hidden12}"}`),
		"alias.txt":          "-> .mcp.json",
	}
	f := newFixture(t, literalConfigs)
	for path := range literalConfigs {
		f.assertReadDenied(path, "--allow-secrets")
	}
	testutil.AssertNotContains(t,
		f.call("search_content", args{"path": ".", "pattern": "hid", "includeIgnored": true}), "hidden")
	f.startServer(f.root, "--allow-secrets")
	f.assertResult("read_text_file", args{"path": ".mcp.json"}, literalConfigs[".mcp.json"])

	safeConfigs := tree{
		".git/config": "[remote \"origin\"]\n\turl = git@example.com:a/b.git\n[credential]\n\thelper = store\n",
		".mcp.json": buildConfig(`"env": {"TOKEN": "${TOKEN}", "API_KEY": "$API_KEY", "PASSWORD": "${env:PW}"}, ` +
			`"args": ["postgres://app:${PW:-}@db/shop"]`),
		".vscode/mcp.json": `{"inputs": [{"id": "api-key", "description": "Your token", "password": true}],
			"servers": {"s": {"headers": {"Authorization": "Bearer ${input:api-key}"}}}}`,
		"opencode.json": `{"apiKey": "{env:API_KEY}"}`,
		"fixture.json":  `{"password": "made-up"}`,
	}
	f = newFixture(t, safeConfigs)
	for path, content := range safeConfigs {
		f.assertResult("read_text_file", args{"path": path}, content)
	}
}

func TestWritesToExecutableConfigAreDenied(t *testing.T) {
	f := newFixture(t, tree{
		"repo/.git/config": "here", "hooks": "-> repo/.git", "a.txt": "a", "staged/settings.json": "{}",
		"staged-link": "-> staged",
		"team.json":   `{"mcpServers": {}, "h": 1}`,
	}, "--allow-secrets")
	for _, path := range []string{
		"repo/.git/config", "repo/.git/hooks/pre-commit", "repo/.GIT/config", "hooks/config", "new/.git", ".gitconfig",
		".config/git/config",
		"patchbay.json", ".mcp.json", ".vscode/mcp.json", "sub/.cursor/MCP.json", ".gemini/settings.json",
		".codex/config.toml", ".continue/config.yaml", ".continue/mcpServers/a.yaml", ".config/goose/config.yaml",
		"claude_desktop_config.json", ".claude.json", ".claude/settings.local.json", ".vscode/tasks.json",
		"shop.code-workspace", ".qwen/settings.json",
	} {
		f.assertWriteDenied(path, "can run code")
		f.assertCallFails("move_file", args{"source": "a.txt", "destination": path}, "can run code")
	}
	f.assertWriteDenied("team.json", "can run code")
	for _, move := range [][2]string{
		{"staged", ".gemini"}, {"staged-link", ".gemini"}, {"staged", ".git"}, {"repo/.git", "loose"},
		{"team.json", "team.txt"},
	} {
		f.assertCallFails("move_file", args{"source": move[0], "destination": move[1]}, "can run code")
	}
	f.assertCallFails("create_directory", args{"path": "repo/.git/hooks"}, "can run code")
	f.call("move_file", args{"source": "repo", "destination": "moved"})
	f.assertResult("read_text_file", args{"path": "moved/.git/config"}, "here")
	for _, path := range []string{".gitignore", ".github/workflows/ci.yml", "docs/mcp.md", "settings.json"} {
		f.call("write_file", args{"path": path, "content": "x"})
	}
}

func TestCommonSecretFilesAreDenied(t *testing.T) {
	f := newFixture(t, nil)
	for _, path := range []string{
		"terraform.tfstate", "terraform.tfstate.backup", "secrets.yaml", ".streamlit/secrets.toml", ".dev.vars",
		"client_secret_1.json", "secrets.prod.yml",
	} {
		f.writeTree(tree{path: "hidden"})
		f.assertReadDenied(path, "--allow-secrets")
	}
	for _, path := range []string{"secrets.go", "secrets.example.yaml", ".dev.vars.example", "secretary.json"} {
		f.writeTree(tree{path: "public"})
		f.assertResult("read_text_file", args{"path": path}, "public")
	}
}

func TestPrivateKeyIsWithheldAtAnyOffset(t *testing.T) {
	const header = "-----BEGIN PRIVATE" + " KEY-----\n"
	key := header + strings.Repeat(strings.Repeat("hidden00", 8)+"\n", 3) + "-----END PRIVATE KEY-----\n"
	f := newFixture(t, nil)
	for _, offset := range []int{9000, 256<<10 - len(header), 256<<10 - 14, 600_000} {
		f.writeTree(tree{"notes": strings.Repeat("x\n", offset/2) + key})
		for _, selection := range []args{
			{"tail": 2}, {"startLine": offset/2 + 3}, {"offset": offset + 20}, {"offset": offset - 8},
		} {
			selection["path"] = "notes"
			f.assertCallFails("read_text_file", selection, "--allow-secrets")
		}
		f.assertCallFails("read_media_file", args{"path": "notes"}, "--allow-secrets")
		f.assertCallFails("edit_file", args{"path": "notes", "edits": newEdits("END", "X")}, "--allow-secrets")
		f.assertResult("search_content", args{"path": ".", "pattern": "hidden"},
			"No matches found\n[Skipped 1 that may contain secrets.]")
	}
}
