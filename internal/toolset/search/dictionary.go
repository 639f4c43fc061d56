package search

import (
	_ "embed"
	"strings"
	"sync"
)

// maxEntryRunes is the maximum length of a word in chinese.txt.
const maxEntryRunes = 5

//go:embed chinese.txt
var chinese string

//go:embed stopwords.txt
var stopList string

// getDictionary maps Chinese words to English terms. It applies to both tools and queries, so a query in either
// language finds tools that are described in the other.
var getDictionary = sync.OnceValue(func() map[string][]string {
	entries := map[string][]string{}
	for line := range strings.Lines(chinese) {
		words, translations, _ := strings.Cut(line, "=")
		for word := range strings.FieldsSeq(words) {
			for translation := range strings.FieldsSeq(translations) {
				entries[word] = append(entries[word], stemWord(translation))
			}
		}
	}
	return entries
})

var getStopWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(stopList) {
		words[word] = true
	}
	return words
})
