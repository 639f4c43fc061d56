package testutil

import (
	"os"
	"os/exec"
	"testing"
)

// ToolPath returns a path under .tools, where `make peers` installs third-party programs.
func ToolPath(t testing.TB, elem ...string) string {
	t.Helper()
	path := RepoPath(append([]string{".tools"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run `make peers`", err)
	}
	return path
}

// NodePath returns the path of node.
func NodePath(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("node")
	if err != nil {
		t.Fatalf("%v: install Node 26", err)
	}
	return path
}

// NPMPath returns the path of a command from test/peers/package.json.
func NPMPath(t testing.TB, command string) string {
	t.Helper()
	return ToolPath(t, "node", "node_modules", ".bin", command)
}

// PythonPath returns the interpreter that has test/peers/requirements.txt.
func PythonPath(t testing.TB) string {
	t.Helper()
	return ToolPath(t, "venv", "bin", "python")
}
