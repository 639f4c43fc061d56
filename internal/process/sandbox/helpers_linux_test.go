package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const unprivilegedID = 65534

// An unprivilegedUser runs copies of the programs under test, as "nobody" if the test runs as root.
type unprivilegedUser struct {
	*testutil.User
	t      *testing.T
	binDir string
}

func newUnprivilegedUser(t *testing.T) *unprivilegedUser {
	t.Helper()
	if err := checkSupport(); err != nil {
		t.Skipf("no sandbox: %v", err)
	}
	u := &unprivilegedUser{User: testutil.NewUser(t), t: t, binDir: t.TempDir()}
	u.Env = append(u.Env, "PATH="+u.binDir+":/usr/local/bin:/usr/bin:/bin")
	u.installProgram(testutil.BinaryPath(t))
	u.installProgram(testutil.Build(t, "./internal/process/sandbox/testdata/accessserver"))
	return u
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (u *unprivilegedUser) installProgram(path string) {
	content, err := os.ReadFile(path)
	requireNoError(u.t, err)
	requireNoError(u.t, os.WriteFile(filepath.Join(u.binDir, filepath.Base(path)), content, 0o755))
}

// newCommand gives the user ownership of the test's files, and returns a command that runs as the user.
func (u *unprivilegedUser) newCommand(program string, args ...string) *exec.Cmd {
	cmd := u.NewProcess(program, args...)
	if os.Geteuid() == 0 {
		requireNoError(u.t, filepath.WalkDir(filepath.Dir(u.Dir), func(path string, _ fs.DirEntry, _ error) error {
			return os.Lchown(path, unprivilegedID, unprivilegedID)
		}))
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: unprivilegedID, Gid: unprivilegedID}
	}
	return cmd
}

func (u *unprivilegedUser) runPatchbay(args ...string) (output string, status int) {
	result := u.RunCommand(u.newCommand(filepath.Join(u.binDir, "patchbay"), args...))
	return result.Stdout + result.Stderr, result.Status
}

// An accessSession is a gateway in front of the access server.
type accessSession struct {
	t          *testing.T
	session    *mcp.ClientSession
	gatewayPID int
}

// startAccessServer starts the access server with sandboxJSON as its "sandbox", from the file config/servers.json.
func (u *unprivilegedUser) startAccessServer(sandboxJSON string) *accessSession {
	path := u.WriteFile("config/servers.json", fmt.Sprintf(
		`{"mcpServers": {"s": {"command": "accessserver", "cwd": "..", "sandbox": %s}}}`, sandboxJSON))
	cmd := u.newCommand(filepath.Join(u.binDir, "patchbay"), "serve", "--config", path)
	cmd.Stderr = os.Stderr
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(u.t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	requireNoError(u.t, err)
	u.t.Cleanup(func() { _ = session.Close() })
	return &accessSession{u.t, session, cmd.Process.Pid}
}

func (s *accessSession) perform(operation, target string) (text string, failed bool) {
	s.t.Helper()
	return testutil.Call(s.t, s.session, "access", map[string]string{"operation": operation, "target": target})
}

func (s *accessSession) assertAllowed(operation, target string, expected ...string) {
	s.t.Helper()
	text, failed := s.perform(operation, target)
	if failed {
		s.t.Errorf("%s %s: expected success, got %s", operation, target, text)
	}
	testutil.AssertContains(s.t, text, expected...)
}

func (s *accessSession) assertDenied(operation, target string, expected ...string) {
	s.t.Helper()
	text, failed := s.perform(operation, target)
	if !failed {
		s.t.Errorf("%s %s: expected a denial, got %s", operation, target, text)
	}
	testutil.AssertContains(s.t, text, expected...)
}
