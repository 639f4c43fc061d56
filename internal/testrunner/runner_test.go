package testrunner_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testrunner"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// writeShopTests writes a test file with cases, one on each line, and returns its path.
func writeShopTests(user *testutil.User, spec string, cases ...string) string {
	return user.WriteFile("shop.yaml", fmt.Sprintf("version: 1\nwith: [%q]\ncases:\n  - %s\n", spec,
		strings.Join(cases, "\n  - ")))
}

func TestDirectCasesPassWhenExpectationsHold(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	path := writeShopTests(user, getShopSpec(),
		`{call: shop.get_order, arguments: {id: 9007199254740993}, expect: {structured: {id: 9007199254740993}}}`,
		`{call: get_order, arguments: {id: 7}, expect: {structured: {total: 12.50, items: [{sku: 001}]}}}`,
		`{call: get_order, arguments: {id: 7}, expect: {contains: [12.5, sku], matches: '"id":\d', maxBytes: 100}}`,
		`{call: get_order, expect: {isError: true, text: id must be an integer}}`,
		`{call: delete_order}`,
		`{read: "shop://terms", expect: {text: 30 天}}`,
		`{getPrompt: shop.review, arguments: {id: 7}, expect: {text: Review 7}}`)
	assertRun(t, user.Run("test", path, "--dry-run"), 0, "6 passed, 1 skipped")
	assertOrderNotDeleted(t, user)
	assertRun(t, user.Run("test", path), 0, "7 passed")
	assertRun(t, user.Run("test", path, "--run", "terms"), 0, "1 passed")
	assertRun(t, user.Run("test", path, "--run", "nothing"), 2, "matches no case")
	assertRun(t, user.Run("test", path, "--with", getShopSpec("output")), 1, "does not match outputSchema")
}

func TestFailedCasesReportExpectedAndActual(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	path := writeShopTests(user, getShopSpec(),
		`{call: get_order, arguments: {id: 9007199254740993}, expect: {structured: {id: 9007199254740992}}}`,
		`{name: "<&\e[2J>", call: get_order, arguments: {id: 7}, expect: {text: "", maxBytes: 5}}`,
		`{call: get_order, arguments: {id: 7}, expect: {contains: absent, matches: ^a, structured: {items: []}}}`,
		`{call: get_order}`,
		`{call: get_order, arguments: {id: 7}, expect: {isError: true}}`,
		`{call: shop.get_ordr, expect: {isError: true}}`)
	run := user.Run("test", path, "--junit", "out/report.xml")
	assertRun(t, run, 1, "6 failed", "expected: 9007199254740992", "actual:   9007199254740993", "text differs",
		"at most 5", `"absent"`, "^a", "structured.items.0", "stderr: Traceback", `did you mean "shop.get_order"?`)
	testutil.AssertNotContains(t, run.Stdout, "\x1b")

	var junit struct {
		Failures int      `xml:"failures,attr"`
		Messages []string `xml:"testsuite>testcase>failure"`
	}
	data, _ := os.ReadFile(filepath.Join(user.Dir, "out", "report.xml"))
	if err := xml.Unmarshal(data, &junit); err != nil || junit.Failures != 6 || len(junit.Messages) != 6 {
		t.Errorf("%v:\n%s", err, data)
	}
	var report struct {
		Failed  int
		Results []testrunner.Result
	}
	err := json.Unmarshal([]byte(user.Run("test", path, "--json").Stdout), &report)
	if err != nil || report.Failed != 6 || report.Results[0].Failures[0].Actual != "9007199254740993" {
		t.Errorf("%v: %+v", err, report)
	}
}

func TestFilePathsAreRelativeToTheFile(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	user.WriteFile("a/data/note.txt", "hello")
	user.WriteFile("a/c.json", `{"mcpServers": {"d": {"builtin": "demo"}}}`)
	user.WriteFile("a/1.yaml", "\ufeffversion: 1\r\nwith: [files data]\r\nsnapshot: s.json\r\ncases:\r\n"+
		"- {call: files.read_text_file, arguments: {path: note.txt}, expect: {contains: hello}}\r\n")
	user.WriteFile("a/2.yaml", "version: 1\nconfig: c.json\ncases:\n"+
		"- {call: d.add, arguments: {a: 123456789012345678901234567890, b: 1},\n"+
		"   expect: {text: 123456789012345678901234567891}}\n")
	assertRun(t, user.Run("test", "a/1.yaml", "a/2.yaml", "--update"), 0, "3 passed")
	assertRun(t, user.Run("test", "a/1.yaml", "--snapshot", "a/s.json"), 0, "2 passed")
}

func TestModelCasesApplyPassRateAndApproval(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	var taskCount atomic.Int32
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		switch {
		case len(r.Results()) > 0:
			return modeltest.TextTurn("It costs 12.5.")
		case r.Last().Text == "delete":
			return modeltest.CallTurn("shop__delete_order", `{}`)
		case taskCount.Add(1)%5 == 0:
			return modeltest.TextTurn("I do not know.")
		}
		return modeltest.CallTurn("shop__get_order", `{"id":7}`)
	})
	runCase := func(testCase string, flags ...string) testutil.Result {
		return user.Run(append([]string{"test", writeShopTests(user, getShopSpec(), testCase)},
			model.Flags(flags...)...)...)
	}
	const expect = `expect: {called: [shop.get_order], notCalled: ["shop.delete_*"], contains: "12.5", maxSteps: 2}`
	assertRun(t, runCase(`{prompt: cost, repeat: 5, passRate: 0.8, `+expect+`}`), 0, "4/5 runs passed", "1.8 steps")
	assertRun(t, runCase(`{prompt: cost, repeat: 5, `+expect+`}`), 1, "did not call", "I do not know.")
	assertRun(t, runCase(`{prompt: cost, expect: {maxSteps: 1, notCalled: shop.typo}}`), 1, "maxSteps is exceeded",
		`"shop.typo" matches no tool`)
	assertRun(t, runCase(`{prompt: delete, `+expect+`}`), 1, "shop.delete_order (unapproved)")
	assertRun(t, runCase(`{prompt: delete}`), 3, "--allow shop.delete_order")
	assertRun(t, runCase(`{prompt: delete}`, "--no-model"), 0, "1 skipped")
	assertOrderNotDeleted(t, user)
	assertRun(t, runCase(`{prompt: delete, expect: {called: shop.delete_order}}`, "--yes"), 0, "1 passed")
	assertRun(t, user.Run("test", "shop.yaml"), 1, "--no-model")
}

func TestInvalidFileExitsBeforeAnyCaseRuns(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	validPath := writeShopTests(user, getShopSpec(), `{call: delete_order}`)
	assertRun(t, user.Run("test", validPath, user.WriteFile("bad.yaml", "version: 1\ncase: []\n")), 2,
		`did you mean "cases"?`)
	assertRun(t, user.Run("test", validPath, "missing.yaml"), 2, "missing.yaml")
	assertOrderNotDeleted(t, user)
}
