package scaffold_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestInitPreservesExistingFilesAndTrustsOnlyGeneratedConfig(t *testing.T) {
	user := testutil.NewUser(t)
	existing := user.WriteFile("old/server.py", "mine")
	for expected, args := range map[string][]string{
		"server.py already exists": {"init", "old", "--language", "python"},
		"node, python, go":         {"init", "new", "--language", "rust"},
	} {
		run := user.Run(args...)
		if entries, _ := os.ReadDir(filepath.Dir(existing)); run.Status != 2 || len(entries) != 1 {
			t.Errorf("%q: %+v, %v", args, run, entries)
		}
		testutil.AssertContains(t, run.Stderr, expected)
	}

	user.WriteFile("cloned/.mcp.json", `{"mcpServers": {"other": {"builtin": "demo"}}}`)
	root := user.Dir
	for dir, expected := range map[string]string{"商店": `"name":"server"`, "cloned": "is not trusted"} {
		user.Dir = root
		testutil.AssertContains(t, user.RunOK("init", dir, "--no-install"), "npm install")
		user.Dir = filepath.Join(root, dir)
		run := user.Run("servers", "--json")
		testutil.AssertContains(t, run.Stdout+run.Stderr, expected)
	}
}

func TestInitPrintsRemainingCommandsAfterFailedInstallation(t *testing.T) {
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "PATH=")
	run := user.Run("init", "shop", "--language", "go")
	if run.Status != 1 {
		t.Errorf("%+v", run)
	}
	testutil.AssertContains(t, run.Stdout, "cd shop\n  go mod tidy\n  go build")
}
