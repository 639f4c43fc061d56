//go:build integration

package inspector_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// findOverflowScript lists the controls that extend beyond the viewport's width.
const findOverflowScript = `[...document.querySelectorAll("button, input, textarea, select, nav a, .badge, .banner")]
	.filter((e) => !e.closest(".completions, .entry") && e.getBoundingClientRect().right > innerWidth)
	.map((e) => e.outerHTML.slice(0, 120))`

// checkLayout fails if a control overflows at either width. If PATCHBAY_SCREENSHOTS names a directory, it also writes
// a screenshot there for each width.
func checkLayout(t *testing.T, p *inspectortest.Page, name string) {
	t.Helper()
	for _, width := range []int64{400, 1280} {
		p.Do(chromedp.EmulateViewport(width, 860))
		p.Eval("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
		if overflow := p.Eval(findOverflowScript); overflow != "" {
			t.Errorf("%s at %d px: %s", name, width, overflow)
		}
		if directory := os.Getenv("PATCHBAY_SCREENSHOTS"); directory != "" {
			path := filepath.Join(directory, fmt.Sprintf("%s-%d.png", name, width))
			if err := os.WriteFile(path, p.Screenshot(), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestBrowserViewsFitNarrowAndWideWindows(t *testing.T) {
	model := modeltest.NewServer(t,
		modeltest.CallTurn("demo__add", `{"a":1250,"b":199}`),
		modeltest.CallTurn("fixture__order", `{"id":1449,"ship":{"city":"北京"}}`),
		modeltest.TextTurn("Order **1449** is on its way to 北京."))
	flags := model.Flags("--with", "demo", "--with", inspectortest.BuildFixture(t), "--with", getExampleAppSpec(t))
	ui := inspectortest.Start(t, testutil.NewUser(t), flags...)
	p := openLink(t, ui.Link)
	p.WaitForText(".card", "Doctor")
	checkLayout(t, p, "servers")
	p.Press("t")
	p.Click("#add-server", "")
	p.Click("[name=save]", "")
	p.WaitForText("#save-warning", "patchbay.json is not loaded")
	checkLayout(t, p, "add")
	p.OpenItem("tools", "order")
	p.Type("[name=id]", "7"+kb.Enter)
	p.WaitForText(".result", "7")
	checkLayout(t, p, "tools")
	p.Click("#save-test", "")
	p.WaitForText(".preview", "cases")
	checkLayout(t, p, "save")
	p.Press(kb.Escape)
	p.Eval("location.hash = '#/tools?in=clock&item=get-time'")
	p.WaitForText("h1", "get-time")
	p.Click("#run", "")
	p.WaitForApp().WaitForText("#server-time", "Z")
	checkLayout(t, p, "app")
	p.OpenItem("resources", "counter")
	p.Click("#run", "")
	p.WaitForText(".result", "count")
	checkLayout(t, p, "resources")
	p.OpenItem("prompts", "tour")
	p.Type("[name=city]", "Par")
	p.WaitForText(".chip", "Paris")
	checkLayout(t, p, "prompts")

	p.Click("#tab-chat", "")
	p.Type("#message", "Add 1250 and 199, and place the order with that number."+kb.Enter)
	p.WaitForText(".question", "order")
	checkLayout(t, p, "approval")
	p.Click("#tab-timeline", "")
	p.Click(".entry.call", "order")
	p.WaitForText("#resend", "")
	checkLayout(t, p, "timeline")
	p.Click(".banner", "")
	p.Click("#consent-once", "")
	p.WaitForText("#copy-replay", "")
	p.Click(".dock-title", "")
	checkLayout(t, p, "chat")
	if err := ui.Cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	p.WaitForText(".banner", "Disconnected")
	checkLayout(t, p, "disconnected")
}
