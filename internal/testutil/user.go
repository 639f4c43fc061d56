package testutil

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A User runs patchbay in an empty directory, with an empty home directory, no API keys and no terminal.
type User struct {
	Dir  string   // the working directory
	Home string   // HOME; PATCHBAY_HOME is its subdirectory "patchbay"
	Env  []string // the complete environment; tests may append to it
	t    testing.TB
}

// NewUser returns a User whose directories are removed when the test ends.
func NewUser(t testing.TB) *User {
	t.Helper()
	u := &User{Dir: t.TempDir(), Home: t.TempDir(), t: t}
	path := []string{filepath.Dir(BinaryPath(t)), os.Getenv("PATH")}
	u.Env = []string{
		"HOME=" + u.Home,
		"PATCHBAY_HOME=" + filepath.Join(u.Home, "patchbay"),
		"PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"LANG=C.UTF-8",
		"DO_NOT_TRACK=1",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
	// Nothing listens on port 1, so a request to a service that the test has not faked fails immediately.
	for _, name := range []string{
		"GITHUB_API_URL", "SLACK_API_URL", "OLLAMA_HOST", "HF_ENDPOINT", "HTTP_PROXY", "HTTPS_PROXY",
	} {
		u.Env = append(u.Env, name+"=http://127.0.0.1:1")
	}
	return u
}

// WriteFile creates a file in the working directory and returns its path.
func (u *User) WriteFile(name, content string) string {
	u.t.Helper()
	path := filepath.Join(u.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		u.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		u.t.Fatal(err)
	}
	return path
}

// NewProcess returns a command with the user's directory and environment. It is killed when the test ends.
func (u *User) NewProcess(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), name, args...)
	cmd.Dir, cmd.Env = u.Dir, u.Env
	detachTerminal(cmd)
	return cmd
}

// Command returns a patchbay command that has not started.
func (u *User) Command(args ...string) *exec.Cmd { return u.NewProcess(BinaryPath(u.t), args...) }

// A Result is the output and exit status of a command.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs patchbay and waits for it to exit.
func (u *User) Run(args ...string) Result {
	u.t.Helper()
	return u.RunCommand(u.Command(args...))
}

// RunCommand runs cmd and waits for it to exit.
func (u *User) RunCommand(cmd *exec.Cmd) Result {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// RunOK runs patchbay, fails the test unless it succeeds, and returns its stdout.
func (u *User) RunOK(args ...string) string {
	u.t.Helper()
	r := u.Run(args...)
	if r.Status != 0 {
		u.t.Fatalf("patchbay %q: status %d\n%s%s", args, r.Status, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// AssertContains fails the test unless got contains every expected string.
func AssertContains(t testing.TB, got string, expected ...string) {
	t.Helper()
	for _, substring := range expected {
		if !strings.Contains(got, substring) {
			t.Errorf("expected %q in:\n%.4000s", substring, got)
		}
	}
}

// AssertNotContains fails the test if got contains any of the unexpected strings.
func AssertNotContains(t testing.TB, got string, unexpected ...string) {
	t.Helper()
	for _, text := range unexpected {
		if strings.Contains(got, text) {
			t.Errorf("unexpected %q in:\n%.4000s", text, got)
		}
	}
}
