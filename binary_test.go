package patchbay_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func getShopFlag() string { return "--with=shop=" + config.JoinCommandLine(os.Args[0], "shop") }

func buildRunArgs(model *modeltest.Server, args ...string) []string {
	return append([]string{"run"}, model.Flags(args...)...)
}

// newQuotingModel returns a model that makes the calls of turn, and answers with the last result.
func newQuotingModel(t *testing.T, turn modeltest.Turn) *modeltest.Server {
	return modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		if len(r.Results()) == 0 {
			return turn
		}
		return modeltest.TextTurn(r.Results()[len(r.Results())-1].Text)
	})
}

func readOrders(user *testutil.User) string {
	data, _ := os.ReadFile(filepath.Join(user.Dir, "orders"))
	return string(data)
}

func assertStatus(t *testing.T, got testutil.Result, status int, stderr ...string) {
	t.Helper()
	if got.Status != status {
		t.Errorf("status %d, expected %d\n%s%s", got.Status, status, got.Stdout, got.Stderr)
	}
	testutil.AssertContains(t, got.Stderr, stderr...)
}

func TestRunPrintsOnlyTheFinalAnswer(t *testing.T) {
	t.Parallel()
	turn := modeltest.CallTurn("demo__add", `{"a":9007199254740992,"b":1}`)
	turn.Text, turn.Reasoning = "Let me see.", "Hmm."
	got := testutil.NewUser(t).Run(buildRunArgs(newQuotingModel(t, turn), "--with", "demo", "add", "them")...)
	assertStatus(t, got, 0, "model: compat/test", "→ demo.add a=9007199254740992 b=1", "✓ demo.add", "tokens in")
	if got.Stdout != "9007199254740993\n" {
		t.Errorf("stdout: %q", got.Stdout)
	}
}

func TestRunPrintsEventsAsJSON(t *testing.T) {
	t.Parallel()
	model := newQuotingModel(t, modeltest.CallTurn("demo__add", `{"a":2,`+"\n"+`"b":3}`))
	var events eventList
	for line := range strings.Lines(testutil.NewUser(t).RunOK(buildRunArgs(model, "--with", "demo", "--json",
		"go")...)) {
		events = append(events, agent.Event{})
		requireNoError(t, json.Unmarshal([]byte(line), &events[len(events)-1]))
	}
	last := events[len(events)-1]
	if events[0].Conversation == "" || events.filterByType(agent.EventResult).formatOutcomes() != "ok" ||
		last.Type != agent.EventDone || last.Text != "5" {
		t.Errorf("events: %+v", events)
	}
}

func TestRunWithoutTerminalFollowsFlagsAndRules(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		flags, rule            string
		status                 int
		expectedResult, orders string
	}{
		{"", "", 3, "needs approval", ""},
		{"--yes", "", 0, "ordered", `{"n":1}`},
		{"--allow shop.ord*", "", 0, "ordered", `{"n":1}`},
		{"--yes --dry-run", "", 0, "dry run", ""},
		{"--yes", `{"deny":"shop.order","when":{"n":1}}`, 0, "denied", ""},
		{"--yes", `{"ask":"shop.order"}`, 3, "needs approval", ""},
	} {
		user := testutil.NewUser(t)
		rules := user.WriteFile("rules.json", `{"mcpServers":{},"rules":[`+test.rule+`]}`)
		got := user.Run(buildRunArgs(newQuotingModel(t, modeltest.CallTurn("shop__order", `{"n":1}`)),
			append(strings.Fields(test.flags), getShopFlag(), "--config", rules, "go")...)...)
		assertStatus(t, got, test.status, "shop.order n=1")
		if !strings.Contains(got.Stdout, test.expectedResult) || readOrders(user) != test.orders {
			t.Errorf("%+v: the model was told %q; orders: %q", test, got.Stdout, readOrders(user))
		}
	}
	got := testutil.NewUser(t).Run(buildRunArgs(newQuotingModel(t, modeltest.CallTurn("shop__slogan", "")), getShopFlag(),
		"--protocol", "legacy", "go")...)
	assertStatus(t, got, 3, "asked to use the model")
	got = testutil.NewUser(t).Run(buildRunArgs(newQuotingModel(t, modeltest.CallTurn("shop__order", "")), getShopFlag(),
		"go")...)
	assertStatus(t, got, 3, "with --allow shop.order, or --yes")
	assertStatus(t, testutil.NewUser(t).Run(buildRunArgs(modeltest.NewServer(t, modeltest.TextTurn("hi")), "go")...), 0,
		"the model has no tools")
}

func TestRunReportsEachFailureWithItsStatus(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		turn     modeltest.Turn
		args     []string
		status   int
		expected string
	}{
		"step limit": {modeltest.CallTurn("demo__add", `{"a":1,"b":1}`), []string{"--max-steps", "2", "go"}, 1,
			"raise --max-steps"},
		"circles":        {modeltest.CallTurn("demo__add", `{"a":1,"b":1}`), []string{"go"}, 1, "repeating"},
		"bad key":        {modeltest.ErrorTurn(401, "bad \x1b[31mkey"), []string{"go"}, 1, "compat/test"},
		"no prompt":      {modeltest.Turn{}, nil, 2, "no prompt"},
		"no steps":       {modeltest.Turn{}, []string{"--max-steps", "0", "go"}, 2, "at least 1"},
		"nothing saved":  {modeltest.Turn{}, []string{"--continue", "go"}, 2, "no saved conversation"},
		"empty id":       {modeltest.Turn{}, []string{"--resume", "", "go"}, 2, "needs an id"},
		"missing server": {modeltest.Turn{}, []string{"--with", "no-such-program", "go"}, 1, "no-such-program"},
	} {
		t.Run(name, func(t *testing.T) {
			model := modeltest.NewServerFunc(t, func(*modeltest.Request) modeltest.Turn { return test.turn })
			got := testutil.NewUser(t).Run(buildRunArgs(model, append(test.args, "--with", "demo")...)...)
			assertStatus(t, got, test.status, test.expected)
			if got.Stdout != "" || strings.Contains(got.Stderr, "\x1b") {
				t.Errorf("stdout %q, stderr %q", got.Stdout, got.Stderr)
			}
		})
	}
}

func TestRunDecodesPipedInput(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		return modeltest.TextTurn(r.Last().Text)
	})
	runWithInput := func(in io.Reader, args ...string) testutil.Result {
		cmd := user.Command(buildRunArgs(model, args...)...)
		cmd.Stdin = in
		return user.RunCommand(cmd)
	}
	for input, expected := range map[string]string{"日志\n": "日志\n", "\ufeff日志": "日志\n",
		"\xff\xfe\xe5\x65\xd7\x5f": "日志\n", "\xa5日志\xe6\x97": "日志\n"} {
		if got := runWithInput(strings.NewReader(input), "read"); got.Stdout != "read\n\n"+expected {
			t.Errorf("%q: %+v", input, got)
		}
	}
	if got := runWithInput(strings.NewReader("alone")); got.Stdout != "alone\n" {
		t.Errorf("with no argument: %+v", got)
	}
	assertStatus(t, runWithInput(strings.NewReader("\xc8\xd5\xd6\xbe in GBK"), "read"), 2, "not UTF-8")

	filler := strings.Repeat("INFO all is well\n", 50_000)
	got := runWithInput(strings.NewReader(filler+"ERROR the needle\n"+filler), "--with", "demo", "read")
	if len(got.Stdout) > 8000 || !strings.Contains(got.Stdout, "the needle") {
		t.Errorf("a large input became %d bytes\n%s", len(got.Stdout), got.Stderr)
	}

	pipeReader, pipeWriter, err := os.Pipe()
	requireNoError(t, err)
	defer pipeWriter.Close()
	defer pipeReader.Close()
	assertStatus(t, runWithInput(pipeReader, "read"), 0, "stdin is open but silent")
}

func TestRunWaitsForSlowPipeline(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux exposes the writer of a pipe")
	}
	t.Parallel()
	user, model := testutil.NewUser(t), modeltest.NewServer(t, modeltest.TextTurn("done"))
	script := "(until grep -qs waiting log; do sleep 0.1; done; echo late) | patchbay " +
		config.JoinCommandLine(buildRunArgs(model, "read")...) + " 2>log"
	assertStatus(t, user.RunCommand(user.NewProcess("sh", "-c", script)), 0)
	testutil.AssertContains(t, model.Requests()[0].Last().Text, "late")
}

func TestRunReportsStartFailureOfCachedServer(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	entry, _ := json.Marshal(map[string]any{"command": os.Args[0], "args": []string{"shop"}})
	configured := "--config=" + user.WriteFile("servers.json", fmt.Sprintf(`{"mcpServers":{"shop":%s}}`, entry))
	for _, servers := range []string{configured, getShopFlag()} {
		user.RunOK(buildRunArgs(modeltest.NewServer(t, modeltest.TextTurn("hello")), servers, "hello")...)
	}
	user.WriteFile("broken", "")

	model := newQuotingModel(t, modeltest.CallTurn("shop__price", ""))
	got := user.Run(buildRunArgs(model, configured, "go")...)
	assertStatus(t, got, 0, "warning: shop", "the database is gone")
	testutil.AssertContains(t, got.Stdout, "the database is gone")
	testutil.AssertContains(t, model.Requests()[1].System, `"shop" is unavailable`)

	for _, turn := range []modeltest.Turn{modeltest.TextTurn("an answer"), modeltest.HangingTurn("")} {
		got = user.Run(buildRunArgs(modeltest.NewServer(t, turn), getShopFlag(), "go")...)
		assertStatus(t, got, 1, "status 7", "the database is gone")
		testutil.AssertNotContains(t, got.Stdout, "an answer")
	}
}

// startHungOrder returns a run whose second call is in flight.
func startHungOrder(t *testing.T, user *testutil.User) *exec.Cmd {
	t.Helper()
	model := modeltest.NewServer(t, modeltest.CallTurn("shop__echo", `{"first":1}`),
		modeltest.CallTurn("shop__order", `{"hang":true}`))
	cmd := user.Command(buildRunArgs(model, getShopFlag(), "--yes", "order it")...)
	requireNoError(t, cmd.Start())
	testutil.WaitUntil(t, "the order", func() bool { return readOrders(user) != "" })
	return cmd
}

func TestContinueDoesNotRepeatInterruptedCall(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it sends signals")
	}
	t.Parallel()
	for signal, status := range map[os.Signal]int{os.Interrupt: 130, os.Kill: -1} {
		user := testutil.NewUser(t)
		cmd := startHungOrder(t, user)
		model := modeltest.NewServer(t, modeltest.TextTurn("checking"))
		assertStatus(t, user.Run(buildRunArgs(model, "--continue", "meanwhile")...), 1, "open in another")
		requireNoError(t, cmd.Process.Signal(signal))
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != status {
			t.Errorf("%v: %v", signal, cmd.ProcessState)
		}
		user.RunOK(buildRunArgs(model, getShopFlag(), "--yes", "--continue", "and?")...)
		m := model.Requests()[0].Messages
		if len(m) != 6 || m[2].Text != `{"first":1}` || !strings.Contains(m[4].Text, agent.UnknownOutcome) {
			t.Errorf("%v: %+v", signal, m)
		}
		if readOrders(user) != `{"hang":true}` {
			t.Errorf("%v: orders: %s", signal, readOrders(user))
		}
		testutil.AssertContains(t, user.RunOK("history", listSavedIDs(t, user)[0]), "outcome unknown", "checking")
	}
}
