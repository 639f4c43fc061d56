//go:build integration

package examples_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// installNodeExample copies the example next to the installed packages, and returns its --with flag.
func installNodeExample(t *testing.T, u *testutil.User) string {
	t.Helper()
	script := u.WriteFile("node/server.mjs", readRepoFile(t, "examples", "node", "server.mjs"))
	modules := testutil.ToolPath(t, "node", "node_modules")
	if err := os.Symlink(modules, filepath.Join(u.Dir, "node", "node_modules")); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("--with=node='%s' '%s'", testutil.NodePath(t), script)
}

func getPythonExampleFlag(t *testing.T) string {
	t.Helper()
	script := testutil.RepoPath("examples", "python", "server.py")
	return fmt.Sprintf("--with=sales='%s' '%s'", testutil.PythonPath(t), script)
}

func assertFailure(t *testing.T, r testutil.Result, expected ...string) {
	t.Helper()
	if r.Status == 0 {
		t.Errorf("expected a nonzero exit status; stdout: %s", r.Stdout)
	}
	testutil.AssertContains(t, r.Stdout+r.Stderr, expected...)
}

func TestNodeExampleOutputMatchesDemo(t *testing.T) {
	u := testutil.NewUser(t)
	withFlag := installNodeExample(t, u)
	for _, command := range [][]string{
		{"call", "add", "a=2", "b=3.5"}, {"call", "query_user", "user_id=003"}, {"read", "greeting://世界"},
	} {
		got, expected := u.RunOK(append(command, withFlag)...), u.RunOK(append(command, "--with=demo")...)
		if got != expected {
			t.Errorf("%q: got %q, expected %q", command, got, expected)
		}
	}
	assertFailure(t, u.Run("call", withFlag, "query_user", "user_id=9"), "001, 002, 003")
}

func TestPythonExampleQueriesCSV(t *testing.T) {
	u := testutil.NewUser(t)
	withFlag := getPythonExampleFlag(t)
	testutil.AssertContains(t, u.RunOK("call", withFlag, "describe_data"), "12 rows", "0001,2026-01-05")
	testutil.AssertContains(t, u.RunOK("call", withFlag, "summarize", "column=revenue", "group_by=region"),
		"East,1755.5\nSouth,1155.5\nNorth,689.0")
	testutil.AssertContains(t, u.RunOK("call", withFlag, "find_orders",
		`where={"month":"2026-02","product":"Keyboard"}`),
		"0006", "0008")
	assertFailure(t, u.Run("call", withFlag, "find_orders", `where={"region":"West"}`), "North, South, East")
	assertFailure(t, u.Run("call", withFlag, "summarize", "column=units", "statistic=to_csv"), "median")
}

func TestExampleDependenciesMatchTestedVersions(t *testing.T) {
	var example struct{ Dependencies map[string]string }
	err := json.Unmarshal([]byte(readRepoFile(t, "examples", "node", "package.json")), &example)
	if err != nil || len(example.Dependencies) == 0 {
		t.Fatal(example, err)
	}
	for name, version := range example.Dependencies {
		testutil.AssertContains(t, readRepoFile(t, "test", "peers", "package.json"),
			fmt.Sprintf("%q: %q", name, version))
	}
	requirements := strings.Fields(readRepoFile(t, "examples", "python", "requirements.txt"))
	testutil.AssertContains(t, readRepoFile(t, "test", "peers", "requirements.txt"), requirements...)
}

func TestRunCombinesNodePythonAndFilesystemServers(t *testing.T) {
	u := testutil.NewUser(t)
	u.WriteFile("reports/README", "")
	report := filepath.Join(u.Dir, "reports", "east.txt")
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		switch results := r.Results(); r.Step {
		case 0:
			return modeltest.CallTurn("node__query_user", `{"user_id":"003"}`).
				WithCall("sales__summarize", `{"column":"revenue","where":{"region":"East"}}`)
		case 1:
			content := results[0].Text + "\n" + results[1].Text
			arguments, _ := json.Marshal(map[string]string{"path": report, "content": content})
			return modeltest.CallTurn("fs__write_file", string(arguments))
		default:
			return modeltest.TextTurn(results[0].Text)
		}
	})
	files := fmt.Sprintf("--with=fs='%s' '%s' '%s'",
		testutil.NodePath(t), testutil.NPMPath(t, "mcp-server-filesystem"), filepath.Dir(report))
	flags := model.Flags(installNodeExample(t, u), getPythonExampleFlag(t), files, "--allow=fs.write_file",
		"Write the report")
	answer := u.RunOK(append([]string{"run"}, flags...)...)
	testutil.AssertContains(t, answer, "Successfully wrote")
	written, err := os.ReadFile(report)
	if err != nil {
		t.Fatal(err)
	}
	testutil.AssertContains(t, string(written), "张三", "\n1755.5")
}
