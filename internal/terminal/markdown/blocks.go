package markdown

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	east "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// minTextWidth is the minimum width of text at any nesting depth, in columns.
const minTextWidth = 8

// A renderer accumulates the rendered lines of one source text.
type renderer struct {
	Options
	source []byte
	lines  []string
	// finalLineCount is the number of lines that further input cannot change.
	finalLineCount int
	// The source offset and line index of the last top-level block.
	lastBlockOffset, lastBlockLine int
	// The prefix of the next line, which may contain a bullet, and that of the following lines.
	firstPrefix, restPrefix string
}

func (r *renderer) renderDocument(root ast.Node, hasPrecedingBlock bool) {
	for block := root.FirstChild(); block != nil; block = block.NextSibling() {
		if offset := block.Pos(); offset > 0 && block.Kind() != east.KindTable {
			r.lastBlockOffset = bytes.LastIndexByte(r.source[:min(offset, len(r.source))], '\n') + 1
			r.lastBlockLine = len(r.lines)
		}
		if hasPrecedingBlock || block.PreviousSibling() != nil {
			r.appendLine("")
		}
		r.renderBlock(block)
	}
}

func (r *renderer) appendLine(line string) {
	if line == "" {
		r.firstPrefix = strings.TrimRight(r.firstPrefix, " ")
	}
	r.lines, r.firstPrefix = append(r.lines, r.firstPrefix+line), r.restPrefix
}

func (r *renderer) getAvailableWidth() int { return max(r.Width-Width(r.restPrefix), minTextWidth) }

func (r *renderer) renderBlock(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		spans := r.renderInlines(node, bold)
		if !r.Color {
			spans = append([]span{{text: strings.Repeat("#", node.Level) + " "}}, spans...)
		}
		r.renderParagraph(spans)
	case *ast.List:
		r.renderList(node)
	case *ast.Blockquote:
		bar := r.applyStyle(faint, "│") + " "
		r.renderNested(node, bar, bar)
	case *ast.CodeBlock:
		if node.CodeBlockKind == ast.CodeBlockKindIndented {
			r.renderCode(node, "    ")
			return
		}
		language, _ := node.Language(r.source)
		r.appendLine(r.applyStyle(faint, "```"+text.EscapeControlChars(language)))
		r.renderCode(node, "")
		r.appendLine(r.applyStyle(faint, "```"))
	case *ast.ThematicBreak:
		r.appendLine(r.applyStyle(faint, strings.Repeat("─", min(r.getAvailableWidth(), 40))))
	case *east.Table:
		r.renderTable(node)
	default:
		r.renderParagraph(r.renderInlines(node, 0))
	}
}

func (r *renderer) renderParagraph(spans []span) {
	lines, firstUnclosedLine := wrapSpans(spans, r.getAvailableWidth())
	// Closing an inline delimiter shortens its line, so a word may move to the previous line.
	r.finalLineCount = len(r.lines) + max(min(firstUnclosedLine-1, len(lines)-1), 0)
	for _, line := range lines {
		r.appendLine(r.joinSpans(line))
	}
}

// renderCode renders a code block without wrapping, so that it can be copied.
func (r *renderer) renderCode(node *ast.CodeBlock, indent string) {
	for _, segment := range node.Value.Segments() {
		line := strings.TrimRight(string(segment.Bytes(r.source)), "\r\n")
		r.finalLineCount = len(r.lines)
		r.appendLine(r.applyStyle(code, indent+expandTabs(text.EscapeControlChars(line))))
	}
}

func (r *renderer) renderList(list *ast.List) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		if item != list.FirstChild() && followsBlank(item) {
			r.appendLine("")
		}
		bullet := "• "
		if list.IsOrdered() {
			bullet = strconv.Itoa(number) + ". "
		}
		number++
		r.renderNested(item, bullet, strings.Repeat(" ", Width(bullet)))
	}
}

func (r *renderer) renderNested(parent ast.Node, first, rest string) {
	outerPrefix := r.restPrefix
	if r.getAvailableWidth() == minTextWidth {
		rest = ""
	}
	r.firstPrefix, r.restPrefix = r.firstPrefix+first, r.restPrefix+rest
	if !parent.HasChildren() {
		r.appendLine("")
	}
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		needsBlank := followsBlank(child) || parent.Kind() == ast.KindBlockquote || child.Kind() == east.KindTable
		if child != parent.FirstChild() && needsBlank {
			r.appendLine("")
		}
		r.renderBlock(child)
	}
	r.firstPrefix, r.restPrefix = outerPrefix, outerPrefix
}

func followsBlank(node ast.Node) bool {
	block, ok := node.(ast.BlockNode)
	return ok && block.HasBlankPreviousLines()
}

func expandTabs(s string) string { return strings.ReplaceAll(s, "\t", "    ") }
