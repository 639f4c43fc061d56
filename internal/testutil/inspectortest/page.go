//go:build integration || bench

package inspectortest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// StartBrowser starts the chromium on PATH. It is stopped when the test ends.
func StartBrowser(t testing.TB) context.Context {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.WindowSize(1440, 1000), chromedp.StartTimeout(Timeout),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("accept-lang", "en"),
		// With all frames in one process, WaitForApp can evaluate scripts in an app. Origin checks still apply.
		chromedp.Flag("disable-features", "IsolateSandboxedIframes"), chromedp.Flag("disable-site-isolation-trials",
			true),
	}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "disable-background-timer-throttling",
		"disable-renderer-backgrounding",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, cancelAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ := chromedp.NewContext(allocator)
	t.Cleanup(func() {
		_ = chromedp.Cancel(browser)
		cancelAllocator()
	})
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// A Page is a tab with isolated storage. Its methods wait for their element, and fail the test on timeout.
type Page struct {
	ctx   context.Context
	t     testing.TB
	frame runtime.ExecutionContextID // 0 for the top-level document
}

// OpenPage opens a new page.
func OpenPage(browser context.Context, t testing.TB, url string) *Page {
	t.Helper()
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	t.Cleanup(cancel)
	p := &Page{ctx: ctx, t: t}
	p.Do(chromedp.Navigate(url))
	return p
}

// Do runs actions.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.t.Fatal(err)
	}
}

// Eval returns the value of expression as a string. Each %s in expression is replaced by the next of literals, quoted.
func (p *Page) Eval(expression string, literals ...string) string {
	p.t.Helper()
	var args []any
	for _, literal := range literals {
		quoted, _ := json.Marshal(literal)
		args = append(args, quoted)
	}
	script := "(async () => String(await (" + fmt.Sprintf(expression, args...) + ")))()"
	setFrameContext := func(params *runtime.EvaluateParams) { params.ContextID = p.frame }
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise, setFrameContext))
	if err != nil {
		p.t.Fatalf("%s: %v", script, err)
	}
	return value
}

// WaitUntil waits until expression is truthy.
func (p *Page) WaitUntil(expression string, literals ...string) {
	p.t.Helper()
	p.waitForValue("("+expression+") ? 1 : ''", literals...)
}

// waitForValue evaluates expression until its value is not the empty string, and returns that value.
func (p *Page) waitForValue(expression string, literals ...string) string {
	p.t.Helper()
	for deadline := time.Now().Add(Timeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if value := p.Eval(expression, literals...); value != "" {
			return value
		}
	}
	pageText := p.Eval("document.body.innerText")
	p.t.Fatalf("timed out waiting for %q in %s\nPage text:\n%.2000q", literals, expression, pageText)
	return ""
}

const findElementScript = "[...document.querySelectorAll(%s)]" +
	".find((e) => !e.disabled && !e.ariaDisabled && (e.textContent + (e.value ?? '')).includes(%s))"

// WaitForText waits for an enabled element that matches selector and contains text.
func (p *Page) WaitForText(selector, text string) {
	p.t.Helper()
	p.WaitUntil(findElementScript, selector, text)
}

// WaitForApp waits until the page has an MCP App, and returns a Page whose scripts run in the app's frame.
func (p *Page) WaitForApp() *Page {
	p.t.Helper()
	for deadline := time.Now().Add(Timeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		tree, err := chromedp.Call(p.ctx, page.GetFrameTree, cdp.Empty{})
		if err != nil {
			p.t.Fatal(err)
		}
		for _, proxy := range tree.FrameTree.ChildFrames {
			if len(proxy.ChildFrames) == 0 || proxy.ChildFrames[0].Frame.URL != "about:srcdoc" {
				continue
			}
			params := page.CreateIsolatedWorldParams{FrameID: proxy.ChildFrames[0].Frame.ID}
			isolatedWorld, err := chromedp.Call(p.ctx, page.CreateIsolatedWorld, params)
			if err != nil {
				p.t.Fatal(err)
			}
			return &Page{p.ctx, p.t, isolatedWorld.ExecutionContextID}
		}
	}
	p.t.Fatalf("timed out waiting for an app\nPage text:\n%.2000q", p.Eval("document.body.innerText"))
	return nil
}

// Screenshot returns the viewport as a PNG image.
func (p *Page) Screenshot() []byte {
	p.t.Helper()
	image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	if err != nil {
		p.t.Fatal(err)
	}
	return image
}
