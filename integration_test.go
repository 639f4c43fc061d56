//go:build integration

package patchbay_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// A screen runs a shell command in its own tmux terminal.
type screen struct {
	t      *testing.T
	user   *testutil.User
	socket string
}

func newScreen(t *testing.T, user *testutil.User, command string) *screen {
	s := &screen{t, user, filepath.Join(t.TempDir(), "s")}
	s.runTmux("new-session", "-d", "-x", "70", "-y", "50", "sh", "-c",
		"trap : INT; "+command+"; echo status=$?; sleep 600")
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", s.socket, "kill-server").Run() })
	return s
}

func (s *screen) runTmux(args ...string) string {
	got := s.user.RunCommand(s.user.NewProcess("tmux",
		append([]string{"-u", "-f", "/dev/null", "-S", s.socket}, args...)...))
	assertStatus(s.t, got, 0)
	return got.Stdout
}

// waitAndType waits for text, types keys, and returns the screen's contents before the keys.
func (s *screen) waitAndType(text string, keys ...string) (screenText string) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Log(screenText)
		}
	}()
	testutil.WaitUntil(s.t, text, func() bool {
		screenText = s.runTmux("capture-pane", "-p", "-J", "-S", "-")
		return strings.Contains(screenText, text)
	})
	if keys != nil {
		s.runTmux(append([]string{"send-keys"}, keys...)...)
	}
	return screenText
}

func TestRunPromptsForApprovalAndInputOnTerminal(t *testing.T) {
	user := testutil.NewUser(t)
	first := modeltest.CallTurn("shop__order", `{"item":"茶"}`).WithCall("shop__order", `{"item":"gold"}`).WithCall("shop__echo",
		`{"a":1}`)
	first.Text = "Let me order.\x1b[2J"
	model := modeltest.NewServer(t, first, modeltest.CallTurn("shop__greet", ""), modeltest.CallTurn("shop__slogan", ""),
		modeltest.TextTurn("Buy it"), modeltest.TextTurn("都办好了"))
	s := newScreen(t, user,
		"echo piped | patchbay "+config.JoinCommandLine(buildRunArgs(model, getShopFlag(), "--protocol", "legacy", "go")...))
	s.waitAndType("Allow these 2 calls?", "e", "Enter")
	s.waitAndType("Allow shop.order?", "y", "Enter")
	s.waitAndType("shop.order\n  item: \"gold\"\nAllow shop.order?", "Enter")
	s.waitAndType("name (optional):", "小明", "Enter")
	s.waitAndType("Who is there?", "Enter")
	s.waitAndType("Send this?", "Enter")
	s.waitAndType("Allow it?", "y", "Enter")
	screenText := s.waitAndType("status=3")
	t.Log(screenText)
	testutil.AssertContains(t, screenText, `Let me order.\u001b[2J`, `✓ shop.order item="茶"`, "(declined)", "都办好了")
	testutil.AssertContains(t, model.Requests()[2].Last().Text, "age:30", "name:小明")
	if readOrders(user) != `{"item":"茶"}` {
		t.Errorf("orders: %s", readOrders(user))
	}
}

func TestRunExits130OnTerminalInterrupt(t *testing.T) {
	for expectedText, turn := range map[string]modeltest.Turn{"half an ans": modeltest.HangingTurn("half an ans"),
		"Allow shop.order?": modeltest.CallTurn("shop__order", "")} {
		user := testutil.NewUser(t)
		s := newScreen(t, user,
			"patchbay "+config.JoinCommandLine(buildRunArgs(modeltest.NewServer(t, turn), getShopFlag(), "go")...))
		s.waitAndType(expectedText, "C-c")
		t.Log(s.waitAndType("status=130"))
		if readOrders(user) != "" {
			t.Errorf("orders: %s", readOrders(user))
		}
	}
}

func TestRunRendersMarkdownOnTerminal(t *testing.T) {
	rows := strings.Repeat("| tea | 3 |\n", 60)
	model := modeltest.NewServer(t,
		modeltest.TextTurn("Some **bold words** and more.\n\n- one\n- two\n\n| item | n "+
			"|\n|---|---|\n| first | 1 |\n"+rows+"\nThe end."))
	s := newScreen(t, testutil.NewUser(t),
		"NO_COLOR= patchbay "+config.JoinCommandLine(buildRunArgs(model, "--with", "demo", "go")...))
	s.waitAndType("status=0")
	screenText := s.runTmux("capture-pane", "-p", "-S", "-")
	for text, expected := range map[string]int{"Some bold words and more.": 1, "**": 0, "|---": 0, "first": 1,
		"tea": 60, "The end.": 1} {
		if strings.Count(screenText, text) != expected {
			t.Errorf("expected %q %d times in:\n%s", text, expected, screenText)
		}
	}
}
