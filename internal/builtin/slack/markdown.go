package slack

import (
	"slices"
	"sync"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"

	"github.com/patchbay-mcp/patchbay/internal/mdparse"
)

// getMarkdownParser returns a parser for GitHub Flavored Markdown. HTML is disabled, so <nil> and <!channel> are
// plain text. Link definitions are disabled, because "[ERROR]: timeout" would be parsed as one and omitted.
var getMarkdownParser = sync.OnceValue(func() parser.Parser {
	const setextPriority = -1 // precedes the thematic break parser, which would consume the underline
	return parser.New(slices.Concat(mdparse.NewBasicOptions("*_"), mdparse.NewTableOptions(0), []parser.Option{
		parser.WithBlockParsers(util.Prioritized(parser.NewSetextHeadingParser(), setextPriority)),
		parser.WithInlineParsers(util.Prioritized(parser.NewAutoLinkParser(), 0)),
		parser.WithExtensions(extension.NewStrikethroughParser()),
	})...)
})
