package text

import (
	"html"
	"regexp"
	"strings"
)

// SummarizeHTML returns a description with the page's title if body is an HTML page, and otherwise body. It is for
// error responses, which proxies send as HTML.
func SummarizeHTML(body string) string {
	if !regexp.MustCompile(`(?i)^[\s\x{feff}]*<(!doctype html|html|head|body)\b`).MatchString(body) {
		return body
	}
	title := regexp.MustCompile(`(?is)<(?:title|h1)[^>]*>\s*([^<\s][^<]*)`).FindStringSubmatch(body)
	if title == nil {
		return "an HTML page"
	}
	return "an HTML page: " + strings.Join(strings.Fields(html.UnescapeString(title[1])), " ")
}
