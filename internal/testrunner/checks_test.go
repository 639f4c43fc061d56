package testrunner_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// assertRun checks the exit status of run, and that its output contains each of expected.
func assertRun(t *testing.T, run testutil.Result, status int, expected ...string) {
	t.Helper()
	if run.Status != status {
		t.Errorf("status %d, expected %d:\n%s%s", run.Status, status, run.Stdout, run.Stderr)
	}
	testutil.AssertContains(t, run.Stdout+run.Stderr, expected...)
}

func assertOrderNotDeleted(t *testing.T, user *testutil.User) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(user.Dir, "deleted")); err == nil {
		t.Error("delete_order was called")
	}
}

func TestChecksFindEachDeliberateMistake(t *testing.T) {
	for faultName, expected := range map[string]string{
		"output":         "structuredContent does not match outputSchema",
		"structured":     "its result has no structuredContent",
		"content":        "the result has no content",
		"block":          "content.0.text is not a string",
		"required":       `the required name "user" is not a property`,
		"hints":          "the hints are contradictory",
		"input-type":     `inputSchema does not have "type": "object"`,
		"type-name":      `inputSchema.id: "int" is not a JSON Schema type`,
		"duplicate":      "get_order: duplicate tool name",
		"stdout":         `"Listening"`,
		"unknown-method": "an unknown method succeeded",
		"accepts":        `invalid arguments were accepted: the required "id" is missing`,
		"crash":          "invalid arguments got no response",
		"resource":       `"shop://terms" is listed, but cannot be read`,
		"era":            "in the legacy era, delete_order was removed",
	} {
		t.Run(faultName, func(t *testing.T) {
			t.Parallel()
			user := testutil.NewUser(t)
			assertRun(t, user.Run("test", "--yes", "--with", getShopSpec(faultName)), 1, expected, "1 failed")
			assertOrderNotDeleted(t, user)
		})
	}
}

func TestChecksPassOnCorrectServers(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	user.WriteFile("logs/app.log", "2026-01-01T00:00:00Z ERROR failed\n")
	run := user.Run("test", "--with", getShopSpec())
	assertRun(t, run, 0, "✓ call get_order", "- call delete_order", "✓ legacy era")
	testutil.AssertNotContains(t, run.Stdout, "warning")
	assertRun(t, user.Run("test", "--with", getShopSpec("legacy-only")), 0, "- modern era")
	assertRun(t, user.Run("test", "--with", "demo", "--with", "files .", "--with", "logs logs"), 0)
	assertRun(t, user.Run("test", "--with", "no-such-program"), 1, "✗ start")
	assertRun(t, user.Run("test"), 2, "there are no servers")
}

func TestChecksSkipToolUnderAskRule(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	rules := user.WriteFile("rules.json", `{"rules": [{"ask": "shop.get_order"}]}`)
	assertRun(t, user.Run("test", "--config", rules, "--with", getShopSpec("output")), 0, "- call get_order")
}

func TestCallAndDoctorWarnOfMistakes(t *testing.T) {
	t.Parallel()
	user, spec := testutil.NewUser(t), getShopSpec("output", "hints", "required")
	assertRun(t, user.Run("call", "--with", spec, "get_order", "id=7"), 0, "outputSchema", "contradictory", `"user"`)
	assertRun(t, user.Run("doctor", "--with", spec, "shop"), 0, "contradictory", `"user" is not a property`)
	assertRun(t, user.Run("call", "--with", getShopSpec(), "get_order"), 1, "stderr: Traceback: KeyError 'id'")
	if run := user.Run("call", "--with", getShopSpec(), "get_order", "id=7"); run.Stderr != "" {
		t.Errorf("a correct call printed %q", run.Stderr)
	}
}

func TestSnapshotMarksChangesAndNeverOverwritesOtherFiles(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	runTest := func(path, spec string, flags ...string) testutil.Result {
		return user.Run(append([]string{"test", "--snapshot", path, "--with", spec}, flags...)...)
	}
	assertRun(t, runTest("s.json", getShopSpec()), 1, "s.json does not exist", "--update")
	assertRun(t, runTest("s.json", getShopSpec(), "--update"), 0, "written")
	assertRun(t, runTest("s.json", "shop=no-such-program", "--update"), 1)
	assertRun(t, runTest("s.json", getShopSpec(), "--protocol", "legacy"), 0, "✓ snapshot s.json")
	assertRun(t, runTest("s.json", getShopSpec("removed")), 1, "breaking: tool shop.delete_order: was removed")
	assertRun(t, runTest("s.json", getShopSpec("removed"), "--update"), 0, "written")
	assertRun(t, runTest("s.json", getShopSpec()), 1, "compatible: tool shop.delete_order: was added")

	assertRun(t, runTest(user.WriteFile("package.json", `{"name": "a"}`), "demo", "--update"), 2, "is not a snapshot")
	assertRun(t, runTest(user.WriteFile("new.json", `{"version": 2}`), "demo", "--update"), 2, "has version 2")
	assertRun(t, user.Run("test", "--with", "demo", "--update"), 2, "--snapshot")
}

func TestReplayReportsRemovedToolThatWasNotCalled(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	model := modeltest.NewServer(t, modeltest.CallTurn("shop__get_order", `{"id":7}`), modeltest.TextTurn("12.5"))
	user.RunOK(append([]string{"run"}, model.Flags("--with", getShopSpec(), "What does order 7 cost?")...)...)
	saved, _ := filepath.Glob(filepath.Join(user.Home, "patchbay", "state", "*", "*.jsonl"))
	if len(saved) != 1 {
		t.Fatalf("saved conversations: %v", saved)
	}
	assertRun(t, user.Run("replay", saved[0], "--with", getShopSpec()), 0, "1 same")
	assertRun(t, user.Run("replay", saved[0], "--with", getShopSpec("removed")), 1, "differs    shop.delete_order")
}
