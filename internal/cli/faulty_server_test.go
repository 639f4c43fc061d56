package cli_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func assertStatus(t *testing.T, r testutil.Result, status int, onStderr ...string) {
	t.Helper()
	if r.Status != status {
		t.Errorf("status %d, expected %d\n%.2000s%.2000s", r.Status, status, r.Stdout, r.Stderr)
	}
	testutil.AssertContains(t, r.Stderr, onStderr...)
}

func TestCallToleratesNonconformingServers(t *testing.T) {
	for _, mode := range []string{
		"ok", "banner", "crlf-bom", "stderr-flood", "slow-start", "grandchild", "silent-on-unknown", "exit-on-unknown",
		"paged", "cursor-loop", "odd-names", "odd-schemas", "big-ints", "list-changed",
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			user, server := testutil.NewUser(t), testutil.NewFaultyServer(t, mode)
			r := user.Run("call", "--with", server.With("u"), "add", "a=2", "b=3")
			if assertStatus(t, r, 0); !strings.HasPrefix(r.Stdout, "5\n") {
				t.Errorf("got %q", r.Stdout)
			}
			if mode == "banner" {
				testutil.AssertContains(t, r.Stderr, "not protocol", "Unruly server")
			}
			listOutput := user.RunOK("tools", "--with", server.With("u"))
			if strings.Count(listOutput, "u.add(a: number, b: number)") != 1 {
				t.Errorf("got %s", listOutput)
			}
			if probes := strings.Count(server.Journal(), "server/discover"); probes != 1 {
				t.Errorf("the era was probed %d times in two runs", probes)
			}
			testutil.WaitUntil(t, "no process is left", func() bool { return server.RunningProcessIDs() == nil })
		})
	}
}

func TestServerFailureReportsCause(t *testing.T) {
	for mode, expected := range map[string][]string{
		"never-ready": {"u: gave no answer within 2s"},
		"exit-at-start": {"u: exited with status 1 before it answered\n  stderr: unruly: UNRULY_API_KEY is not " +
			"set\n  run `patchbay doctor u`"},
		"endless-line":  {"u: a message is larger than the limit of 64 MiB"},
		"crash-on-call": {"u: exited with status 1", "database connection lost"},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			user, server := testutil.NewUser(t), testutil.NewFaultyServer(t, mode)
			args := []string{"call", "--with", server.With("u"), "add", "a=2", "b=3"}
			if mode == "never-ready" {
				args = append(args, "--timeout", "2s")
			}
			cmd := user.Command(args...)
			assertStatus(t, user.RunCommand(cmd), 1, expected...)
			if peak := testutil.PeakMB(cmd.ProcessState); peak > 200 && !testutil.IsRaceBuild() {
				t.Errorf("took %.0f MB", peak)
			}
			if mode == "crash-on-call" {
				if calls := strings.Count(server.Journal(), "tools/call"); calls != 1 {
					t.Errorf("the call was sent %d times", calls)
				}
				testutil.AssertContains(t, user.RunOK(args...), "5")
			}
			testutil.WaitUntil(t, "no process is left", func() bool { return server.RunningProcessIDs() == nil })
		})
	}
}

func TestCallResolvesUnusualToolNames(t *testing.T) {
	t.Parallel()
	user, withFlag := testutil.NewUser(t), testutil.NewFaultyServer(t, "odd-names").With("u")
	for _, name := range []string{"fs.read", "u.fs.read", "repo/issues/list", "two words", "查询天气", "get-user",
		"get_user"} {
		if actual := user.RunOK("call", "--with", withFlag, name); actual != strings.TrimPrefix(name, "u.")+"\n" {
			t.Errorf("%s reached %q", name, actual)
		}
	}
}

func TestCallPreservesPayloadBytes(t *testing.T) {
	t.Parallel()
	user, withFlag := testutil.NewUser(t), testutil.NewFaultyServer(t, "big-ints").With("u")
	expected := `{"futureField":"keep me","content":[{"type":"text","text":"5"},{"type":"hologram","frames":3}],` +
		`"structuredContent":{"id":9007199254740993,"unknownField":[1.0,null]},"_meta":{"example.com/id":9007199254740993}}` + "\n"
	if actual := user.RunOK("call", "--json", "--with", withFlag, "add", "a=2", "b=3"); actual != expected {
		t.Errorf("got %s", actual)
	}
	testutil.AssertContains(t, user.RunOK("call", "--with", withFlag, "raw", "--args",
		"{\n\"z\":9007199254740993,\"a\":1.0}"), `"z":9007199254740993,"a":1.0`)
	actual := user.RunOK("call", "--with", testutil.NewFaultyServer(t, "ok").With("u"), "blob", "bytes=20000000")
	if len(actual) != 20_000_001 {
		t.Errorf("got %d bytes", len(actual))
	}
	assertStatus(t, user.Run("call", "--with", withFlag, "nan"), 1, "sent a malformed response")
}

func TestProgressResetsCallTimeout(t *testing.T) {
	t.Parallel()
	user, server := testutil.NewUser(t), testutil.NewFaultyServer(t, "ok")
	testutil.AssertContains(t,
		user.RunOK("call", "--with", server.With("u"), "--timeout", "3s", "sleep", "ms=100", "ticks=35"), "slept")
	assertStatus(t, user.Run("call", "--with", server.With("u"), "--timeout", "2s", "sleep", "ms=60000"), 1,
		"timed out")
	testutil.AssertContains(t, server.Journal(), "notifications/cancelled")
}

func TestSignalTerminatesServerProcessTree(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux terminates children when their parent is killed")
	}
	for signal, status := range map[os.Signal]int{os.Interrupt: 130, os.Kill: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			server := testutil.NewFaultyServer(t, "grandchild")
			cmd := testutil.NewUser(t).Command("call", "--with", server.With("u"), "sleep", "ms=60000")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			testutil.WaitUntil(t, "the call runs", func() bool {
				return strings.Contains(server.Journal(), "tools/call")
			})
			if len(server.RunningProcessIDs()) != 2 {
				t.Fatalf("running: %v", server.RunningProcessIDs())
			}
			_ = cmd.Process.Signal(signal)
			_ = cmd.Wait()
			if cmd.ProcessState.ExitCode() != status {
				t.Errorf("status %d", cmd.ProcessState.ExitCode())
			}
			testutil.WaitUntil(t, "no process is left", func() bool { return server.RunningProcessIDs() == nil })
		})
	}
}
