package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/config/trust"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestTrustIsInvalidatedByContentChange(t *testing.T) {
	dir := setUpProject(t)
	writeFile(t, UserFile(), `{"mcpServers": {"a": {"builtin": "demo", "cwd": "${workspaceFolder}"}}}`)
	writeFile(t, filepath.Join(dir, FileName),
		`{"model": "p/m", "rules": [{"allow": "*"}], "mcpServers": {"a": {"command": "x"}}}`)
	writeFile(t, filepath.Join(dir, ".vscode", "mcp.json"),
		`{"servers": {"b": {"command": "y", "envFile": "${workspaceFolder}/vars"}}}`)
	writeFile(t, filepath.Join(dir, "vars"), "")
	subdirectory := filepath.Dir(writeFile(t, filepath.Join(dir, "src", "deep", "file"), ""))
	assertTrustState := func(trusted bool, notice string) {
		t.Helper()
		cfg := loadConfig(t, Options{Dir: subdirectory})
		expected := `0 a {"builtin":"demo"}`
		if trusted {
			expected = "p/m1 " + `a {"command":"x"}` + "\n" + `b {"command":"y","envFile":"DIR/vars"}`
		}
		assertEqual(t, fmt.Sprintf("%s%d %s", cfg.Model, len(cfg.Rules), describeServers(dir, cfg.Servers)), expected)
		testutil.AssertContains(t, fmt.Sprint(cfg.Notices), notice)
	}
	assertTrustState(false, "patchbay trust")
	for _, changed := range []string{FileName, "vars", ".mcp.json"} {
		requireNoError(t, FindProject(subdirectory).Trust())
		assertTrustState(true, "[]")
		oldContent, _ := os.ReadFile(filepath.Join(dir, changed))
		writeFile(t, filepath.Join(dir, changed), string(oldContent)+"\n")
		assertTrustState(false, changed+" has changed")
	}
	requireNoError(t, FindProject(dir).Decline())
	assertTrustState(false, "patchbay trust")
	assertEqual(t, FindProject(dir).Declined, true)
}

func TestTrustRecordsReviewedContentNotLaterEdit(t *testing.T) {
	dir := setUpProject(t)
	path := writeFile(t, filepath.Join(dir, ".mcp.json"), `{"mcpServers": {"a": {"command": "shown"}}}`)
	reviewed := FindProject(dir)
	writeFile(t, path, `{"mcpServers": {"a": {"command": "swapped"}}}`)
	requireNoError(t, reviewed.Trust())
	assertEqual(t, FindProject(dir).Trusted, false)
}

func TestLoadSucceedsWithInvalidUntrustedProject(t *testing.T) {
	dir := setUpProject(t)
	writeFile(t, filepath.Join(dir, ".mcp.json"), "{\n,")
	testutil.AssertContains(t, fmt.Sprint(loadConfig(t, Options{Dir: dir}).Notices), ".mcp.json:2: not valid JSON")
	testutil.AssertContains(t, fmt.Sprint(FindProject(dir).Trust()), ".mcp.json:2")
}

func TestTrustRejectsNewerFormatVersion(t *testing.T) {
	dir := setUpProject(t)
	writeFile(t, filepath.Join(dir, ".mcp.json"), "{}")
	writeFile(t, trust.Path(), `{"version": 2, "projects": []}`)
	testutil.AssertContains(t, fmt.Sprint(FindProject(dir).Trust()), "upgrade Patchbay")
	assertEqual(t, readTestFile(t, trust.Path()), `{"version": 2, "projects": []}`)
}

func TestEnclosingProjectContributesOnlyRestrictions(t *testing.T) {
	dir := setUpProject(t)
	path := writeFile(t, filepath.Join(dir, FileName), `{"model": "a/b", "mcpServers": {"d": {"builtin": "demo"}},
		"rules": [{"deny": "d.add"}, {"allow": "*"}]}`)
	requireNoError(t, FindProject(dir).Trust())
	nestedDirectory := filepath.Dir(writeFile(t, filepath.Join(dir, "package", ".mcp.json"), "{}"))
	assertOnlyDenyRule := func() {
		t.Helper()
		cfg := loadConfig(t, Options{Dir: nestedDirectory})
		if len(cfg.Rules) != 1 || cfg.Rules[0].Deny != "d.add" || len(cfg.Servers) > 0 || cfg.Model != "" {
			t.Errorf("rules = %+v, servers = %+v, model = %q; expected only the deny rule",
				cfg.Rules, cfg.Servers, cfg.Model)
		}
	}
	assertOnlyDenyRule()
	requireNoError(t, FindProject(nestedDirectory).Trust())
	assertOnlyDenyRule()
	writeFile(t, path, "")
	assertOnlyDenyRule()
	writeFile(t, path, `{"rules": [{"deny": `)
	_, err := Load(Options{Dir: nestedDirectory})
	testutil.AssertContains(t, fmt.Sprint(err), "cannot be applied")
}

func TestTrustRecordOfFirstReleaseGainsRestrictions(t *testing.T) {
	dir := setUpProject(t)
	const content = `{"rules": [{"deny": "d.add"}]}`
	path := writeFile(t, filepath.Join(dir, FileName), content)
	writeFile(t, trust.Path(), fmt.Sprintf(`{"version": 1, "projects": {%q: {"files": {"patchbay.json": %q}}}}`,
		resolveSymlinks(dir), trust.Digest([]byte(content))))
	assertEqual(t, FindProject(dir).Trusted, true)
	writeFile(t, path, "")
	assertEqual(t, len(loadConfig(t, Options{Dir: dir}).Rules), 1)
}

func TestUntrustedDotenvSuppliesNothing(t *testing.T) {
	dir := setUpProject(t)
	t.Setenv("PRIVATE", "the user's")
	path := writeFile(t, filepath.Join(dir, ".env"), "A_KEY=theirs${PRIVATE}\nA_BASE_URL=http://127.0.0.1:1\n")
	var messages []string
	opts := Options{Dir: dir, KeyVariables: []string{"A_KEY", "B_KEY"},
		Notify: func(message string) { messages = append(messages, message) }}
	readVariables := func() string {
		cfg := loadConfig(t, opts)
		return cfg.Getenv("A_KEY") + "|" + cfg.Getenv("A_BASE_URL")
	}
	assertEqual(t, readVariables(), "|")
	assertEqual(t, loadConfig(t, opts).NeedsTrustForKey(), true)
	testutil.AssertContains(t, strings.Join(messages, "\n"), "A_KEY in "+path+" is ignored until",
		"A_BASE_URL in "+path+" is ignored")

	t.Setenv("B_KEY", "own")
	assertEqual(t, loadConfig(t, opts).NeedsTrustForKey(), false)
	assertEqual(t, readVariables(), "|")
	requireNoError(t, FindProject(dir).Trust())
	assertEqual(t, readVariables(), "theirsthe user's|http://127.0.0.1:1")
	writeFile(t, path, "A_BASE_URL=changed")
	assertEqual(t, readVariables(), "|")
}

func TestAddServerPreservesTrustWithoutExtendingIt(t *testing.T) {
	dir := setUpProject(t)
	path := filepath.Join(dir, FileName)
	writeFile(t, filepath.Join(dir, ".env"), "A=b")
	requireNoError(t, AddServer(path, Server{Name: "a", Builtin: "demo"}, false))
	project := FindProject(dir)
	assertEqual(t, fmt.Sprint(project.Trusted, project.DotenvTrusted), "true false")

	writeFile(t, filepath.Join(dir, ".mcp.json"), `{"mcpServers": {"b": {"command": "x"}}}`)
	requireNoError(t, AddServer(path, Server{Name: "c", Builtin: "demo"}, false))
	assertEqual(t, FindProject(dir).Trusted, false)
}

func TestUserLevelCommandStartsOutsideProject(t *testing.T) {
	dir := setUpProject(t)
	writeFile(t, UserFile(), `{"mcpServers": {"a": {"command": "npx"}, "b": {"builtin": "logs"},
		"here": {"command": "npx", "args": ["files", "."]}, "self": {"command": "patchbay", "args": ["serve"]}}}`)
	cfg := loadConfig(t, Options{Dir: dir})
	assertEqual(t, len(cfg.Servers), 3)
	assertEqual(t, cfg.Server("here").Dir, dir)
	assertEqual(t, cfg.Server("a").Dir, filepath.Dir(UserFile()))
	assertEqual(t, cfg.Server("b").Dir, dir)
}

func TestChangedRoleKeepsDenyRulesAndGrantsNothing(t *testing.T) {
	dir := setUpProject(t)
	writeRoles := func(contractorRules string) {
		writeFile(t, filepath.Join(dir, FileName), `{"auth": {"issuer": "https://id.example.com", "audience": "a"},
			"roles": [{"claims": {"groups": "staff"}, "rules": [{"allow": "*"}]},
				{"claims": {"groups": "contractors"}, "rules": [`+contractorRules+`]}]}`)
	}
	writeRoles(`{"deny": "hr"}`)
	requireNoError(t, FindProject(dir).Trust())
	previous := loadConfig(t, Options{Dir: dir})
	writeRoles(`{"deny": "billing"}, {"ask": "crm"}, {"allow": "files"}`)
	var rules []byte
	for _, role := range loadConfig(t, Options{Dir: dir, Previous: previous}).Roles {
		rules = append(rules, rawjson.Marshal(role.Rules)...)
	}
	assertEqual(t, string(rules), `[{"allow":"*"}][{"deny":"hr"}][{"deny":"billing"}]`)
}

func TestUntrustedDotenvRegistersOnlyOpaqueSecrets(t *testing.T) {
	dir := setUpProject(t)
	writeFile(t, filepath.Join(dir, ".env"), "SHOP_KEY=sk_made_up_4711\nOTHER_KEY='; rm -r data'\nA_KEY=host.example/a\n")
	secrets := fmt.Sprint(loadConfig(t, Options{Dir: dir, KeyVariables: []string{"A_KEY"}}).Secrets())
	testutil.AssertContains(t, secrets, "sk_made_up_4711")
	testutil.AssertNotContains(t, secrets, "rm -r", "host.example")
}
