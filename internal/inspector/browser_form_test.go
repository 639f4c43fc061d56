//go:build integration

package inspector_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
)

// getShopSpec returns the --with value for testdata/shop.py.
func getShopSpec(t *testing.T) string {
	t.Helper()
	script, err := filepath.Abs("testdata/shop.py")
	if err != nil {
		t.Fatal(err)
	}
	return "shop=" + config.JoinCommandLine(testutil.PythonPath(t), script)
}

func assertDeleted(t *testing.T, ui *inspectortest.UI, expected string) {
	t.Helper()
	response := ui.SendOK("/api/call", `{"server":"shop","tool":"list_deleted"}`)
	testutil.AssertContains(t, response, "deleted so far: "+expected)
}

func TestBrowserEnterAndDoubleClickRunNothingUnintended(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", getShopSpec(t))
	p := openLink(t, ui.Link)
	p.Click("#tab-tools", "")
	p.WaitForText(".item", "purge")
	p.Press("/purge" + kb.ArrowDown)
	p.WaitForText("h1", "purge")
	p.Press(kb.Enter)
	p.WaitForText("#run:focus", "")
	assertDeleted(t, ui, "[]")

	p.DoubleClick("#run", "", "document.querySelector('.result')")
	p.WaitForText("#run:focus", "")
	assertDeleted(t, ui, "['*']")

	p.Type("aside [type=search]", "shop.delete"+kb.ArrowDown)
	p.WaitForText("h1", "delete")
	p.Press(kb.Enter + "x" + kb.Enter)
	p.WaitForText(".result", "deleted x")
	assertDeleted(t, ui, "['*', 'x']")
}

func TestBrowserFormSendsWhatItShowsToPydantic(t *testing.T) {
	p := openPage(t, "--with", getShopSpec(t))
	p.OpenItem("tools", "checkout")
	p.SelectOption("Cash")
	p.OpenItem("tools", "echo")
	p.OpenItem("tools", "checkout")
	p.WaitForText("option:checked", "Cash")
	p.Click("#run", "")
	p.WaitForText(".result", "paid by Cash")

	p.OpenItem("tools", "echo")
	const nthField = ".object > .field:nth-child(%d) %s"
	p.Click(fmt.Sprintf(nthField, 1, ".add"), "")
	p.SelectOption("integer")
	p.Type("[name='mixed.0']", "1"+kb.Backspace+"35")

	p.Click(fmt.Sprintf(nthField, 2, ".add"), "")
	p.Click(fmt.Sprintf(nthField, 2, ".array .chip"), "null")
	p.Click(fmt.Sprintf(nthField, 2, ".array .chip[aria-pressed=true]"), "null")
	p.WaitForText("#form-status", "counts.0: Enter a value")
	p.WaitUntil("document.querySelectorAll('#run:disabled, #copy-command:disabled').length === 2")
	p.Type("[name='counts.0']", "7")

	p.Click(fmt.Sprintf(nthField, 3, ".add"), "")
	p.Type("[name='pair.0']", "1")
	p.Type("[name='pair.1']", "b")
	p.WaitUntil("!document.querySelector(%s)", fmt.Sprintf(nthField, 3, ".add"))
	p.Type("[name=note]", "x"+kb.Backspace+kb.Enter)
	p.WaitForText(".result", "mixed=[35] counts=[7] pair=(1, 'b') note=''")

	p.OpenItem("prompts", "review")
	p.Click("[name=code]", "")
	p.Paste("a\nb")
	p.Press(kb.Enter)
	p.WaitForText(".result", `review 'a\nb'`)
}

func TestBrowserStaysResponsiveWithManyRunningCalls(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", inspectortest.BuildFixture(t, "-tools", "8", "-stall"))
	p := openLink(t, ui.Link)
	for i := range 8 {
		p.Eval("location.hash = %s", fmt.Sprint("#/tools?in=fixture&item=tool_", i))
		p.WaitForText("h1", fmt.Sprint("tool_", i))
		p.Click("#run", "")
		p.WaitForText(".progress", "a quarter")
	}
	p.Do(chromedp.Reload())
	p.WaitForText(".progress", "a quarter")
	p.Click("#cancel", "")
	p.WaitForText(".error-message", "may have taken effect")
	p.Type("aside [type=search]", "markup"+kb.ArrowDown)
	p.WaitForText("h1", "markup")
	p.Click("#run", "")
	p.WaitForText(".result", "Returns its markup.")
}

func TestBrowserRereadsResourceThatChangedDuringRead(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", inspectortest.BuildFixture(t, "-read-delay", "700ms"))
	p := openLink(t, ui.Link)
	p.OpenItem("resources", "counter")
	p.Click("#subscribe", "")
	p.WaitForText("#subscribe", "Unsubscribe")
	for i := range 3 {
		ui.SendOK("/api/call", `{"server":"fixture","tool":"bump"}`)
		p.WaitForText(".badge", fmt.Sprint("updates: ", i+1))
	}
	p.WaitForText(".result", "the count is 3")
}

func TestBrowserCopiedCommandReferencesSecretVariable(t *testing.T) {
	user := testutil.NewUser(t)
	p := openLink(t, inspectortest.Start(t, user).Link)
	p.Type("[name=spec]", inspectortest.BuildFixture(t))
	p.Type("[name=settings]", "FIXTURE_TOKEN=made-up-0123456789")
	p.Click("[name=save]", "")
	p.Click("#run", "")
	p.WaitForText(".badge", "running")
	p.OpenItem("tools", "secret")
	command := readClipboard(p, "#copy-command")
	testutil.AssertNotContains(t, command, "0123456789")
	result := user.RunCommand(user.NewProcess("sh", "-c", "cd /; export FIXTURE_TOKEN=x1; "+command))
	testutil.AssertContains(t, result.Stdout, "using x1")
}

func TestBrowserReviewRevealsLockedToolAfterAccept(t *testing.T) {
	user := testutil.NewUser(t)
	writeConfig := func(description string) string {
		return user.WriteFile("servers.json", fmt.Sprintf(
			`{"mcpServers":{"fixture":{"command":%q,"args":["-markup",%q],"lock":true}}}`,
			testutil.Build(t, "./internal/inspector/testdata/fixture"), description))
	}
	p := openLink(t, inspectortest.Start(t, user, "--config", writeConfig("Old text.")).Link)
	p.OpenItem("tools", "markup")
	writeConfig("New text.")
	p.Click("#tab-servers", "")
	p.Click("#restart", "")
	p.WaitForText(".review .removed", "Old text.")
	p.WaitForText(".review .added", "New text.")
	checkLayout(t, p, "review")
	p.Click("#accept-review", "")
	p.WaitUntil("!document.querySelector('.review')")
	p.Click("#tab-tools", "")
	p.WaitForText(".page > .markdown", "New text.")
}
