package slack

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/patchbay-mcp/patchbay/internal/mdparse"
)

const (
	codeFence = "```"
	// zeroWidthSpace separates delimiters invisibly.
	zeroWidthSpace = "\u200b"
	// maxIndentDepth is the deepest level of lists and quotes that is indented.
	maxIndentDepth = 8
	// maxColumnWidth limits the padding that one long table cell adds to the other rows.
	maxColumnWidth = 60
)

// convertToMrkdwn converts Markdown to mrkdwn, Slack's markup. "<" is escaped except in http(s) and mailto links.
func convertToMrkdwn(markdown string) string {
	source := []byte(strings.ReplaceAll(markdown, "\r\n", "\n"))
	return renderer{source: source}.renderBlocks(getMarkdownParser().Parse(source), "\n\n")
}

// A renderer is the rendering context of one node. It is passed by value, so changes apply only to descendants.
type renderer struct {
	source         []byte
	depth          int    // nesting depth of lists and quotes
	openDelimiters string // delimiters of the enclosing styles
	isPlain        bool   // inside a table or a link label, where Slack renders no markup
}

func (r renderer) renderBlocks(parent ast.Node, separator string) string {
	var blocks []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if block := r.renderBlock(node); block != "" {
			blocks = append(blocks, block)
		}
	}
	return strings.Join(blocks, separator)
}

func (r renderer) renderBlock(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Heading:
		return r.renderStyled(node, "*")
	case *ast.ThematicBreak:
		return "──────────"
	case *ast.CodeBlock:
		return formatCodeBlock(escapeText(node.Value.Str(r.source)))
	case *ast.Blockquote:
		r.depth++
		return r.indentLines(r.renderBlocks(node, "\n"), "> ", "> ")
	case *ast.List:
		return r.renderList(node)
	case *extast.Table:
		return r.renderTable(node)
	}
	return r.renderInlines(node)
}

func formatCodeBlock(code string) string {
	// Slack supports only three-backtick fences, so backticks in the code are separated.
	if strings.Contains(code, codeFence) {
		code = strings.ReplaceAll(code, "`", "`"+zeroWidthSpace)
	}
	return codeFence + "\n" + strings.TrimRight(code, "\n") + "\n" + codeFence
}

func (r renderer) renderList(list *ast.List) string {
	r.depth++
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		bullet := "• "
		if list.IsOrdered() {
			bullet = strconv.Itoa(list.Start+len(items)) + ". "
		}
		items = append(items, r.indentLines(r.renderBlocks(item, "\n"), bullet, "    "))
	}
	return strings.Join(items, "\n")
}

// indentLines prefixes the lines of body, except code blocks, which Slack does not render when indented.
func (r renderer) indentLines(body, firstPrefix, continuationPrefix string) string {
	if r.depth > maxIndentDepth {
		return body
	}
	var output strings.Builder
	inCodeBlock := false
	prefix := firstPrefix
	for i, line := range strings.Split(body, "\n") {
		if i > 0 {
			output.WriteByte('\n')
		}
		if line == codeFence {
			inCodeBlock = !inCodeBlock
		} else if !inCodeBlock {
			output.WriteString(prefix)
			prefix = continuationPrefix
		}
		output.WriteString(line)
	}
	return output.String()
}

// renderTable renders aligned columns in a code block, because mrkdwn has no tables.
func (r renderer) renderTable(table ast.Node) string {
	r.isPlain = true
	var rows [][]string
	columnWidths := map[int]int{}
	for _, row := range mdparse.ListTableRows(table) {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			content := r.renderInlines(cell)
			column := len(cells)
			columnWidths[column] = max(columnWidths[column], min(measureWidth(content), maxColumnWidth))
			cells = append(cells, content)
		}
		rows = append(rows, cells)
	}
	var output strings.Builder
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] += strings.Repeat(" ", max(columnWidths[i]-measureWidth(cell), 0))
		}
		output.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return formatCodeBlock(output.String())
}

// measureWidth returns the display width of escaped text in a monospace font.
func measureWidth(escaped string) (width int) {
	for _, r := range unescapeText(escaped) {
		width++
		if mdparse.IsWide(r) {
			width++
		}
	}
	return width
}
