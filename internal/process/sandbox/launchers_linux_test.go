//go:build integration

package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// newOnlineUser returns a user with this machine's proxy and certificates, because npx and uvx download packages.
func newOnlineUser(t *testing.T) *unprivilegedUser {
	user := newUnprivilegedUser(t)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		user.Env = append(user.Env, name+"="+os.Getenv(name))
	}
	return user
}

func TestFilesystemServerRunsByNpx(t *testing.T) {
	user := newOnlineUser(t)
	user.Env = append(user.Env, "PATH="+filepath.Dir(testutil.NodePath(t))+":/usr/bin:/bin")
	note, secret := user.WriteFile("notes/a.txt", "note text"), user.WriteFile("notes/private/key", "key")
	config := user.WriteFile("c.json", `{"mcpServers": {"s": {"command": "npx", "timeout": "5m",
		"args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "./notes"],
		"sandbox": {"read": ["./notes"], "write": ["./notes/out"], "deny": ["./notes/private"]}}}}`)
	output, _ := user.runPatchbay("call", "--config", config, "s.read_text_file", "path="+note)
	testutil.AssertContains(t, output, "note text")
	output, _ = user.runPatchbay("call", "--config", config, "s.write_file", "content=b",
		"path="+filepath.Join(user.Dir, "notes/out/b.txt"))
	testutil.AssertContains(t, output, "Successfully wrote")
	output, _ = user.runPatchbay("call", "--config", config, "s.read_text_file", "path="+secret)
	testutil.AssertContains(t, output, `denied by "deny"`)
	output, _ = user.runPatchbay("call", "--config", config, "s.write_file", "content=b", "path="+note)
	testutil.AssertContains(t, output, `"sandbox": {"write": [`)
	if pathExists(filepath.Join(user.Home, ".npm")) {
		t.Error("npx used the user's cache")
	}
}

func TestGitServerRunsByUvx(t *testing.T) {
	user := newOnlineUser(t)
	user.installProgram(testutil.ToolPath(t, "venv", "bin", "uv"))
	user.installProgram(testutil.ToolPath(t, "venv", "bin", "uvx"))
	repository := filepath.Dir(user.WriteFile("repository/a.txt", "text"))
	requireNoError(t, user.newCommand("git", "init", repository).Run())
	for key, value := range map[string]string{"user.name": "Test", "user.email": "test@example.com"} {
		requireNoError(t, user.newCommand("git", "-C", repository, "config", key, value).Run())
	}
	gitDir := testutil.ToolPath(t, "git") // see scripts/peers.sh
	spec := "git=GIT_PYTHON_GIT_EXECUTABLE=" + filepath.Join(gitDir, "bin", "git") + " uvx mcp-server-git@2026.10.19"
	flags := []string{"call", "--timeout", "5m", "--with", spec, "--sandbox-read", gitDir, "--sandbox-write", repository}
	for _, c := range []struct {
		args     []string
		expected string
	}{
		{[]string{"git_add", `files=["a.txt"]`}, "staged"},
		{[]string{"git_status"}, "new file:"},
		{[]string{"git_commit", "message=Add a.txt"}, "committed"},
	} {
		output, _ := user.runPatchbay(append(append(flags, c.args...), "repo_path="+repository)...)
		testutil.AssertContains(t, output, c.expected)
	}
	commit, err := user.newCommand("git", "-C", repository, "show", "--format=%an: %s").Output()
	requireNoError(t, err)
	testutil.AssertContains(t, string(commit), "Test: Add a.txt", "+text")
	if pathExists(filepath.Join(user.Home, ".cache", "uv")) {
		t.Error("uvx used the user's cache")
	}
}
