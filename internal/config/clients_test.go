package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestInstallWritesClientsCurrentFile(t *testing.T) {
	t.Parallel()
	const legacyCline = ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"
	const currentCline = ".cline/data/settings/cline_mcp_settings.json"
	for _, testCase := range []struct {
		client, variable, expected string
		existing                   []string
	}{
		{client: "cline", expected: currentCline},
		{client: "cline", expected: currentCline, existing: []string{legacyCline, currentCline}},
		{client: "codex", variable: "CODEX_HOME", expected: "moved/config.toml"},
		{client: "gemini", variable: "GEMINI_CLI_HOME", expected: "moved/.gemini/settings.json"},
		{client: "claude-code", variable: "CLAUDE_CONFIG_DIR", expected: "moved/.claude.json"},
		{client: "copilot", variable: "COPILOT_HOME", expected: "moved/mcp-config.json"},
		{client: "vscode", expected: ".copilot/mcp-config.json", existing: []string{".copilot/config.json"}},
	} {
		user := testutil.NewUser(t)
		if testCase.variable != "" {
			user.Env = append(user.Env, testCase.variable+"="+filepath.Join(user.Home, "moved"))
		}
		for _, name := range testCase.existing {
			writeFile(t, filepath.Join(user.Home, name), "{}")
		}
		path := filepath.Join(user.Home, testCase.expected)
		testutil.AssertContains(t, user.RunOK("install", testCase.client, "--with", "demo"), "to "+path+":")
		testutil.AssertContains(t, user.RunOK("import", testCase.client, "--dry-run"), path, "+ patchbay")
		testutil.AssertContains(t, user.RunOK("install", testCase.client, "--undo"), "from "+path)
	}
}

func TestInstallCodexListsRequiredVariables(t *testing.T) {
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "DB_URL=made-up-value")
	user.RunOK("add", "github")
	user.RunOK("add", "users", "--env", "DB=${DB_URL}", "--", "sh", "${userHome}/a.sh")
	user.RunOK("add", "api", "--", "openapi", "a.json", "--auth-env", "key=API_KEY")
	user.RunOK("install", "codex")
	testutil.AssertContains(t, readTestFile(t, filepath.Join(user.Home, ".codex", "config.toml")),
		`env_vars = ["API_KEY", "DB_URL", "GITHUB_API_URL", "GITHUB_PERSONAL_ACCESS_TOKEN", "GITHUB_TOKEN"]`)
}

func TestProjectInstallWorksAfterProjectIsMoved(t *testing.T) {
	user := testutil.NewUser(t)
	user.WriteFile("logs/a.log", "started\n")
	user.RunOK("install", "vscode", "--project", "--with", "logs ./logs")
	testutil.AssertNotContains(t, readTestFile(t, filepath.Join(user.Dir, ".vscode", "mcp.json")),
		user.Dir, user.Home, testutil.BinaryPath(t))
	movedPath := filepath.Join(t.TempDir(), "another checkout")
	requireNoError(t, os.CopyFS(movedPath, os.DirFS(user.Dir)))
	requireNoError(t, os.RemoveAll(filepath.Join(user.Dir, "logs")))
	config := filepath.Join(movedPath, ".vscode", "mcp.json")
	testutil.AssertContains(t, user.RunOK("call", "--config", config, "patchbay.list_logs"), "a.log")
}

func TestImportKeepsRestrictions(t *testing.T) {
	user := testutil.NewUser(t)
	user.RunOK("import",
		user.WriteFile(".vscode/mcp.json", `{"servers": {"boxed": {"command": "x", "sandboxEnabled": true}},
			"sandbox": {"filesystem": {"denyRead": ["secrets"]}}}`),
		user.WriteFile("mcp-config.json", `{"mcpServers": {"some": {"builtin": "demo", "tools": ["add"]}},
			"rules": [{"deny": "*.drop_table"}, {"allow": "*"}]}`),
		user.WriteFile("opencode.json",
			`{"mcp": {"oc": {"command": ["y"]}}, "tools": {"oc_delete*": false, "bash": false}}`))
	file, err := ReadFile(filepath.Join(user.Home, "patchbay", FileName), "")
	requireNoError(t, err)
	assertEqual(t, fmt.Sprint(file.Server("boxed").Sandbox.Read, file.Server("boxed").Sandbox.Deny),
		"["+user.Dir+"] [secrets]")
	assertEqual(t, fmt.Sprint(file.Server("some").Include, file.Server("oc").Exclude), "[add] [delete*]")
	assertEqual(t, string(rawjson.Marshal(file.Rules)), `[{"deny":"*.drop_table"}]`)
}

func TestImportCopiesRenamedDuplicateOnce(t *testing.T) {
	user := testutil.NewUser(t)
	first := user.WriteFile("a.json", `{"mcpServers": {"docs": {"url": "https://example.com/mcp"}}}`)
	second := user.WriteFile("b.json", `{"mcpServers": {"Docs2": {"type": "http", "url": "https://example.com/mcp"}}}`)
	testutil.AssertContains(t, user.RunOK("import", first, second), "Docs2: already present as docs", "1 of 2")
	testutil.AssertContains(t, user.RunOK("import", second), "0 of 1")
}

// Allocations stand for time here, because they do not depend on the machine's load.
func TestImportAllocationsGrowLinearly(t *testing.T) {
	setUpProject(t)
	countAllocations := func(serverCount int) float64 {
		entries := make([]string, serverCount)
		for i := range entries {
			entries[i] = fmt.Sprintf(`"s%d": {"url": "https://example.com/%[1]d", "headers": {"A": "b"}}`, i)
		}
		content := `{"mcpServers": {` + strings.Join(entries, ",") + "}}"
		file, err := Parse("a.json", []byte(content), "")
		requireNoError(t, err)
		return testing.AllocsPerRun(1, func() {
			// Half of the entries are replaced, and half are added.
			writeFile(t, UserFile(),
				strings.ReplaceAll(`{"mcpServers": {`+strings.Join(entries[:serverCount/2], ",")+"}}", `"b"`, `"c"`))
			_, err := Import(UserFile(), []*File{file}, ImportOptions{Replace: true})
			requireNoError(t, err)
			assertEqual(t, strings.Count(readTestFile(t, UserFile()), `"b"`), serverCount)
		})
	}
	if smallCount, largeCount := countAllocations(100), countAllocations(400); largeCount > 5*smallCount {
		t.Errorf("%.0f allocations for 100 servers, and %.0f for 400", smallCount, largeCount)
	}
}

func TestEditsFromProcessesWithDifferentHomesLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shared.json")
	var processes sync.WaitGroup
	for i := range 12 {
		user := testutil.NewUser(t)
		processes.Go(func() { assertEqual(t, user.Run("add", "--config", path, fmt.Sprint("s", i), "demo").Status, 0) })
	}
	processes.Wait()
	file, err := ReadFile(path, "")
	requireNoError(t, err)
	assertEqual(t, len(file.Servers), 12)
}

func TestServerFlagSelectsConfiguredServers(t *testing.T) {
	user := testutil.NewUser(t)
	user.RunOK("add", "git", "demo")
	user.RunOK("add", "other", "demo")
	testutil.AssertNotContains(t, user.RunOK("tools", "--server", "git"), "other.")
	testutil.AssertContains(t, user.RunOK("tools", "--server", "git", "--with", "extra=demo"), "git.add", "extra.add")
	testutil.AssertContains(t, user.Run("servers", "--with", "git").Stderr, "use --server git")
	assertUsageError(t, user, `no server "gti"`, "tools", "--server", "gti")
}

func TestHeaderFlagNeedsOneURLAndSetVariables(t *testing.T) {
	user := testutil.NewUser(t)
	const address = "http://127.0.0.1:1/mcp"
	assertUsageError(t, user, "exactly one", "tools", "--header", "A: b", "--with", address, "--with", address+"2")
	assertUsageError(t, user, "UNSET is not set", "tools", "--header", "A: ${UNSET}", "--with", address)
	assertUsageError(t, user, "NAME: VALUE", "tools", "--header", "A=b", "--with", address)
}
