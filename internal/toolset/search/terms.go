package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxWordBytes excludes hashes and base64 from the index.
const maxWordBytes = 40

// forEachRun calls visit with each run of letters and digits. CJK characters form separate runs, because no space
// need separate them from other scripts.
func forEachRun(text string, visit func(run string)) {
	start, isCJK := -1, false
	for i, r := range text {
		inRun, isCJKRune := classifyRune(r)
		if start >= 0 && (!inRun || isCJKRune != isCJK) {
			visit(text[start:i])
			start = -1
		}
		if inRun && start < 0 {
			start, isCJK = i, isCJKRune
		}
	}
	if start >= 0 {
		visit(text[start:])
	}
}

func classifyRune(r rune) (inRun, isCJK bool) {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9', false
	}
	if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul) {
		return true, true
	}
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark), false
}

// extractTerms returns the index terms of one run.
func extractTerms(run string) []string {
	first, _ := utf8.DecodeRuneInString(run)
	if _, isCJK := classifyRune(first); isCJK {
		return extractCJKTerms([]rune(run))
	}
	if len(run) > 2*maxWordBytes {
		return nil
	}
	parts := splitCase(norm.NFKC.String(run))
	if len(parts) > 1 {
		parts = append(parts, strings.Join(parts, "")) // GitHub is also written github
	}
	var found []string
	for _, part := range parts {
		part = strings.ToLower(part)
		if len(part) > 1 && len(part) <= maxWordBytes && !getStopWords()[part] {
			found = append(found, stemWord(part))
		}
	}
	return found
}

// splitCase splits getHTTPStatus2 into get, HTTP, Status and 2.
func splitCase(word string) []string {
	runes := []rune(word)
	var parts []string
	start := 0
	for i := 1; i < len(runes); i++ {
		before, current := runes[i-1], runes[i]
		plural := i+2 == len(runes) && runes[i+1] == 's' // URLs
		startsWord := unicode.IsUpper(current) &&
			(unicode.IsLower(before) || i+1 < len(runes) && unicode.IsLower(runes[i+1]) && !plural)
		if startsWord || unicode.IsDigit(before) != unicode.IsDigit(current) {
			parts, start = append(parts, string(runes[start:i])), i
		}
	}
	return append(parts, string(runes[start:]))
}

func stemWord(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// extractCJKTerms returns the bigrams of run, and the English translations of its dictionary words by longest match.
// A bigram that is a dictionary word yields only its translation: among English tools, a common Chinese word would
// have a high inverse document frequency and bias every query towards the Chinese tools.
func extractCJKTerms(run []rune) []string {
	var found []string
	for i := range max(len(run)-1, 1) {
		pair := string(run[i:min(i+2, len(run))])
		if english, ok := getDictionary()[pair]; ok && len(run) > 1 {
			found = append(found, english...)
		} else if !getStopWords()[pair] {
			found = append(found, pair)
		}
	}
	for i := 0; i < len(run); i++ {
		for n := min(maxEntryRunes, len(run)-i); n > 0; n-- {
			if english, ok := getDictionary()[string(run[i:i+n])]; ok {
				if n != 2 {
					found = append(found, english...)
				}
				i += n - 1
				break
			}
		}
	}
	return found
}
