package search

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxQueryBytes = 4000 // bytes
	maxClauses    = 12
	// valueWeight applies to the terms of a value such as a path, which are less relevant than the other words.
	valueWeight = 0.3
	// charWeight applies to the bigrams that contain a single Chinese character of the query.
	charWeight = 0.3
)

// A clause contains the terms of one request in a query.
type clause []weightedTerm

type weightedTerm struct {
	term   int32
	weight float32
}

var (
	getClauseSeparator = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)[.?!;,]\s|[\n。？！；，]|\s(?:and|then|also|\+)\s|然后|并且|以及|接着|最后|同时|并把|并将|再把`)
	})
	// getValuePattern matches a URL, a path or a file name.
	getValuePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:https?://|www\.)[!-~]*[\w/]|(?:\B[.~]*/|\b[A-Za-z]:\\)[\w./\\-]*\w|` +
			`\b[\w-]{2,}\.[a-z]{2,4}\b`)
	})
)

// parse splits a query at its sentences and conjunctions.
func (x *Index) parse(query string) []clause {
	var clauses []clause
	for _, text := range getClauseSeparator().Split(query[:min(len(query), maxQueryBytes)], maxClauses) {
		var p clause
		for _, found := range getValuePattern().FindAllString(text, -1) {
			p = x.addTerms(p, found, valueWeight)
			p = x.addTerms(p, describeValue(found), 1)
		}
		p = x.addTerms(p, getValuePattern().ReplaceAllString(text, " "), 1)
		if len(p) > 0 {
			clauses = append(clauses, p)
		}
	}
	return clauses
}

// describeValue returns the words that are likely in the description of a tool that accepts value.
func describeValue(value string) string {
	switch {
	case strings.Contains(value, "://") || strings.HasPrefix(value, "www."):
		return "url"
	case !strings.ContainsAny(value, `/\`):
		return value // may also be a product name or SERVER.TOOL
	case path.Ext(value) == "":
		return "path " + path.Base(value)
	default:
		return "file " + path.Ext(value)
	}
}

func (x *Index) addTerms(p clause, text string, weight float32) clause {
	previous := ""
	forEachRun(text, func(run string) {
		found := extractTerms(run)
		if previous != "" && len(found) > 0 {
			found = append(found, stemWord(strings.ToLower(previous+run))) // "screen shot" is also written as one word
		}
		for _, term := range found {
			if id, ok := x.ids[term]; ok {
				p = p.withTerm(weightedTerm{id, weight})
			}
		}
		if char, size := utf8.DecodeRuneInString(run); size == len(run) && getDictionary()[run] == nil {
			for _, id := range x.bigrams[char] {
				p = p.withTerm(weightedTerm{id, weight * charWeight})
			}
		}
		previous = run
		if len(found) == 0 {
			previous = ""
		}
	})
	return p
}

func (p clause) withTerm(w weightedTerm) clause {
	if i := slices.IndexFunc(p, func(existingTerm weightedTerm) bool { return existingTerm.term == w.term }); i >= 0 {
		p[i].weight = max(p[i].weight, w.weight)
		return p
	}
	return append(p, w)
}
