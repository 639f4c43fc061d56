//go:build integration

package inspector_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func openPage(t *testing.T, args ...string) *inspectortest.Page {
	t.Helper()
	return openLink(t, inspectortest.Start(t, testutil.NewUser(t), args...).Link)
}

func openLink(t *testing.T, link string) *inspectortest.Page {
	t.Helper()
	return inspectortest.OpenPage(inspectortest.StartBrowser(t), t, link)
}

func readClipboard(p *inspectortest.Page, button string) string {
	p.Eval("navigator.clipboard.writeText = async (text) => { window.copied = text }")
	p.Click(button, "")
	return p.Eval("window.copied")
}

func TestBrowserCallKeepsLargeIntegersAndCanBeResent(t *testing.T) {
	user := testutil.NewUser(t)
	p := openLink(t, inspectortest.Start(t, user, "--with", "demo").Link)
	p.OpenItem("tools", "add")
	p.Type("[name=a]", "9007199254740993")
	p.Type("[name=b]", "2"+kb.Enter)
	p.WaitForText(".result", "9007199254740995")

	testutil.AssertContains(t, user.RunCommand(user.NewProcess("sh", "-c", readClipboard(p, "#copy-command"))).Stdout,
		"9007199254740995")

	p.Click("#tab-timeline", "")
	p.Click("main .entry.request", "tools/call")
	p.WaitForText(".entry-detail", "9007199254740993")
	p.Click("#resend", "")
	p.WaitForText(".entry-detail .result", "9007199254740995")
	p.Type(".timeline [type=search]", "tools/call")
	p.WaitUntil("document.querySelectorAll('.entry.request').length === 2")
}

func TestBrowserFormAndJSONEditorStayInSync(t *testing.T) {
	p := openPage(t, "--with", inspectortest.BuildFixture(t))
	p.OpenItem("tools", "order")
	p.Type("[name=id]", "12345678901234567890")
	p.Type("[name='ship.city']", "北京")
	p.Click("#run", "")
	p.WaitForText(".result", `{"id":12345678901234567890,"ship":{"city":"北京"}}`)

	p.SelectOption("fast")
	p.Click("[name=gift] [value=false]", "")
	p.Click(".chip[aria-pressed]", "null")
	p.Click(".add", "Add an item")
	p.Type("[name='sizes.0']", "1.50")
	p.SelectOption("bank")
	p.Type("[name='pay.iban']", "X"+kb.Enter)
	p.WaitForText(".result",
		`"speed":"fast","gift":false,"note":null,"ship":{"city":"北京"},"sizes":[1.50],"pay":{"kind":"bank","iban":"X"}}`)

	p.Type("#raw", `{"id": 7, "pay": {"kind": "card", "last4": "0042"}, "extra": 1e400}`)
	p.WaitForText("[name='pay.last4']", "0042")
	p.Click("#run", "")
	p.WaitForText(".result", `{"id":7,"pay":{"kind":"card","last4":"0042"},"extra":1e400}`)

	p.Type("[name=id]", "8x")
	p.WaitUntil("!document.querySelector('form').checkValidity()")
}

func TestBrowserResourcesAndPromptsReturnResults(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", "demo", "--with", inspectortest.BuildFixture(t))
	p := openLink(t, ui.Link)
	p.OpenItem("resources", "greeting")
	p.Type("[name=name]", "世界"+kb.Enter)
	p.WaitForText(".result", "Hello, 世界!")

	p.OpenItem("resources", "counter")
	p.Click("#subscribe", "")
	p.WaitForText("#subscribe", "Unsubscribe")
	ui.SendOK("/api/call", `{"server":"fixture","tool":"bump"}`)
	p.WaitForText(".result", "the count is 1")

	p.OpenItem("prompts", "tour")
	p.Type("[name=city]", "Par")
	p.WaitForText(".completions .chip", "Paris")
	p.Click("#run", "")
	p.WaitForText(".result", `Plan {"city":"Par"}`)
}

func TestBrowserAnswersInputRequestsAndCancels(t *testing.T) {
	everythingSpec := "everything=" + config.JoinCommandLine(testutil.NPMPath(t, "mcp-server-everything"))
	p := openPage(t, "--with", inspectortest.BuildFixture(t), "--with", everythingSpec)
	p.OpenItem("tools", "ask")
	p.Click("#run", "")
	p.WaitForText(".question", "Who is it for?")
	p.WaitForText(".question [name=name]:focus", "")
	p.Press("Ada")
	p.Type(".question [name=copies]", "0"+kb.Enter)
	p.WaitForText(".question .error-message", "copies: enter at least 1")
	p.Click("#tab-servers", "")
	p.Click(".banner", "A question is waiting")
	p.Type(".question [name=copies]", "2"+kb.Enter)
	p.WaitForText(".result", `{"action":"accept","content":{"name":"Ada","copies":2}}`)

	p.OpenItem("tools", "sample")
	p.Click("#run", "")
	p.Type("[name=reply]", "typed reply")
	p.Click("#accept", "")
	p.WaitForText(".result", "typed reply")

	p.OpenItem("tools", "stall")
	p.Click("#run", "")
	p.WaitForText(".progress", "a quarter")
	p.Click("#cancel", "")
	p.WaitForText(".error-message", "Cancelled. The call may have taken effect.")
	p.OpenItem("servers", "fixture")
	p.WaitForText(".output", "a call was cancelled")

	p.Click("#tab-tools", "")
	p.Type("aside [type=search]", "trigger-elicitation-request")
	p.OpenItem("tools", "trigger-elicitation-request")
	p.Click("#run", "")
	p.Type(".question [name=name]", "Grace")
	p.Click("#accept", "")
	p.WaitForText(".result", "Name: Grace")
}

func TestBrowserRendersTablesMediaAndCrashes(t *testing.T) {
	p := openPage(t, "--with", inspectortest.BuildFixture(t, "-tools", "5000"))
	p.OpenItem("tools", "rows")
	p.Type("[name=n]", "1000"+kb.Enter)
	p.Click(".outcome [value=table]", "")
	p.WaitForText("td", "9007199254740993")
	p.WaitForText(".show-more", "100 of 1,000")
	p.Click(".outcome [value=data]", "")
	p.Click(".result .expander", "")
	p.WaitForText(".result .number", "9007199254740993")

	p.OpenItem("tools", "picture")
	p.Click("#run", "")
	p.WaitUntil("document.querySelector('img.media')?.naturalWidth === 1 && document.querySelector('audio')")

	p.OpenItem("tools", "crash")
	p.Click("#run", "")
	p.WaitForText(".sidebar-error", "fixture is not running")
	p.WaitForText(".outcome .error-message", "status 3")

	p.Press("/")
	p.Type("aside input:focus", "tool_4999"+kb.ArrowDown)
	p.WaitForText("h1", "tool_4999")
}

func TestBrowserChatTurnIsApprovedSavedAndReplayable(t *testing.T) {
	model := modeltest.NewServer(t, modeltest.CallTurn("fixture__order", `{"id":9007199254740993}`),
		modeltest.TextTurn("It is **ordered**."))
	user := testutil.NewUser(t)
	p := openLink(t, inspectortest.Start(t, user, model.Flags("--with", inspectortest.BuildFixture(t))...).Link)
	p.Click("#tab-chat", "")
	p.Type("#message", "Order it"+kb.Enter)
	p.WaitForText(".question", "Run fixture.order?")
	p.WaitForText(".question", "9007199254740993")
	p.Click("#consent-once", "")
	p.WaitForText(".transcript strong", "ordered")
	p.WaitForText("aside .item", "Order it")
	if replay := user.RunCommand(user.NewProcess("sh", "-c", readClipboard(p, "#copy-replay"))); replay.Status != 0 {
		t.Errorf("the copied replay command: %+v", replay)
	}

	p.Do(chromedp.Reload())
	p.WaitForText(".transcript strong", "ordered")
	p.Click("#tab-timeline", "")
	p.WaitForText("main .entry.task.ok", "Order it")
	p.WaitForText("main .entry.approval.ok", "order")
	p.WaitForText("main .entry.request.ok", "tools/call")
	p.Click("main .entry.model", "fixture__order")
	p.WaitForText(".entry-detail", "Order it")
}

func TestBrowserRendersUntrustedMarkupAsText(t *testing.T) {
	var fetches atomic.Int64
	remote := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetches.Add(1) }))
	defer remote.Close()
	markup := strings.ReplaceAll(`<script>window.ran=1</script> <img src="REMOTE/a" onerror="window.ran=1"> `+
		`![pic](REMOTE/b) [link](javascript:window.ran=1)`, "REMOTE", remote.URL)
	model := modeltest.NewServer(t, modeltest.TextTurn(markup))
	p := openPage(t, model.Flags("--with", inspectortest.BuildFixture(t, "-markup", markup))...)
	assertRenderedAsText := func(selector string) {
		t.Helper()
		p.WaitForText(selector, "<script>window.ran=1</script>")
		got := p.Eval(`[window.ran, document.querySelectorAll("main :is(script, img, a[href^=javascript])").length, 0]`)
		if got != ",0,0" {
			t.Errorf("the markup took effect in %s: %s", selector, got)
		}
	}
	p.OpenItem("tools", "markup")
	assertRenderedAsText(".page > .markdown")
	p.Click("#run", "")
	assertRenderedAsText(".result .text")
	p.Click(".outcome [value=markdown]", "")
	assertRenderedAsText(".result .markdown")
	p.Click("#tab-chat", "")
	p.Type("#message", "Say it"+kb.Enter)
	assertRenderedAsText(".transcript .markdown")
	if fetches.Load() != 0 {
		t.Error("a remote image was fetched")
	}
}

func TestBrowserRequiresCodeOrToken(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", "demo")
	browser := inspectortest.StartBrowser(t)
	inspectortest.OpenPage(browser, t, ui.Origin).WaitForText("h2", "This page is locked")
	first := inspectortest.OpenPage(browser, t, ui.Link)
	first.WaitForText("h1", "demo")
	testutil.AssertNotContains(t, first.Eval("location.href + JSON.stringify(localStorage)"), "code=",
		inspectortest.Token)

	second := inspectortest.OpenPage(browser, t, ui.Link)
	second.Type("#token", "wrong"+kb.Enter)
	second.WaitForText(".error-message", "The token is incorrect.")
	second.Type("#token", inspectortest.Token+kb.Enter)
	second.WaitForText("h1", "demo")

	locked := inspectortest.OpenPage(browser, t, ui.Origin)
	locked.WaitForText("main code", "PATCHBAY_TOKEN")
	if err := ui.Cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	second.WaitForText(".banner", "Patchbay is not reachable")
	locked.Type("#token", inspectortest.Token+kb.Enter)
	locked.WaitForText(".error-message", "Patchbay is not reachable")
}

func TestBrowserWorksWithoutConfigOrModel(t *testing.T) {
	p := openPage(t)
	p.Type("[name=spec]", "demo"+kb.Enter)
	p.WaitForText(".badge", "running")
	p.WaitForText(".card", "No problems found.")

	p.Click("#tab-chat", "")
	p.Type("#message", "Hello"+kb.Enter)
	p.WaitForText(".error-message", "model")
	p.WaitForText("#message", "Hello")
	p.Click("#new-chat", "")
	p.WaitUntil("!document.querySelector('.error-message')")

	p.Click("#language", "")
	p.WaitForText("#tab-tools", "工具")
	p.Do(chromedp.Reload())
	p.WaitForText("#tab-tools", "工具")
	p.WaitForText("#message", "Hello")
	p.Press("6")
	p.WaitForText("[aria-current=page]", "时间线")
}
