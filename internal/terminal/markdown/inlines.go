package markdown

import (
	"html"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

type style uint8

const (
	bold style = 1 << iota
	faint
	italic
	underline
	code
	// raw marks literal source text, which may contain a delimiter that later input closes.
	raw
)

// A span is text in one style.
type span struct {
	text  string
	style style
}

func (r *renderer) renderInlines(parent ast.Node, s style) []span {
	var spans []span
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			spans = append(spans, span{r.decodeText(node), s | raw})
		case *ast.CodeSpan:
			content := sanitizeText(strings.ReplaceAll(node.Value.Value(r.source), "\r", ""))
			spans = append(spans, r.addDelimiters("`", []span{{content, s | code}})...)
		case *ast.Emphasis:
			spans = append(spans, r.addDelimiters("*", r.renderInlines(node, s|italic))...)
		case *ast.Strong:
			spans = append(spans, r.addDelimiters("**", r.renderInlines(node, s|bold))...)
		case *ast.Link:
			spans = append(spans, r.renderLink(node, node.Destination.Bytes(r.source), s)...)
		case *ast.Image:
			spans = append(spans, r.renderLink(node, node.Destination.Bytes(r.source), s)...)
		}
	}
	return spans
}

var entityPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`&#?\w+;`) })

// escapeReplacer resolves only Markdown escapes, preserving the backslashes of C:\me\.config and \\host.
var escapeReplacer = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\*`, "*", `\_`, "_", "\\`", "`", `\|`, "|", `\#`, "#", `\[`, "[", `\]`, "]")
})

// decodeText resolves escapes and entities before it escapes control characters, because &#27; is one too.
func (r *renderer) decodeText(node *ast.Text) string {
	content := escapeReplacer().Replace(string(node.Value.Bytes(r.source)))
	if strings.Contains(content, ";") {
		// Only terminated entities are resolved, so that &copy=1 in a URL does not become ©.
		content = entityPattern().ReplaceAllStringFunc(content, html.UnescapeString)
	}
	content = sanitizeText(content)
	if node.SoftLineBreak() || node.HardLineBreak() {
		content += "\n" // models use a soft break as a line break
	}
	return content
}

func sanitizeText(s string) string { return expandTabs(text.EscapeControlChars(s)) }

// addDelimiters surrounds spans with mark if color is disabled.
func (r *renderer) addDelimiters(mark string, spans []span) []span {
	if r.Color {
		return spans
	}
	return append(append([]span{{text: mark}}, spans...), span{text: mark})
}

// renderLink renders a link's text, followed by its destination if that differs.
func (r *renderer) renderLink(node ast.Node, destination []byte, s style) []span {
	spans, target := r.renderInlines(node, s|underline), sanitizeText(string(destination))
	if joinPlainText(spans) == target {
		return spans
	}
	return append(spans, span{" (" + target + ")", s | faint})
}

func (r *renderer) applyStyle(s style, content string) string {
	s &^= raw
	if !r.Color || s == 0 || content == "" {
		return content
	}
	var codes []string
	for bit, code := range []string{"1", "2", "3", "4", "36"} {
		if s&(1<<bit) != 0 {
			codes = append(codes, code)
		}
	}
	return "\x1b[" + strings.Join(codes, ";") + "m" + content + "\x1b[m"
}

func (r *renderer) joinSpans(spans []span) string {
	var line strings.Builder
	for _, s := range spans {
		line.WriteString(r.applyStyle(s.style, s.text))
	}
	return line.String()
}

func joinPlainText(spans []span) string { return (&renderer{}).joinSpans(spans) }
