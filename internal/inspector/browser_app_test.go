//go:build integration

package inspector_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
)

func getExampleAppSpec(t *testing.T) string {
	t.Helper()
	return "clock=" + config.JoinCommandLine(testutil.NPMPath(t, "mcp-server-basic-vanillajs"), "--stdio")
}

// pressButton focuses the button at selector in app, and presses Enter.
func pressButton(app *inspectortest.Page, selector string) {
	app.WaitUntil("((e) => (e?.focus(), e))(document.querySelector(%s))", selector)
	app.Press(kb.Enter)
}

func TestBrowserRunsOfficialExampleApp(t *testing.T) {
	p := openPage(t, "--with", getExampleAppSpec(t))
	p.OpenItem("tools", "get-time")
	p.Click("#run", "")
	app := p.WaitForApp()
	app.WaitForText("#server-time", "Z")
	p.WaitUntil("new URL(document.querySelector('iframe').src).origin !== location.origin")

	const getTime = "document.querySelector('#server-time').textContent"
	firstTime := app.Eval(getTime)
	pressButton(app, "#get-time-btn")
	p.WaitForText(".question", "Run clock.get-time?")
	p.Click("#consent-once", "")
	app.WaitUntil(getTime+".endsWith('Z') && "+getTime+" !== %s", firstTime)

	pressButton(app, "#open-link-btn")
	p.WaitForText(".question a", "Open ")
	pressButton(app, "#send-message-btn")
	p.Click("#use-message", "")
	p.WaitForText("#message:not(:placeholder-shown)", "")
}

func TestBrowserAppCallsFollowVisibilityAndApproval(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", getShopSpec(t))
	p := openLink(t, ui.Link)
	p.OpenItem("tools", "panel")
	p.Click("#run", "")
	app := p.WaitForApp()
	app.WaitForText("pre", "origin null")
	app.WaitForText("pre", "panel data")
	app.WaitForText("pre", "visibility")

	pressButton(app, "button")
	p.Click("#consent-no", "")
	app.WaitForText("pre", `"id":"delete","error"`)
	assertDeleted(t, ui, "[]")
	pressButton(app, "button")
	p.Click("#consent-app", "Allow for this app")
	app.WaitForText("pre", "deleted app")
	assertDeleted(t, ui, "['app']")
}
