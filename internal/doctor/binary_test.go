//go:build unix

package doctor_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// nonconformingServer prints a banner, and has a tool that model APIs would reject.
const nonconformingServer = `echo "Listening"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
  *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"odd","version":"1"}}' ;;
  *'"tools/list"'*) answer='"result":{"tools":[{"name":"a b","inputSchema":{"type":"object","properties":{"x":{"type":"array"}}}}]}' ;;
  *) answer='"error":{"code":-32601,"message":"no"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done`

func TestDoctorSuggestsNextStepForEveryProblem(t *testing.T) {
	remote := httptest.NewServer(http.NotFoundHandler())
	defer remote.Close()
	user := testutil.NewUser(t)
	user.WriteFile("odd.sh", nonconformingServer)
	user.WriteFile("c.json", fmt.Sprintf(`{"rules": [{"deny": "demo.add"}, {"deny": "demo.ad"}], "mcpServers": {
		"demo": {"builtin": "demo"},
		"odd": {"command": "sh odd.sh"},
		"dead": {"command": "sh", "args": ["-c", "echo DB_URL is not set, only $API_KEY >&2; exit 3"], "env": {"API_KEY": "made-up-key"}},
		"deep": {"command": "sh", "args": ["-c", "(echo Cannot find module x; seq 20) >&2; exit 1"]},
		"missing": {"command": "no-such-program"},
		"unset": {"command": "sh", "args": ["${NOPE}"]},
		"logs": {"builtin": "logs", "args": ["gone"]},
		"lost": {"url": %q},
		"off": {"command": "touch started", "disabled": true}}}`, remote.URL))

	run := user.Run("doctor", "--config", "c.json", "--json")
	var diagnosis struct {
		Config, Model []doctor.Finding
		Servers       []doctor.Report
	}
	if err := json.Unmarshal([]byte(run.Stdout), &diagnosis); err != nil || run.Status != 1 {
		t.Fatalf("%v: %+v", err, run)
	}
	testutil.AssertNotContains(t, run.Stdout, "made-up-key", `\"demo.add\" matches`)
	testutil.AssertContains(t, fmt.Sprint(diagnosis.Config), `"demo.ad" matches no tool`)
	expected := map[string][]string{
		"demo":    {"2026-07-28", "2 tools", "tokens"},
		"odd":     {"2025-11-25", `warning stdout`, `"Listening"`, "a b: the name", "no description", "items"},
		"dead":    {"error start", "status 3", "DB_URL is not set", `"env"`},
		"deep":    {"Cannot find module x", "npm install"},
		"missing": {"error command", "no-such-program"},
		"unset":   {"error entry", "NOPE"},
		"logs":    {"error start", "gone"},
		"lost":    {"404", "/mcp"},
		"off":     {"is disabled"},
	}
	all := slices.Concat(diagnosis.Config, diagnosis.Model)
	for _, report := range diagnosis.Servers {
		testutil.AssertContains(t, fmt.Sprint(report.Findings), expected[report.Name]...)
		all = append(all, report.Findings...)
	}
	for _, finding := range all {
		if finding.Level != doctor.OK && finding.Next == "" {
			t.Errorf("no next step for %v", finding)
		}
	}
	if _, err := os.Stat(filepath.Join(user.Dir, "started")); err == nil || len(diagnosis.Servers) != len(expected) {
		t.Errorf("%d reports; the disabled server's file: %v", len(diagnosis.Servers), err)
	}
	testutil.AssertNotContains(t, user.RunOK("doctor", "--config", "c.json", "odd"), "dead", "no model")
}

func TestDoctorChecksTrustModelKeyAndSyntax(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer made-up-good" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"data": [{"id": "m"}]}`)
	}))
	defer api.Close()
	user := testutil.NewUser(t)
	user.WriteFile(".mcp.json", `{"mcpServers": {"d": {"builtin": "demo"}}}`)
	testutil.AssertContains(t, user.RunOK("doctor"), "is not trusted", "→ run `patchbay trust`", "no model is set up")

	for key, status := range map[string]int{"made-up-good": 0, "made-up-bad": 1} {
		user.Env = append(user.Env, "PATCHBAY_API_KEY="+key)
		if run := user.Run("doctor", "--model", "compat/m", "--base-url", api.URL); run.Status != status {
			t.Errorf("with %s: %+v", key, run)
		}
	}
	if run := user.Run("doctor", "--config", user.WriteFile("c.json", "{\n,}")); run.Status != 2 {
		t.Errorf("with a broken file: %+v", run)
	} else {
		testutil.AssertContains(t, run.Stdout, "c.json:2")
	}
}
