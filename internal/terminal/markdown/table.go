package markdown

import (
	"slices"
	"strings"

	east "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/patchbay-mcp/patchbay/internal/mdparse"
)

const columnSeparator = "  "

func (r *renderer) renderTable(table *east.Table) {
	var rows [][][]span
	var alignments []east.Alignment
	for node := table.FirstChild().FirstChild(); node != nil; node = node.NextSibling() {
		if cell, ok := node.(*east.TableCell); ok {
			alignments = append(alignments, cell.Alignment)
		}
	}
	widths := make([]int, len(alignments))
	for _, row := range mdparse.ListTableRows(table) {
		var s style
		if row.Kind() == east.KindTableHeader {
			s = bold
		}
		cells := make([][]span, len(widths))
		for i, cell := 0, row.FirstChild(); cell != nil && i < len(cells); i, cell = i+1, cell.NextSibling() {
			cells[i] = r.renderInlines(cell, s)
			widths[i] = max(widths[i], Width(joinPlainText(cells[i])), 1)
		}
		rows = append(rows, cells)
	}
	if !fitColumns(widths, r.getAvailableWidth()-len(columnSeparator)*(len(widths)-1)) && len(rows) > 1 {
		r.renderRecords(rows[0], rows[1:])
		return
	}
	for i, cells := range rows {
		r.renderRow(cells, widths, alignments)
		if i == 0 {
			var rules []string
			for _, width := range widths {
				rules = append(rules, strings.Repeat("─", width))
			}
			r.appendLine(r.applyStyle(faint, strings.Join(rules, columnSeparator)))
		}
	}
}

// fitColumns narrows the widest columns until their total fits. It returns false if they would become too narrow.
func fitColumns(widths []int, availableWidth int) bool {
	const minColumnWidth = 12
	for limit := min(slices.Max(widths), availableWidth); limit >= min(minColumnWidth, slices.Max(widths)); limit-- {
		total := 0
		for i := range widths {
			widths[i] = min(widths[i], limit)
			total += widths[i]
		}
		if total <= availableWidth {
			return true
		}
	}
	return false
}

func (r *renderer) renderRow(cells [][]span, widths []int, alignments []east.Alignment) {
	wrapped, height := make([][][]span, len(cells)), 0
	for i, cell := range cells {
		wrapped[i], _ = wrapSpans(cell, widths[i])
		height = max(height, len(wrapped[i]))
	}
	for y := range height {
		parts := make([]string, len(cells))
		for i := range cells {
			if y < len(wrapped[i]) {
				parts[i] = r.joinSpans(wrapped[i][y])
			}
			padding := strings.Repeat(" ", max(widths[i]-Width(parts[i]), 0))
			if alignments[i] == east.AlignRight {
				parts[i] = padding + parts[i]
			} else {
				parts[i] += padding
			}
		}
		r.appendLine(strings.TrimRight(strings.Join(parts, columnSeparator), " "))
	}
}

// renderRecords renders a table that is too wide as one paragraph per row.
func (r *renderer) renderRecords(header [][]span, rows [][][]span) {
	for i, cells := range rows {
		if i > 0 {
			r.appendLine("")
		}
		for column, cell := range cells {
			lines, _ := wrapSpans(slices.Concat(header[column], []span{{text: ": "}}, cell), r.getAvailableWidth())
			for _, line := range lines {
				r.appendLine(r.joinSpans(line))
			}
		}
	}
}
