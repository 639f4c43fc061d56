package markdown

import (
	"github.com/yuin/goldmark/v2/parser"

	"github.com/patchbay-mcp/patchbay/internal/mdparse"
)

// newParser returns a parser without setext headings and link references, which change earlier text, and without
// HTML, which is printed verbatim. Underscores are not emphasis, because they are usually part of an identifier such
// as __init__. A table requires a pipe character; otherwise any line above a single dash would be a table.
func newParser() parser.Parser {
	return parser.New(append(mdparse.NewBasicOptions("*"), mdparse.NewTableOptions(1)...)...)
}
