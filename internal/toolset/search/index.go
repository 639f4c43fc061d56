// Package search ranks tools for a query in English or Chinese. It scores the fields of each definition with BM25F,
// and selects tools so that each clause of the query is covered.
package search

import (
	"math"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// A Tool is an indexed document.
type Tool struct {
	Server, Name, Description string
	Schema                    []byte
}

// An Index answers queries. It is safe for concurrent use.
type Index struct {
	ids      map[string]int32 // by term
	bigrams  map[rune][]int32 // by CJK character: the first terms that contain it
	postings [][]posting      // by term, in tool order
	idf      []float32        // by term: the inverse document frequency
	serverOf []int            // by tool: the index of its server's first tool
	byName   map[string][]int // by bare or qualified tool name
}

// A posting is the saturated frequency of a term in a tool, between 0 and 1.
type posting struct {
	tool      int32
	frequency float32
}

// A field contains the BM25F parameters of one part of a definition.
type field struct {
	weight        float32
	averageLength float32 // in terms
}

const (
	saturation   = 2.5  // BM25's k1
	lengthBias   = 0.5  // BM25's b
	maxTextBytes = 4000 // the number of indexed bytes of one description
	maxBigrams   = 32
)

// New indexes tools. serverDescriptions maps a server's name to its description.
func New(tools []Tool, serverDescriptions map[string]string) *Index {
	b := builder{
		Index: &Index{ids: map[string]int32{}, bigrams: map[rune][]int32{}, byName: map[string][]int{}},
		runs:  map[string][]int32{},
	}
	firstOf := map[string]int{}
	for i, tool := range tools {
		summary, rest := text.CutFirstSentence(tool.Description)
		if _, ok := firstOf[tool.Server]; !ok {
			firstOf[tool.Server] = i
		}
		b.serverOf = append(b.serverOf, firstOf[tool.Server])
		for _, name := range []string{tool.Name, tool.Server + "__" + tool.Name, tool.Server + "." + tool.Name} {
			b.byName[name] = append(b.byName[name], i)
		}
		b.add(field{3, 3}, tool.Name)
		b.add(field{1.5, 2}, tool.Server)
		b.add(field{1.5, 10}, summary)
		b.add(field{0.5, 30}, rest)
		b.add(field{0.4, 30}, getParameterTexts(tool.Schema)...)
		b.add(field{0.3, 30}, serverDescriptions[tool.Server][:min(len(serverDescriptions[tool.Server]), 500)])
		b.finish(int32(i))
	}
	for _, list := range b.postings {
		documentCount := float64(len(list))
		b.idf = append(b.idf, float32(math.Log(1+(float64(len(tools))-documentCount+0.5)/(documentCount+0.5))))
	}
	return b.Index
}

type builder struct {
	*Index
	runs           map[string][]int32 // caches the term IDs of each run
	frequency      []float32          // by term, for the current tool
	touchedIndexes []int32
	scratch        []int32
}

func (b *builder) add(f field, texts ...string) {
	found := b.scratch[:0]
	for _, text := range texts {
		forEachRun(text[:min(len(text), maxTextBytes)],
			func(run string) { found = append(found, b.getTermIDs(run)...) })
	}
	weight := f.weight / (1 - lengthBias + lengthBias*float32(len(found))/f.averageLength)
	for _, id := range found {
		if b.frequency[id] == 0 {
			b.touchedIndexes = append(b.touchedIndexes, id)
		}
		b.frequency[id] += weight
	}
	b.scratch = found
}

func (b *builder) getTermIDs(run string) []int32 {
	ids, ok := b.runs[run]
	if ok {
		return ids
	}
	for _, term := range extractTerms(run) {
		id, ok := b.ids[term]
		if !ok {
			id = int32(len(b.postings))
			b.ids[term], b.postings, b.frequency = id, append(b.postings, nil), append(b.frequency, 0)
			for _, char := range term {
				if _, isCJK := classifyRune(char); isCJK && len(b.bigrams[char]) < maxBigrams {
					b.bigrams[char] = append(b.bigrams[char], id)
				}
			}
		}
		ids = append(ids, id)
	}
	b.runs[run] = ids
	return ids
}

func (b *builder) finish(tool int32) {
	for _, id := range b.touchedIndexes {
		b.postings[id] = append(b.postings[id], posting{tool, b.frequency[id] / (b.frequency[id] + saturation)})
		b.frequency[id] = 0
	}
	b.touchedIndexes = b.touchedIndexes[:0]
}

// getParameterTexts returns the names, descriptions and enum values of the properties in schema.
func getParameterTexts(schema []byte) []string {
	var texts []string
	for _, property := range rawjson.Members(rawjson.Get(schema, "properties")) {
		texts = append(texts, property.Key, rawjson.String(rawjson.Get(property.Value, "description")),
			string(rawjson.Get(property.Value, "enum")))
	}
	return texts
}
