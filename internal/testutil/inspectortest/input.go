//go:build integration || bench

package inspectortest

import (
	"fmt"
	"slices"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// findCenterScript evaluates to "X Y", the center of an element that is visible, uncovered and not moving.
const findCenterScript = `(async (element) => {
	if (!element) return "";
	element.scrollIntoView({ block: "nearest" });
	const getCenter = () => {
		const { x, y, width, height } = element.getBoundingClientRect();
		return [x + width / 2, y + height / 2];
	};
	const center = getCenter();
	await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
	if (element.contains(document.elementFromPoint(...center)) && String(center) === String(getCenter())) {
		return center.join(" ");
	}
	element.scrollIntoView({ block: "center" });
	return "";
})(` + findElementScript + ")"

func (p *Page) findCenter(selector, text string) (x, y float64) {
	p.t.Helper()
	if _, err := fmt.Sscan(p.waitForValue(findCenterScript, selector, text), &x, &y); err != nil {
		p.t.Fatal(err)
	}
	return x, y
}

// Click sends a mouse click to the first enabled element that matches selector and contains text.
func (p *Page) Click(selector, text string) {
	p.t.Helper()
	p.Do(chromedp.MouseClickXY(p.findCenter(selector, text)))
}

// DoubleClick sends both clicks of a double-click to the position of the element. Between them it waits until the
// expression between is true, so that the second click reaches whatever the first has displayed there.
func (p *Page) DoubleClick(selector, text, between string) {
	p.t.Helper()
	x, y := p.findCenter(selector, text)
	p.Do(chromedp.MouseClickXY(x, y))
	p.WaitUntil(between)
	p.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// Press sends a key event for each of keys to the focused element.
func (p *Page) Press(keys string) {
	p.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		// chromedp sends the character as a separate event, which a cancelled keydown would not suppress.
		if len(events) == 3 {
			events[0].Text, events[0].UnmodifiedText = events[1].Text, events[1].UnmodifiedText
			events = slices.Delete(events, 1, 2)
		}
		for _, event := range events {
			if _, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, *event); err != nil {
				p.t.Fatal(err)
			}
		}
	}
}

// Type replaces the content of the field at selector by sending a key event for each of keys.
func (p *Page) Type(selector, keys string) {
	p.t.Helper()
	p.WaitUntil("((e) => (e?.focus(), e?.select(), e))(document.querySelector(%s))", selector)
	p.Press(keys)
}

// SelectOption selects the option that contains text.
func (p *Page) SelectOption(text string) {
	p.t.Helper()
	const selectScript = "(o) => o && (o.selected = true, o.parentNode.dispatchEvent(new Event('change')))"
	p.WaitUntil("("+selectScript+")("+findElementScript+")", "option", text)
}

// OpenItem opens item in the list of view.
func (p *Page) OpenItem(view, item string) {
	p.t.Helper()
	p.Click("#tab-"+view, "")
	p.WaitForText("#tab-"+view+"[aria-current=page]", "")
	p.Click(".item strong", item)
	p.WaitForText("h1", item)
}

// Paste inserts text into the focused element without key events.
func (p *Page) Paste(text string) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
		p.t.Fatal(err)
	}
}
