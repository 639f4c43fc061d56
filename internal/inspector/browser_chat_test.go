//go:build integration

package inspector_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func openChat(t *testing.T, ui *inspectortest.UI) *inspectortest.Page {
	t.Helper()
	p := openLink(t, ui.Link)
	p.Click("#tab-chat", "")
	return p
}

func TestBrowserDoubleClickApprovesOnlyTheVisibleCall(t *testing.T) {
	model := modeltest.NewServer(t,
		modeltest.CallTurn("shop__delete", `{"name":"first"}`),
		modeltest.CallTurn("shop__purge", "{}"),
		modeltest.TextTurn("Finished."))
	user := testutil.NewUser(t)
	ui := inspectortest.Start(t, user, model.Flags("--with", getShopSpec(t))...)
	p := openChat(t, ui)
	p.Type("#message", "Clean up")
	p.DoubleClick("#run", "", "document.querySelector('#cancel')")
	p.WaitForText(".question:focus", "shop.delete")
	p.WaitForText(".entry.approval.running", "waiting")

	// Waiting out the cooldown tests the double-click guard alone.
	const isNextEnabled = "document.querySelector('.question:has(.button:enabled)')?.textContent.includes('purge')"
	p.DoubleClick("#consent-always", "", isNextEnabled)
	p.Press(kb.Enter)
	p.Do(chromedp.Reload())
	p.WaitForText(".question", "shop.purge")
	p.Click("#consent-no", "")
	p.WaitForText(".transcript", "Finished.")
	assertDeleted(t, ui, "['first']")
	saved, _ := os.ReadFile(filepath.Join(user.Home, "patchbay", "patchbay.json"))
	testutil.AssertNotContains(t, string(saved), "purge")

	p.Click("#tab-timeline", "")
	p.WaitForText(".entry.approval", "always allowed")
	p.WaitForText(".entry.approval.skipped", "declined")
	p.Click(".entry.task .expander", "")
	p.Type("[type=search]", "shop.delete first")
	p.WaitForText(".entry.request", "tools/call")
}

func TestBrowserTurnSurvivesReloadAndEscapeStopsIt(t *testing.T) {
	resume := make(chan struct{})
	model := modeltest.NewServer(t,
		modeltest.Turn{Text: "A partial answer. ", Wait: resume}.WithCall("shop__slow_write", "{}"))
	p := openChat(t, inspectortest.Start(t, testutil.NewUser(t), model.Flags("--yes", "--with", getShopSpec(t))...))
	p.Type("#message", "Write"+kb.Enter)
	p.WaitForText(".transcript", "A partial")
	p.Press("unsent")
	p.Do(chromedp.Reload())
	p.WaitForText(".transcript", "A partial")
	p.WaitForText("#message", "unsent")
	close(resume)
	p.WaitForText(".entry.request.running", "slow_write")
	p.Press(kb.Escape)
	p.WaitForText(".call .badge", "may have taken effect")
	p.WaitForText(".transcript", "Stopped")
	testutil.AssertNotContains(t, p.Eval("document.body.innerText"), "context canceled")
}

func TestBrowserRetriesFailedRequestAndShowsTerminalTurns(t *testing.T) {
	failure := modeltest.ErrorTurn(http.StatusForbidden, "no credit")
	model := modeltest.NewServer(t, failure, failure, modeltest.TextTurn("First."), modeltest.TextTurn("Second."))
	user := testutil.NewUser(t)
	p := openChat(t, inspectortest.Start(t, user, model.Flags("--with", "demo")...))
	p.Type("#message", "Hello"+kb.Enter)
	p.WaitForText("#retry", "")
	p.Type("#message", "Hello"+kb.Enter)
	p.WaitUntil("document.querySelectorAll('.transcript .error-message').length === 2")
	p.Click("#retry", "")
	p.WaitForText(".transcript", "First.")
	p.WaitForText("#save-test", "")

	user.RunOK(append([]string{"run", "--continue", "From the terminal"}, model.Flags("--with", "demo")...)...)
	p.Eval("dispatchEvent(new Event('focus'))")
	p.WaitForText(".transcript", "Second.")
	transcript := p.Eval("document.querySelector('.transcript').innerText")
	if strings.Count(transcript, "Hello") != 1 {
		t.Errorf("expected the prompt once in %q", transcript)
	}
	p.Type("aside [type=search]", "absent")
	p.WaitUntil("!document.querySelector('aside .item')")
}

func TestBrowserNestsScriptCallsAndApprovesThemTogether(t *testing.T) {
	const arguments = `{"code":"for (const n of [1, 2, 3]) await tools.fixture.bump({n})"}`
	model := modeltest.NewServer(t, modeltest.CallTurn("run_script", arguments), modeltest.TextTurn("Finished."))
	user := testutil.NewUser(t)
	p := openChat(t, inspectortest.Start(t, user, model.Flags("--with", inspectortest.BuildFixture(t))...))
	p.Type("#message", "Bump"+kb.Enter)
	p.Click("#consent-script", "")
	p.WaitForText(".transcript", "Finished.")
	p.WaitUntil("document.querySelectorAll('.transcript .nested .call').length === 3")
	p.Click("#tab-timeline", "")
	p.WaitForText(".entry.call .summary[style*='32px']", "bump")
}

func TestBrowserApprovesBatchWithDiffsAndSendsAlternative(t *testing.T) {
	model := modeltest.NewServer(t,
		modeltest.CallTurn("files__write_file", `{"path":"a.txt","content":"new text\n"}`).
			WithCall("files__write_file", `{"path":"b.txt","content":"second\n"}`),
		modeltest.CallTurn("files__write_file", `{"path":"c.txt","content":"third\n"}`),
		modeltest.TextTurn("Finished."))
	user := testutil.NewUser(t)
	user.WriteFile("a.txt", "old text\n")
	p := openChat(t, inspectortest.Start(t, user, model.Flags("--with", "files .")...))
	p.Type("#message", "Write"+kb.Enter)
	p.WaitForText(".question h2", "2 calls")
	p.WaitForText(".question .badge", "overwrites")
	p.WaitForText(".diff .removed", "-old text")
	p.WaitForText(".diff .added", "+second")
	checkLayout(t, p, "batch")
	p.Click("#consent-once", "")

	p.WaitForText(".question", "c.txt")
	p.Type("[name=alternative]", "Skip that file")
	p.Click("#consent-alternative", "")
	p.WaitForText(".user-message", "Skip that file")
	p.WaitForText(".transcript", "Finished.")
	for name, expected := range map[string]string{"a.txt": "new text\n", "b.txt": "second\n", "c.txt": ""} {
		if content, _ := os.ReadFile(filepath.Join(user.Dir, name)); string(content) != expected {
			t.Errorf("%s contains %q, expected %q", name, content, expected)
		}
	}
}

func TestBrowserSavesCallAndConversationAsTest(t *testing.T) {
	call, answer := modeltest.CallTurn("demo__add", `{"a":1,"b":2}`), modeltest.TextTurn("Three.")
	model := modeltest.NewServer(t, call, answer, call, answer) // for the chat, and for `patchbay test`
	user := testutil.NewUser(t)
	p := openChat(t, inspectortest.Start(t, user, model.Flags("--with", "demo", "--no-save")...))
	save := func() {
		p.Click("#save", "")
		p.WaitForText("dialog [role=status]", "patchbay test patchbay.test.yaml")
		p.Press(kb.Escape)
	}
	p.Type("#message", "Add them"+kb.Enter)
	p.WaitForText("#save-test", "")
	p.Do(chromedp.Reload())
	p.Click("#save-test", "")
	p.WaitUntil("!document.querySelector('#copy-replay')")
	p.Click("dialog .segments button", "First prompt")
	p.WaitForText(".preview", "prompt: Add them")
	save()

	p.OpenItem("tools", "add")
	p.Type("[name=a]", "9007199254740993")
	p.Type("[name=b]", "2"+kb.Enter)
	p.Click("#save-test", "")
	save()
	saved, _ := os.ReadFile(filepath.Join(user.Dir, "patchbay.test.yaml"))
	testutil.AssertContains(t, string(saved),
		"- demo=demo", "- demo.add", "call: demo.add", "a: 9007199254740993", "9007199254740995")
	user.RunOK(append([]string{"test", "patchbay.test.yaml"}, model.Flags()...)...)
}
