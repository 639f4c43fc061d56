package markdown

import (
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/rivo/uniseg"

	"github.com/patchbay-mcp/patchbay/internal/mdparse"
)

// Width returns the display width of line in columns, ignoring escape sequences.
func Width(line string) int { return ansi.StringWidth(line) }

// Wrap word-wraps plain text into lines of at most width columns.
func Wrap(plainText string, width int) []string {
	wrapped, _ := wrapSpans([]span{{text: expandTabs(plainText)}}, max(width, minTextWidth))
	lines := make([]string, len(wrapped))
	for i, line := range wrapped {
		lines[i] = joinPlainText(line)
	}
	return lines
}

// wrapSpans breaks lines after spaces, and next to wide characters where Unicode allows it, so that paths and URLs stay
// intact if they fit. It also returns the index of the first line that has an unclosed delimiter.
func wrapSpans(spans []span, width int) (lines [][]span, firstUnclosedLine int) {
	content := joinPlainText(spans)
	firstUnclosedLine = math.MaxInt
	start, lineWidth := 0, 0 // the offset and width of the current line
	endLine := func(end int) {
		var line []span
		line, spans = splitSpans(spans, end-start)
		for _, s := range line {
			if s.style&raw != 0 && strings.ContainsAny(s.text, "*`[|&\\") {
				firstUnclosedLine = min(firstUnclosedLine, len(lines))
			}
		}
		line, _ = splitSpans(line, len(strings.TrimRight(content[start:end], " \n")))
		lines, start, lineWidth = append(lines, line), end, 0
	}
	// The offset of the last break opportunity, and the line's width before it.
	breakOffset, breakWidth := 0, 0
	for offset, state := 0, -1; offset < len(content); {
		var cluster, rest string
		var boundaries int
		cluster, rest, boundaries, state = uniseg.StepString(content[offset:], state)
		columns := Width(cluster)
		if lineWidth+columns > width && cluster != " " && breakOffset > start {
			carriedWidth := lineWidth - breakWidth
			endLine(breakOffset)
			lineWidth = carriedWidth
		}
		if lineWidth+columns > width && cluster != " " {
			endLine(offset)
		}
		offset, lineWidth = offset+len(cluster), lineWidth+columns
		switch {
		case cluster == "\n":
			endLine(offset)
		case boundaries&uniseg.MaskLine != uniseg.LineDontBreak && (cluster == " " || columns == 2 || startsWide(rest)):
			breakOffset, breakWidth = offset, lineWidth
		}
	}
	if start < len(content) || len(lines) == 0 {
		endLine(len(content))
	}
	return lines, firstUnclosedLine
}

func startsWide(s string) bool {
	for _, r := range s {
		return mdparse.IsWide(r)
	}
	return false
}

// splitSpans splits spans after n bytes, and merges adjacent spans of the same style in head.
func splitSpans(spans []span, n int) (head, tail []span) {
	for len(spans) > 0 && n > 0 {
		part := span{spans[0].text[:min(n, len(spans[0].text))], spans[0].style}
		if last := len(head) - 1; last >= 0 && head[last].style == part.style {
			head[last].text += part.text
		} else {
			head = append(head, part)
		}
		n -= len(part.text)
		if len(part.text) == len(spans[0].text) {
			spans = spans[1:]
		} else {
			spans[0].text = spans[0].text[len(part.text):]
		}
	}
	return head, spans
}
