package group

import (
	"bytes"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	// MaxPatterns is the number of patterns that are stored unconditionally. Later patterns must repeat.
	MaxPatterns = 20000
	// reservedPatterns is the number of patterns of each level that a full table still stores unconditionally.
	reservedPatterns = 1000
	// The count that a new pattern needs doubles after each patternsPerStep further patterns.
	patternsPerStep = 1000
	filterWords     = 1 << 12
	maxCandidates   = 1 << 15
	// After sampleBudget bytes of samples, each sample is truncated to maxHead bytes.
	sampleBudget = 4 << 20
	// MaxBuckets limits the total number of non-empty time intervals over all patterns.
	MaxBuckets = 500_000
)

// A Location is the position and time of an entry.
type Location struct {
	File string    `json:"file"`
	Line int       `json:"line"`
	Time time.Time `json:"time,omitzero"`
}

type pattern struct {
	fingerprint Fingerprint
	level       severity.Level
	kind        patternKind
	scope       uint64 // a hash of the level and the frames; only patterns with the same scope are merged
	text        string
	frames      string
	sample      string
	count       int
	first, last Location
	lastBatch   int
	order       int           // of first appearance
	buckets     map[int64]int // by the Unix time at which the interval starts
}

// A Table accumulates batches, which must be added in file order. The zero value is ready to use.
type Table struct {
	Matched int
	// Ungrouped counts, by level, the entries whose patterns were dropped because the table was full.
	Ungrouped [severity.Fatal + 1]int
	// BucketCount exceeds MaxBuckets if some intervals were dropped.
	BucketCount int

	patterns      []*pattern
	byFingerprint map[Fingerprint]*pattern
	filter        [filterWords]uint64     // a Bloom filter for byFingerprint, which is slow when all entries differ
	levelCounts   [severity.Fatal + 1]int // of patterns
	repeatedCount int                     // the patterns that a full table admitted for their count
	candidates    []candidate
	batchCount    int
	sampleBytes   int
	pool          sync.Pool // batches available for reuse
}

// A candidate counts a pattern that first occurred after the table was full.
type candidate struct {
	check, count uint32
}

// Add merges b. locate returns the location of a line of its chunk, given the line that contains its timestamp.
func (t *Table) Add(b *Batch, locate func(line int, timeLine []byte) Location) {
	defer t.pool.Put(b)
	t.batchCount++
	for i := range b.counts {
		count := &b.counts[i]
		t.Matched += count.count
		p := t.findPattern(count.fingerprint)
		if p == nil && !t.shouldAdmit(count) {
			t.Ungrouped[count.level] += count.count
			continue
		}
		if p == nil {
			p = t.addPattern(count, b.text)
			p.first = locate(count.firstLine, count.firstTime.sliceText(b.text))
		}
		p.count += count.count
		p.last, p.lastBatch = locate(count.lastLine, count.lastTime.sliceText(b.text)), t.batchCount
	}
	for _, bucket := range b.buckets {
		p := t.byFingerprint[b.counts[bucket.index].fingerprint]
		if p == nil || t.BucketCount > MaxBuckets {
			continue
		}
		if p.buckets == nil {
			p.buckets = map[int64]int{}
		}
		p.buckets[bucket.start]++
		if p.buckets[bucket.start] == 1 {
			t.BucketCount++
		}
	}
}

func (t *Table) findPattern(fingerprint Fingerprint) *pattern {
	if t.filter[fingerprint/64%filterWords]>>(fingerprint%64)&1 == 0 {
		return nil
	}
	return t.byFingerprint[fingerprint]
}

func (t *Table) addPattern(count *patternCount, store []byte) *pattern {
	p := &pattern{
		fingerprint: count.fingerprint, level: count.level, kind: count.kind, order: len(t.patterns),
		text:   string(count.pattern.sliceText(store)),
		frames: string(count.frames.sliceText(store)),
		sample: t.formatSample(count.sample.sliceText(store)),
	}
	p.scope = xxhash.Sum64String(p.level.String() + p.frames)
	if p.kind == verbatimPattern {
		p.scope = uint64(p.fingerprint)
	}
	if t.byFingerprint == nil {
		t.byFingerprint = map[Fingerprint]*pattern{}
	}
	t.patterns, t.byFingerprint[p.fingerprint] = append(t.patterns, p), p
	t.levelCounts[p.level]++
	t.filter[p.fingerprint/64%filterWords] |= 1 << (p.fingerprint % 64)
	return p
}

func (t *Table) formatSample(entry []byte) string {
	limit := maxSample
	t.sampleBytes += len(entry)
	if t.sampleBytes > sampleBudget {
		limit = maxHead
	}
	entry = bytes.TrimRight(entry, "\r\n")
	return strings.ReplaceAll(text.Truncate(string(entry[:min(len(entry), limit+1)]), limit), "\r\n", "\n")
}

// shouldAdmit reports whether to store a new pattern. A full table still admits the first patterns of each level,
// so that a flood of errors cannot hide a fatal entry, and patterns that repeat.
func (t *Table) shouldAdmit(count *patternCount) bool {
	if len(t.patterns) < MaxPatterns || t.levelCounts[count.level] < reservedPatterns {
		return true
	}
	if t.candidates == nil {
		t.candidates = make([]candidate, maxCandidates)
	}
	c := &t.candidates[count.fingerprint%maxCandidates]
	seen := candidate{uint32(count.fingerprint >> 16), uint32(count.count)} //nolint:gosec // both fit
	if c.check == seen.check {
		seen.count += c.count
	}
	*c = seen
	if int(seen.count) < 2<<(t.repeatedCount/patternsPerStep) {
		return false
	}
	t.repeatedCount++
	return true
}
