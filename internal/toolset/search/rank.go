package search

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// A tool's score is a weighted sum of its score for the whole query, its score for the least covered clause,
	// and the best score among its server's tools.
	queryWeight  = 0.4
	clauseWeight = 0.6
	serverWeight = 0.4
	// coverageFactor is the fraction of a clause's remaining weight that its best tool removes.
	coverageFactor = 0.75
	// diversifiedCount is the number of results that are selected for clause coverage. The rest are ranked by score.
	diversifiedCount = 20
)

// Search returns the indexes of at most limit tools, best first. A tool that shares no term with query follows
// a tool of the same server that does.
func (x *Index) Search(query string, limit int) []int {
	selected := x.findByName(query)
	clauses := x.parse(query)
	base := x.computeBaseScores(clauses)
	clauseStates := make([]clauseState, len(clauses))
	var pool []int
	for i, p := range clauses {
		clauseStates[i] = clauseState{scores: x.computeScores(p), remainingWeight: 1}
		pool = append(pool, clauseStates[i].findCandidates(base)...)
	}
	slices.Sort(pool)
	pool = slices.Compact(pool)
	compareTools := func(a, b int) int {
		return cmp.Or(cmp.Compare(computeScore(b, base, clauseStates), computeScore(a, base, clauseStates)),
			cmp.Compare(a, b))
	}
	for len(pool) > 0 && len(selected) < min(limit, diversifiedCount) {
		next := slices.MinFunc(pool, compareTools)
		pool = slices.DeleteFunc(pool, func(tool int) bool { return tool == next })
		if !slices.Contains(selected, next) {
			selected = append(selected, next)
		}
		for i := range clauseStates {
			clauseStates[i].markCovered(next)
		}
	}
	if limit > diversifiedCount {
		var rest []int
		for tool, score := range base {
			if score > 0 && !slices.Contains(selected, tool) {
				rest = append(rest, tool)
			}
		}
		slices.SortFunc(rest, compareTools)
		selected = append(selected, rest...)
	}
	return selected[:max(min(limit, len(selected)), 0)]
}

// findByName returns the tools that query names. A name that is also an ordinary word must be the whole query.
func (x *Index) findByName(query string) []int {
	found := slices.Clone(x.byName[strings.TrimSpace(query)])
	for word := range strings.FieldsSeq(query[:min(len(query), maxQueryBytes)]) {
		word = strings.Trim(word, "`'\",.;:()")
		if !strings.ContainsAny(word, "_-.") && len(splitCase(word)) == 1 {
			continue
		}
		// A name that many servers share would displace the results for the rest of the query.
		for _, tool := range x.byName[word] {
			if len(x.byName[word]) <= 3 && !slices.Contains(found, tool) {
				found = append(found, tool)
			}
		}
	}
	return found
}

func (x *Index) computeScores(p clause) []float32 {
	scores := make([]float32, len(x.serverOf))
	for _, w := range p {
		weight := w.weight * x.idf[w.term]
		for _, posting := range x.postings[w.term] {
			scores[posting.tool] += weight * posting.frequency
		}
	}
	return scores
}

// computeBaseScores returns the part of each tool's score that is independent of the other selected tools.
func (x *Index) computeBaseScores(clauses []clause) []float32 {
	var combinedClause clause
	for _, w := range slices.Concat(clauses...) {
		combinedClause = combinedClause.withTerm(w)
	}
	scores := x.computeScores(combinedClause)
	bestOnServer := make([]float32, len(scores))
	for tool, server := range x.serverOf {
		if scores[tool] > bestOnServer[server] {
			bestOnServer[server] = scores[tool]
		}
	}
	for tool, server := range x.serverOf {
		scores[tool] = queryWeight*scores[tool] + serverWeight*bestOnServer[server]
	}
	return scores
}

// A clauseState is the state of one clause during selection.
type clauseState struct {
	scores          []float32 // by tool
	maxScore        float32
	remainingWeight float32
}

// findCandidates returns the diversifiedCount best tools for the clause.
func (a *clauseState) findCandidates(base []float32) []int {
	computeScore := func(tool int) float32 { return base[tool] + clauseWeight*a.scores[tool] }
	tools := make([]int, 0, diversifiedCount+1)
	var minScore float32
	for tool, score := range a.scores {
		if score > a.maxScore {
			a.maxScore = score
		}
		if v := computeScore(tool); v > minScore {
			at := len(tools)
			for at > 0 && computeScore(tools[at-1]) < v {
				at--
			}
			tools = slices.Insert(tools, at, tool)
			if len(tools) > diversifiedCount {
				tools = tools[:diversifiedCount]
				minScore = computeScore(tools[diversifiedCount-1])
			}
		}
	}
	return tools
}

func (a *clauseState) markCovered(tool int) {
	relativeScore := a.scores[tool] / a.maxScore
	a.remainingWeight *= 1 - coverageFactor*relativeScore*relativeScore
}

func computeScore(tool int, base []float32, clauseStates []clauseState) float32 {
	var maxScore float32
	for _, a := range clauseStates {
		maxScore = max(maxScore, a.scores[tool]*a.remainingWeight)
	}
	return base[tool] + clauseWeight*maxScore
}
