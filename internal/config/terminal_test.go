//go:build unix

package config

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// runInTerminal runs args, or else `tools`, on a pseudo-terminal, sends keys at the trust prompt, and returns the
// output.
func runInTerminal(t *testing.T, user *testutil.User, keys string, args ...string) (screen string) {
	t.Helper()
	if args == nil {
		args = []string{"tools", "--yes"}
	}
	cmd := user.Command(args...)
	terminal, err := pty.Start(cmd)
	requireNoError(t, err)
	defer terminal.Close()
	for buffer := make([]byte, 4096); err == nil; {
		var n int
		n, err = terminal.Read(buffer)
		screen += string(buffer[:n])
		if strings.Contains(screen, "Trust this project") && keys != "" {
			_, _ = io.WriteString(terminal, keys)
			keys = ""
		}
	}
	_ = cmd.Wait()
	return screen
}

func TestModelKeyInDotenvIsUsedOnlyAfterTrust(t *testing.T) {
	model := modeltest.NewServer(t, modeltest.TextTurn("the answer"))
	user := testutil.NewUser(t)
	user.WriteFile(".env", "DEEPSEEK_API_KEY=sk-made-up-1")
	args := []string{"run", "--with=demo", "--yes", "--model=deepseek", "--base-url=" + model.URL, "hi"}
	testutil.AssertContains(t, user.Run(args...).Stderr, "DEEPSEEK_API_KEY in", "patchbay trust")
	testutil.AssertContains(t, runInTerminal(t, user, "n\n", args...), "owner of that key", "Trust this project")
	assertEqual(t, len(model.Requests()), 0)
	testutil.AssertNotContains(t, runInTerminal(t, user, "y\n", args...), "Trust this project")

	user.RunOK("trust", "--revoke")
	testutil.AssertContains(t, runInTerminal(t, user, "y\n", args...), "Trust this project", "the answer")
}

func TestTrustPromptAppearsOncePerContent(t *testing.T) {
	user := testutil.NewUser(t)
	user.WriteFile(FileName, `{"mcpServers": {"d": {"builtin": "demo"}}}`)
	testutil.AssertContains(t, runInTerminal(t, user, "\x03"), "Trust this project")
	testutil.AssertContains(t, runInTerminal(t, user, "n\n"), "d: uses the built-in demo", "no servers")
	testutil.AssertNotContains(t, runInTerminal(t, user, "y\n"), "Trust this project", "d.add")

	user.WriteFile(FileName, `{"mcpServers": {"e": {"builtin": "demo"}}}`)
	testutil.AssertContains(t, runInTerminal(t, user, "y\n"), "Trust this project", "e.add")
	testutil.AssertNotContains(t, runInTerminal(t, user, "n\n"), "Trust this project", "no servers")
}
