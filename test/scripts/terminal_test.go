//go:build unix

package scripts

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// runInTerminal runs source on a pseudo-terminal, and types keys each time that trigger appears. It returns
// the number of times that it did, and the exit status.
func runInTerminal(t *testing.T, user *testutil.User, source, trigger, keys string) (triggerCount, status int) {
	t.Helper()
	cmd := user.Command("script", "--with", "files .", user.WriteFile("job.js", source))
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	var screen string
	for buffer := make([]byte, 4096); err == nil; {
		var n int
		n, err = terminal.Read(buffer)
		screen += string(buffer[:n])
		for ; triggerCount < strings.Count(screen, trigger); triggerCount++ {
			_, _ = io.WriteString(terminal, keys)
		}
	}
	_ = cmd.Wait()
	t.Log(screen)
	return triggerCount, cmd.ProcessState.ExitCode()
}

func TestScriptPromptAnswers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		keys                string
		promptCount, status int
		file                string
	}{
		{"y\n", 3, 0, "x"},
		{"a\n", 1, 0, "x"},
		{"n\n", 1, 3, ""},
		{"\x03", 1, 130, ""},
	} {
		user := testutil.NewUser(t)
		promptCount, status := runInTerminal(t, user, writeThreeFiles, "ll such calls in this script", c.keys)
		if promptCount != c.promptCount || status != c.status || readFile(user, "3.txt") != c.file {
			t.Errorf("%+v: %d prompts, status %d", c, promptCount, status)
		}
	}
}

func TestScriptStopsEndlessLoopOnInterrupt(t *testing.T) {
	t.Parallel()
	_, status := runInTerminal(t, testutil.NewUser(t), `console.log("looping"); for (;;);`, "looping", "\x03")
	if status != 130 {
		t.Errorf("status = %d, expected 130", status)
	}
}
