package mdparse

import (
	"bytes"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// maxTableCells bounds memory use: short rows are padded, so a few kilobytes can expand to millions of cells.
const maxTableCells = 200_000

// NewTableOptions returns parser options for tables. A table remains a paragraph if its widest row has fewer than
// minPipeCount pipes, or if it exceeds maxTableCells.
func NewTableOptions(minPipeCount int) []parser.Option {
	const beforeTableParser, afterTableParser = 100, 300
	return []parser.Option{
		parser.WithParagraphTransformers(
			util.Prioritized[parser.ParagraphTransformer](tableSizeGuard{minPipeCount}, beforeTableParser),
			util.Prioritized[parser.ParagraphTransformer](precedingParagraphGuard{}, afterTableParser)),
		parser.WithExtensions(extension.NewTableParser()),
	}
}

type tableSizeGuard struct{ minPipeCount int }

func (g tableSizeGuard) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	rows := paragraph.Source()
	maxPipeCount := 0
	for _, row := range rows {
		maxPipeCount = max(maxPipeCount, bytes.Count(row.Bytes(reader.Source()), []byte("|")))
	}
	if maxPipeCount < g.minPipeCount || maxPipeCount*len(rows) > maxTableCells {
		finalizeParagraph(paragraph)
	}
}

// precedingParagraphGuard prevents a "---" below a table from turning the paragraph above it into a heading.
type precedingParagraphGuard struct{}

func (precedingParagraphGuard) Transform(paragraph *ast.Paragraph, _ text.Reader, _ parser.Context) {
	if _, ok := paragraph.NextSibling().(*extast.Table); ok {
		finalizeParagraph(paragraph)
	}
}

// finalizeParagraph replaces paragraph with a copy. goldmark runs no further transformer on a replaced paragraph.
func finalizeParagraph(paragraph *ast.Paragraph) {
	replacement := ast.NewParagraph()
	replacement.SetSource(paragraph.Source())
	replacement.SetPos(paragraph.Pos())
	replacement.SetBlankPreviousLines(paragraph.HasBlankPreviousLines())
	paragraph.Parent().ReplaceChild(paragraph, replacement)
}

// ListTableRows returns the header row of table, followed by its body rows.
func ListTableRows(table ast.Node) []ast.Node {
	rows := []ast.Node{table.FirstChild()}
	if body := table.FirstChild().NextSibling(); body != nil {
		for row := body.FirstChild(); row != nil; row = row.NextSibling() {
			rows = append(rows, row)
		}
	}
	return rows
}
