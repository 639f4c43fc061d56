// Package mdparse configures goldmark for the Markdown that models generate.
package mdparse

import (
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"
)

// NewBasicOptions returns parser options for Markdown without HTML, link definitions, setext headings or tables.
// emphasisDelimiters is "*" or "*_". The priorities of the parsers start at 0.
func NewBasicOptions(emphasisDelimiters string) []parser.Option {
	return []parser.Option{
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(prioritizeInOrder(
			parser.NewThematicBreakParser(),
			parser.NewListParser(),
			parser.NewListItemParser(),
			parser.NewCodeBlockParser(),
			parser.NewATXHeadingParser(),
			parser.NewFencedCodeBlockParser(),
			parser.NewBlockquoteParser(),
			parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(prioritizeInOrder[parser.InlineParser](
			parser.NewCodeSpanParser(),
			parser.NewLinkParser(),
			emphasisParser{emphasisDelimiters},
		)...),
	}
}

func prioritizeInOrder[T any](values ...T) (prioritized []util.PrioritizedValue[T]) {
	for priority, value := range values {
		prioritized = append(prioritized, util.Prioritized(value, priority))
	}
	return prioritized
}
