package redact

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// PlaceholderPrefix starts every placeholder.
const PlaceholderPrefix = "[redacted:"

// UnnamedPlaceholder is the placeholder in conversations that were saved before placeholders had names.
const UnnamedPlaceholder = "[redacted]"

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[redacted:[\w.-]+\]`) })

// FormatPlaceholder returns the text that replaces the credential called name.
func FormatPlaceholder(name string) string { return PlaceholderPrefix + sanitizeName(name) + "]" }

func sanitizeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf || !isToken(byte(r)) {
			return '_'
		}
		return r
	}, strings.TrimLeft(name, "-"))
	return cmp.Or(name, "credential")
}

// FindPlaceholder returns a placeholder in the strings of the JSON data, or "". It matches any name, because a
// resumed conversation can contain the placeholders of credentials that are no longer configured.
func FindPlaceholder(data []byte) (placeholder string) {
	if bytes.Contains(data, []byte("redacted")) {
		rawjson.MapStrings(data, func(s string) string {
			placeholder = cmp.Or(placeholder, placeholderPattern().FindString(s))
			return s
		})
	}
	return placeholder
}

// ExplainRejection tells a model why its call with placeholder was not sent, and what it can do instead. Sending the
// placeholder would overwrite the credential, and substituting the credential would let a model send it anywhere.
func ExplainRejection(placeholder string) string {
	return fmt.Sprintf("The call was not sent: its arguments contain %s, which is a placeholder for a hidden "+
		"credential and not its value. Leave the placeholder out. To change a file that contains the credential, "+
		"edit only the text around it, and do not rewrite the whole file.", placeholder)
}
