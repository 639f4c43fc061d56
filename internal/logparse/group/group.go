package group

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// A Group is a set of entries with the same template and stack frames.
type Group struct {
	ID           string   `json:"id"`
	Template     string   `json:"template"`
	Level        string   `json:"level"`
	Count        int      `json:"count"`
	First        Location `json:"first"`
	Last         Location `json:"last"`
	Sample       string   `json:"sample"`
	Frames       []string `json:"frames,omitempty"`
	Fingerprints []string `json:"fingerprints"`

	patterns []*pattern
}

// An Omission counts the groups of one level that a limit excludes, and their entries.
type Omission struct {
	Groups  int `json:"groups"`
	Entries int `json:"entries"`
}

// Groups clusters the patterns, and returns the first limit groups by descending level and then count.
func (t *Table) Groups(limit int) (groups []Group, omitted [severity.Fatal + 1]Omission) {
	clusters := clusterPatterns(t.patterns)
	slices.SortStableFunc(clusters, func(a, b *cluster) int {
		return cmp.Or(cmp.Compare(b.patterns[0].level, a.patterns[0].level), cmp.Compare(b.count, a.count))
	})
	groups = make([]Group, 0, min(limit, len(clusters)))
	templateCounts := map[string]int{}
	for i, c := range clusters {
		if i < limit {
			groups = append(groups, c.newGroup())
			templateCounts[groups[i].Template]++
		} else {
			omitted[c.patterns[0].level].Groups++
			omitted[c.patterns[0].level].Entries += c.count
		}
	}
	for i := range groups { // templates become the titles of issues, so two bugs need two templates
		if g := &groups[i]; templateCounts[g.Template] > 1 && len(g.Frames) > 0 {
			g.Template += " | at " + g.Frames[0]
		}
	}
	return groups, omitted
}

func (c *cluster) newGroup() Group {
	first := slices.MinFunc(c.patterns, func(a, b *pattern) int { return cmp.Compare(a.order, b.order) })
	last := slices.MaxFunc(c.patterns, func(a, b *pattern) int {
		return cmp.Or(cmp.Compare(a.lastBatch, b.lastBatch), cmp.Compare(a.last.Line, b.last.Line))
	})
	g := Group{
		Template: c.formatTemplate(), Level: first.level.String(), Count: c.count,
		First: first.first, Last: last.last, Sample: first.sample, patterns: c.patterns,
	}
	for frame := range strings.Lines(first.frames) {
		g.Frames = append(g.Frames, strings.ToValidUTF8(strings.TrimSuffix(frame, "\n"), "…"))
	}
	slices.SortStableFunc(c.patterns, func(a, b *pattern) int { return cmp.Compare(b.count, a.count) })
	for _, p := range c.patterns {
		g.Fingerprints = append(g.Fingerprints, p.fingerprint.String())
	}
	g.ID = g.Fingerprints[0]
	return g
}

// Buckets returns the counts that Counter.AddToBucket recorded for g, by the Unix time at which the interval starts.
func (g *Group) Buckets() map[int64]int {
	buckets := map[int64]int{}
	for _, p := range g.patterns {
		for start, count := range p.buckets {
			buckets[start] += count
		}
	}
	return buckets
}

// CountMatching returns, for each of groups, the number of entries in t that would belong to it. The groups come
// from another table, such as that of a later period.
func (t *Table) CountMatching(groups []Group) []int {
	patterns := slices.Clone(t.patterns)
	for _, g := range groups {
		patterns = append(patterns, g.patterns...)
	}
	totals := map[Fingerprint]int{}
	for _, c := range clusterPatterns(patterns) {
		total := 0
		for _, p := range c.patterns {
			if t.byFingerprint[p.fingerprint] == p {
				total += p.count
			}
		}
		for _, p := range c.patterns {
			totals[p.fingerprint] = total
		}
	}
	counts := make([]int, len(groups))
	for i, g := range groups {
		for _, p := range g.patterns {
			counts[i] = max(counts[i], totals[p.fingerprint])
		}
	}
	return counts
}
