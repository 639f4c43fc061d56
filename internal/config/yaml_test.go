package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const continueConfig = `name: Local
version: 1.0.0
rules:
  - Answer briefly
defaults: &defaults
  command: npx
mcpServers:
  - <<: *defaults
    name: Browser 搜索
    args: ["-y", 1.10]
    env:
      K: ${{ secrets.KEY }}
  - name: docs
    type: streamable-http
    url: https://example.com/mcp
    apiKey: ${{secrets.KEY}}
    requestOptions: {headers: {X-Team: a}}
  - uses: acme/block
`

const gooseConfig = `GOOSE_MODEL: x
extensions:
  developer: {type: builtin, name: developer, enabled: true}
  notes:
    type: stdio
    cmd: uvx
    args: [notes]
    envs: {A: b}
    env_keys: [KEY]
    available_tools: [read]
    timeout: 300
  web: {type: streamable_http, uri: "https://example.com/mcp", enabled: false, available_tools: [], description: null}
`

func TestLoadReadsContinueAndGooseYAML(t *testing.T) {
	for content, expected := range map[string]string{
		continueConfig: `Browser 搜索 {"command":"npx","args":["-y","1.10"],"env":{"K":"k"}}
docs {"type":"http","url":"https://example.com/mcp","headers":{"Authorization":"Bearer k","X-Team":"a"}}
acme/block fails: DIR/config.yaml:18: the entry needs a "command", a "url" or a "builtin"`,
		gooseConfig: `notes {"command":"uvx","args":["notes"],"env":{"A":"b","KEY":"k"},"timeout":"5m","includeTools":["read"]}
web {"type":"http","url":"https://example.com/mcp","disabled":true}`,
	} {
		dir := setUpProject(t)
		t.Setenv("KEY", "k")
		for _, saved := range []string{content, "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")} {
			path := writeFile(t, filepath.Join(dir, "config.yaml"), saved)
			cfg := loadConfig(t, Options{Dir: dir, Files: []string{path}})
			assertEqual(t, describeServers(dir, cfg.Servers), expected)
			assertEqual(t, fmt.Sprint(cfg.Rules, cfg.Notices), "[] []")
			testutil.AssertContains(t, fmt.Sprint(RemoveServer(path, "docs")), "does not write")
		}
	}
}

func TestDenyRuleIsReadFromYAMLAndTOML(t *testing.T) {
	for path, content := range map[string]string{"a.yml": "rules:\n  - deny: a.b\n",
		"a.toml": "[[rules]]\ndeny = 'a.b'\n"} {
		file, err := Parse(path, []byte(content), "")
		requireNoError(t, err)
		assertEqual(t, string(rawjson.Marshal(file.Rules)), `[{"deny":"a.b"}]`)
	}
}

func TestYAMLErrorNamesCause(t *testing.T) {
	aliases := "a0: &a0 [x, x]\n"
	for i := range 30 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for content, expected := range map[string]string{
		"```yaml\nmcpServers: []\n```": "Markdown fence",
		"a: 1\n\tb: SECRET":            "not valid YAML",
		aliases:                        "expands to more than",
	} {
		_, err := Parse("a.yaml", []byte(content), "")
		testutil.AssertContains(t, fmt.Sprint(err), expected)
		testutil.AssertNotContains(t, fmt.Sprint(err), "SECRET")
	}
}

func FuzzParseYAML(f *testing.F) {
	f.Add(continueConfig)
	f.Add(gooseConfig)
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := Parse("a.yaml", []byte(content), ""); err != nil {
			testutil.AssertContains(t, err.Error(), "a.yaml")
		}
	})
}
