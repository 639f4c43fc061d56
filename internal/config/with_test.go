package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestLoadParsesAndNamesWithSpecs(t *testing.T) {
	dir := setUpProject(t)
	cfg := loadConfig(t, Options{Dir: dir, With: []string{
		"demo", "demo", `demo2=logs "my logs" $HOME`, "DB=sql shop.db", "http://127.0.0.1:9/mcp?a=b&c=d", "DEBUG=1 go run .", `日志=A=b node a\ b.js`,
	}})
	assertEqual(t, describeServers(dir, cfg.Servers), `demo {"builtin":"demo"}
demo3 {"builtin":"demo"}
demo2 {"builtin":"logs","args":["my logs","$HOME"]}
DB {"builtin":"sql","args":["shop.db"]}
remote {"url":"http://127.0.0.1:9/mcp?a=b&c=d"}
server {"command":"go","args":["run","."],"env":{"DEBUG":"1"}}
日志 {"command":"node","args":["a b.js"],"env":{"A":"b"}}`)

	for expected, specs := range map[string][]string{
		"two servers": {"a=demo",
			"a=demo"}, "not closed": {`node "a`}, "needs a shell": {"a && b"}, "give a built-in": {"a="},
		"http://": {"ws://example.com"},
	} {
		_, err := Load(Options{Dir: dir, With: specs})
		testutil.AssertContains(t, fmt.Sprint(err), expected)
	}
}

func TestDefaultNameAndSummaryOmitSecrets(t *testing.T) {
	for spec, expected := range map[string]string{
		"npx -y " +
			"@modelcontextprotocol/server-filesystem@1.2 /tmp": "filesystem: npx " +
			"@modelcontextprotocol/server-filesystem@1.2 …",
		"npx @playwright/mcp@latest":                                         "playwright: npx @playwright/mcp@latest",
		"uvx mcp-server-git==1.0 --token SECRET":                             "git: uvx mcp-server-git==1.0 …",
		"python3 tools/unruly.py banner":                                     "unruly: python3 tools/unruly.py …",
		"node weather/dist/index.js":                                         "weather: node weather/dist/index.js",
		"node server.mjs":                                                    "server: node server.mjs",
		"docker run -i --rm -e K=SECRET registry.example/a/b-mcp:1":          "b: docker registry.example/a/b-mcp:1",
		"sh -c 'x SECRET'":                                                   "sh: sh …",
		"https://u:SECRET@mcp.example.com/SECRETSECRETSECRET/mcp?key=SECRET": "example: https://mcp.example.com/…/mcp",
		"sql postgres://u:SECRET@db/shop?password=SECRET":                    "sql: sql postgres://db/shop",
		"sql 'u:SECRET@tcp(db)/shop'":                                        "sql: sql …",
	} {
		s, err := ParseSpec(spec, []string{"sql"})
		requireNoError(t, err)
		assertEqual(t, s.DefaultName()+": "+s.Summary(), expected)
	}
}

func TestSecretsCollectsCredentialsFromAllFields(t *testing.T) {
	dir := setUpProject(t)
	t.Setenv("SHOP_API_KEY", "from-the-process")
	writeFile(t, UserFile(), `{"mcpServers": {
		"a": {"command": "x", "args": ["--token", "in-an-argument", "--root", "plain-directory", "postgres://u:in-a-dsn@db"], "env": {"DB_PASSWORD": "in-the-env", "MODE": "plain-mode"}},
		"b": {"url": "https://example.com?api_key=in-a-query", "headers": {"Authorization": "Bearer in-a-header"}}}}`)
	secrets := ""
	for _, secret := range loadConfig(t, Options{Dir: dir}).Secrets() {
		secrets += secret.Value + "\n"
	}
	testutil.AssertContains(t, secrets, "from-the-process", "in-an-argument", "in-a-dsn", "in-the-env", "in-a-query",
		"\nin-a-header\n")
	testutil.AssertNotContains(t, secrets, "plain-")
}

func TestSplitInvertsJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("ab2 \t\n'\"\\$|&;<>中　")))).Draw(t, "words")
		if actual, err := SplitCommandLine(JoinCommandLine(words...)); err != nil || !slices.Equal(actual, words) {
			t.Fatalf("%q became %q, %v", words, actual, err)
		}
	})
}

func TestSplitPreservesBackslashesOnWindows(t *testing.T) {
	words, err := splitCommandLine(`C:\bin\a.exe "C:\My Files\b" \\host\share`, true)
	requireNoError(t, err)
	assertEqual(t, strings.Join(words, "|"), `C:\bin\a.exe|C:\My Files\b|\\host\share`)
}
