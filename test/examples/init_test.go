//go:build integration

package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/scaffold"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
)

// newUserWithGoCaches returns a user whose go command shares this machine's caches and settings.
func newUserWithGoCaches(t *testing.T) *testutil.User {
	t.Helper()
	user := testutil.NewUser(t)
	output, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOFLAGS", "CGO_ENABLED").Output()
	if err != nil {
		t.Fatal(err)
	}
	values := strings.Split(string(output), "\n")
	// The settings go in the user's go.env, because a server does not inherit variables.
	user.RunCommand(user.NewProcess("go", "telemetry", "off"))
	user.RunCommand(user.NewProcess("go", "env", "-w", "GOCACHE="+values[0], "GOMODCACHE="+values[1],
		"GOFLAGS="+values[2], "CGO_ENABLED="+values[3]))
	return user
}

func TestInitCreatesServerThatTestUIAndInstallAccept(t *testing.T) {
	for _, language := range scaffold.ListLanguages() {
		t.Run(language, func(t *testing.T) {
			user := newUserWithGoCaches(t)
			// The installation needs this machine's registry settings.
			initCommand := user.Command("init", "My Shop", "--language", language)
			initCommand.Env = append(os.Environ(), "PATCHBAY_HOME="+filepath.Join(user.Home, "patchbay"))
			if run := user.RunCommand(initCommand); run.Status != 0 {
				t.Fatalf("%+v", run)
			}
			testutil.AssertContains(t, user.RunOK("test", "My Shop/server.test.yaml"), "3 passed")

			user.Dir = filepath.Join(user.Dir, "My Shop")
			checks := user.RunOK("test")
			testutil.AssertContains(t, checks, "my-shop\n", "✓ call add\n")
			testutil.AssertNotContains(t, checks, "warning")
			inspectortest.Start(t, user).WaitForUpdate("my-shop", `"ready"`)
			user.RunOK("install", "vscode", "--project")
			testutil.AssertContains(t, user.RunOK("call", "my-shop.add", "a=2", "b=3"), "5")
		})
	}
}

func TestChecksPassOnOfficialServers(t *testing.T) {
	user := testutil.NewUser(t)
	const goExamples = "github.com/modelcontextprotocol/go-sdk/examples/server/"
	for name, flag := range map[string]string{
		"node example":   installNodeExample(t, user),
		"python example": getPythonExampleFlag(t),
		"everything":     "--with=" + testutil.NPMPath(t, "mcp-server-everything"),
		"filesystem":     "--with=" + testutil.NPMPath(t, "mcp-server-filesystem") + " .",
		"memory":         "--with=" + testutil.NPMPath(t, "mcp-server-memory"),
		"go hello":       "--with=" + testutil.Build(t, goExamples+"hello"),
		"go toolschemas": "--with=" + testutil.Build(t, goExamples+"toolschemas"),
	} {
		t.Run(name, func(t *testing.T) {
			run := user.Run("test", flag)
			t.Log(run.Stdout, run.Stderr)
			if run.Status != 0 {
				t.Errorf("status %d", run.Status)
			}
		})
	}
}

func TestChecksFindOutputMismatchThatSDKReportsAsToolError(t *testing.T) {
	user := testutil.NewUser(t)
	installNodeExample(t, user)
	for language, c := range map[string]struct{ file, program, correct, mistaken string }{
		"node":   {"server.ts", testutil.NodePath(t), "sum: a + b", `sum: "many"`},
		"python": {"server.py", testutil.PythonPath(t), "AddOutput(sum=a + b)", `{"sum": "many"}`},
	} {
		source := readRepoFile(t, "internal", "scaffold", "templates", language, c.file+".tmpl")
		script := user.WriteFile("node/"+c.file, strings.Replace(source, c.correct, c.mistaken, 1))
		run := user.Run("test", "--protocol", "modern", "--with", config.JoinCommandLine(c.program, script))
		assertFailure(t, run, "✗ call add", "the result does not match outputSchema")
	}
}
