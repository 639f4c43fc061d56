package slack

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/patchbay-mcp/patchbay/internal/mdparse"
)

// maxLinkBytes ensures that a link fits in one part of a split message.
const maxLinkBytes = 1500

func (r renderer) renderInlines(parent ast.Node) string {
	var output strings.Builder
	previousIsDelimited := false
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		fragment, isDelimited := r.renderInline(node)
		previousRune, _ := utf8.DecodeLastRuneInString(output.String())
		nextRune, _ := utf8.DecodeRuneInString(fragment)
		// Slack recognizes a delimiter only at a word boundary.
		opensInWord := isDelimited && output.Len() > 0 && isSlackWordRune(previousRune)
		closedInWord := previousIsDelimited && fragment != "" && isSlackWordRune(nextRune)
		if !r.isPlain && (opensInWord || closedInWord) {
			output.WriteString(zeroWidthSpace)
		}
		output.WriteString(fragment)
		previousIsDelimited = isDelimited
	}
	return output.String()
}

// isSlackWordRune reports whether Slack ignores a delimiter that is adjacent to r.
func isSlackWordRune(r rune) bool { return mdparse.IsAlphanumeric(r) || r > unicode.MaxASCII }

// renderInline returns the mrkdwn of node, and whether it is enclosed in style delimiters.
func (r renderer) renderInline(node ast.Node) (fragment string, isDelimited bool) {
	switch node := node.(type) {
	case *ast.Text:
		fragment = escapeText(removeBackslashEscapes(node.Value.Str(r.source)))
		if node.SoftLineBreak() || node.HardLineBreak() {
			fragment += "\n"
		}
		return fragment, false
	case *ast.CodeSpan:
		code := escapeText(node.Value.Value(r.source))
		if r.isPlain || strings.Contains(code, "`") {
			return code, false
		}
		return "`" + code + "`", true
	case *ast.Emphasis:
		return r.renderStyled(node, "_"), true
	case *ast.Strong:
		return r.renderStyled(node, "*"), true
	case *extast.Strikethrough:
		return r.renderStyled(node, "~"), true
	case *ast.Link:
		return r.renderLink(removeBackslashEscapes(node.Destination.Str(r.source)), r.renderLabel(node)), false
	case *ast.Image:
		return r.renderLink(removeBackslashEscapes(node.Destination.Str(r.source)), r.renderLabel(node)), false
	case *ast.AutoLink:
		target := node.Label.Str(r.source)
		// Slack's <url|label> syntax is escaped, so that a quoted log line cannot hide the target of a link.
		if !hasLinkableScheme(target) || strings.Contains(target, "|") {
			return escapeText("<" + target + ">"), false
		}
		return r.renderLink(target, ""), false
	}
	return r.renderInlines(node), false
}

var getBackslashRegexp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\([[:punct:]])`) })

// removeBackslashEscapes decodes backslash escapes only. goldmark's decoder also decodes entities, which would
// corrupt a quoted "&lt;" or the "&copy;" in a URL.
func removeBackslashEscapes(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	return getBackslashRegexp().ReplaceAllString(s, "$1")
}

// renderStyled encloses each line of node in delimiter, because Slack's styles do not span lines.
func (r renderer) renderStyled(node ast.Node, delimiter string) string {
	if r.isPlain || strings.Contains(r.openDelimiters, delimiter) {
		return r.renderInlines(node)
	}
	r.openDelimiters += delimiter
	content := r.renderInlines(node)
	if content == "" {
		return ""
	}
	return delimiter + strings.ReplaceAll(content, "\n", delimiter+"\n"+delimiter) + delimiter
}

func (r renderer) renderLabel(node ast.Node) string {
	r.isPlain = true
	return strings.ReplaceAll(r.renderInlines(node), "\n", " ")
}

// renderLink returns a Slack link to rawURL, or plain text if a link is not possible. label is already escaped.
func (r renderer) renderLink(rawURL, label string) string {
	target := escapeText(strings.ReplaceAll(strings.ReplaceAll(rawURL, "|", "%7C"), " ", "%20"))
	hasLabel := label != "" && label != target
	isLinkable := !r.isPlain && hasLinkableScheme(rawURL) && len(target)+len(label) <= maxLinkBytes
	switch {
	case isLinkable && hasLabel:
		return "<" + target + "|" + label + ">"
	case isLinkable:
		return "<" + target + ">"
	case hasLabel:
		return label + " (" + escapeText(rawURL) + ")"
	}
	return escapeText(rawURL)
}

func hasLinkableScheme(rawURL string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(rawURL), ":")
	return found && (scheme == "https" || scheme == "http" || scheme == "mailto")
}
