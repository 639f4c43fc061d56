//go:build integration && unix

package chat_test

import (
	"crypto/rand"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestCallApprovalInterruptAndResumeInTmux(t *testing.T) { runChatScenario(t, openTmux) }

type tmuxTerminal struct {
	t      *testing.T
	user   *testutil.User
	socket string
}

func openTmux(t *testing.T, user *testutil.User, columns int, args ...string) terminal {
	term := &tmuxTerminal{t, user, "patchbay-test-" + rand.Text()}
	//nolint:gosec,noctx // the socket is the test's own, and the test's context has been cancelled by then
	t.Cleanup(func() { _ = exec.Command("tmux", "-L", term.socket, "kill-server").Run() })
	term.run(append([]string{
		"-u", "-f", "/dev/null", "new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows),
		"sh", "-c", `"$@"; echo "status $? end"; cat`, "sh", testutil.BinaryPath(t),
	}, args...)...)
	waitForText(t, term, "\n> ")
	return term
}

func (m *tmuxTerminal) run(args ...string) string {
	result := m.user.RunCommand(m.user.NewProcess("tmux", append([]string{"-L", m.socket}, args...)...))
	if result.Status != 0 {
		m.t.Fatalf("tmux %q: %s", args, result.Stderr)
	}
	return result.Stdout
}

func (m *tmuxTerminal) sendKeys(keys string) { m.run("send-keys", "-l", keys) }

func (m *tmuxTerminal) captureScreen() string { return m.run("capture-pane", "-p", "-S", "-") }

func (m *tmuxTerminal) waitForExit() int {
	waitForText(m.t, m, " end")
	_, after, _ := strings.Cut(m.captureScreen(), "status ")
	status, err := strconv.Atoi(strings.Fields(after)[0])
	if err != nil {
		m.t.Fatal(err)
	}
	return status
}
