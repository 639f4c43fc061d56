//go:build unix

package cli_test

import (
	"bufio"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestCallPrintsResultOfTask(t *testing.T) {
	t.Parallel()
	result := testutil.NewUser(t).Run("call", "--with", testutil.WithExtensionServer(t, "a"), "report")
	if result.Status != 0 || strings.TrimSpace(result.Stdout) != "report of a" {
		t.Errorf("got %+v", result)
	}
}

func TestInterruptCancelsTask(t *testing.T) {
	t.Parallel()
	cmd := testutil.NewUser(t).Command("call", "--trace", "--with", testutil.WithExtensionServer(t, "a"),
		"slow_compute", "seconds=600")
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var trace strings.Builder
	interrupt := sync.OnceFunc(func() { _ = cmd.Process.Signal(os.Interrupt) })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		trace.WriteString(lines.Text())
		if strings.Contains(lines.Text(), "tasks/get") {
			interrupt()
		}
	}
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 130 || !strings.Contains(trace.String(), `"method":"tasks/cancel"`) {
		t.Errorf("got %v after:\n%s", cmd.ProcessState, &trace)
	}
}
