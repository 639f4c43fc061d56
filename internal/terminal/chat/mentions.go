package chat

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
)

// mentionPattern excludes an @ after an ASCII word character, as in an email address. Chinese text needs no space.
var mentionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^\w.+@/-])[@＠](?:"([^"\n]+)"|([^\s"@＠，。；！？、]+))`)
})

// parseMentions returns the distinct names that follow an @ in typed.
func parseMentions(inputText string) []string {
	var found []string
	for _, match := range mentionPattern().FindAllStringSubmatch(inputText, -1) {
		if mention := match[1] + match[2]; !slices.Contains(found, mention) {
			found = append(found, mention)
		}
	}
	return found
}

const trailingPunctuation = ".,;:!?)'`"

// findFile returns the longest prefix of mention that is an existing path and ends at a word boundary.
func findFile(mention string) (name string, ok bool) {
	const maxPathLength = 1024
	runes := []rune(mention)
	for end := min(len(runes), maxPathLength); end > 0; end-- {
		name, rest := string(runes[:end]), string(runes[end:])
		atBoundary := strings.Trim(rest, trailingPunctuation) == "" ||
			runes[end] > unicode.MaxLatin1 && !strings.ContainsAny(rest, "./\\")
		if info, err := os.Stat(appdir.ExpandHome(name)); atBoundary && err == nil && (rest == "" || !info.IsDir()) {
			return name, true
		}
	}
	return "", false
}
