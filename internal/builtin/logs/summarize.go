package logs

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/group"
	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

const maxLimit = 100_000

type summarizeArgs struct {
	scope
	Level    string `json:"level,omitempty" jsonschema:"Minimum level: fatal, error (default), warn, info, debug or all"`
	Limit    *int   `json:"limit,omitempty" jsonschema:"How many groups to return. Default: 20"`
	Interval string `json:"interval,omitempty" jsonschema:"Also count each group over time, per 5m, 1h or 1d"`
}

type summary struct {
	Lines            int                       `json:"lines"`
	Matched          int                       `json:"matched"`
	Groups           []summaryGroup            `json:"groups"`
	OmittedGroups    int                       `json:"omittedGroups"`
	OmittedEntries   int                       `json:"omittedEntries"`
	OmittedByLevel   map[string]group.Omission `json:"omittedByLevel,omitempty"`
	Ungrouped        int                       `json:"ungrouped"`
	UngroupedByLevel map[string]int            `json:"ungroupedByLevel,omitempty"`
	Warnings         []string                  `json:"warnings,omitempty"`
}

type summaryGroup struct {
	group.Group
	// PreviousCount and New compare with the period of equal length before since. They are nil if that is unknown.
	PreviousCount *int      `json:"previousCount,omitempty"`
	New           *bool     `json:"new,omitempty"`
	Timeline      *timeline `json:"timeline,omitempty"`
}

// A summarizer is the state of one call of summarize_logs.
type summarizer struct {
	filter        *filter
	bucketing     bucketing
	previousStart time.Time // the start of the period before filter.since, or zero

	table, previous   group.Table
	hasEarlierEntries bool // some file starts before filter.since
	diagnostics       diagnostics
}

type chunkSummary struct {
	batch, previous   *group.Batch
	hasEarlierEntries bool
	chunkDiagnostics
}

func (c chunkSummary) Size() int { return c.batch.Size() + c.previous.Size() }

func newSummarizer(in summarizeArgs, now time.Time) (s *summarizer, err error) {
	s = new(summarizer)
	s.filter, err = newFilter(in.scope, in.Level, "error", now)
	if err != nil {
		return nil, err
	}
	if since, end := s.filter.since, s.filter.before; !since.IsZero() {
		if end.IsZero() || end.After(now) {
			end = now
		}
		s.previousStart = since.Add(-end.Sub(since).Abs())
	}
	s.bucketing, err = newBucketing(in.Interval, s.filter.fingerprints != nil, now.Location())
	return s, err
}

func (s *server) summarize(ctx context.Context, in summarizeArgs) (*mcp.CallToolResult, error) {
	summarizer, err := newSummarizer(in, s.now())
	if err != nil {
		return nil, err
	}
	limit, err := validateRange("limit", in.Limit, 20, maxLimit)
	if err != nil {
		return nil, err
	}
	listing, err := s.catalog.List(ctx, in.Path)
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	report, err := logfile.Scan(ctx, listing.Files, s.workers, summarizer.newWorker, summarizer.merge)
	if err != nil {
		return nil, err
	}
	warnings, err := collectWarnings(listing, report)
	if err != nil {
		return nil, err
	}
	if summarizer.table.BucketCount > group.MaxBuckets {
		return nil, fmt.Errorf("the timelines have more than %d intervals; raise interval, or set since or fingerprint",
			group.MaxBuckets)
	}
	out := summarizer.buildSummary(limit)
	out.Lines, out.Warnings = report.Lines, append(warnings,
		summarizer.diagnostics.formatWarnings(summarizer.filter)...)
	return out.formatText(summarizer.filter, len(listing.Files)-report.UnreadFiles).build(out), nil
}

func (s *summarizer) newWorker(ctx context.Context) func(*logfile.Chunk) chunkSummary {
	var reader entry.Reader
	current, previous := s.table.NewCounter(), s.previous.NewCounter()
	needsTimes := s.filter.hasTimeRange() || s.bucketing.isEnabled()
	return func(c *logfile.Chunk) (out chunkSummary) {
		out.timing = c.Timing(ctx)
		if c.Index == 0 && !s.previousStart.IsZero() {
			first := findFirstTime(ctx, &reader, c)
			out.hasEarlierEntries = !first.IsZero() && first.Before(s.filter.since)
		}
		out.levels = reader.Each(c.Text(), c.Format, s.filter.minLevel, func(e *entry.Entry) {
			counter, timeLine := current, reader.FindTimeLine(e)
			var t time.Time
			if needsTimes {
				t = resolveTime(ctx, c, e.Line, timeLine)
			}
			if needsTimes && !s.filter.includesTime(t, c) {
				if t.IsZero() || t.Before(s.previousStart) || !t.Before(s.filter.since) {
					return
				}
				counter = previous
			}
			reader.Redact(e)
			fingerprint := counter.Compute(e)
			if !s.filter.includesFingerprint(fingerprint) {
				return
			}
			counter.Add(e, fingerprint, timeLine)
			if t.IsZero() && s.filter.hasTimeRange() {
				out.undatedCount++
			}
			if !t.IsZero() && counter == current && s.bucketing.isEnabled() {
				counter.AddToBucket(s.bucketing.truncate(t))
			}
		})
		out.batch, out.previous = current.TakeBatch(), previous.TakeBatch()
		return out
	}
}

func (s *summarizer) merge(ctx context.Context, c *logfile.Chunk, base int, result chunkSummary) {
	locate := func(line int, timeLine []byte) group.Location {
		return group.Location{File: c.File.Name, Line: base + line + 1, Time: resolveTime(ctx, c, line, timeLine)}
	}
	s.table.Add(result.batch, locate)
	s.previous.Add(result.previous, locate)
	s.hasEarlierEntries = s.hasEarlierEntries || result.hasEarlierEntries || s.previous.Matched > 0
	s.diagnostics.add(c, result.chunkDiagnostics, s.filter)
}

func (s *summarizer) buildSummary(limit int) *summary {
	groups, omitted := s.table.Groups(limit)
	out := &summary{
		Matched: s.table.Matched, Groups: make([]summaryGroup, len(groups)),
		OmittedByLevel: map[string]group.Omission{}, UngroupedByLevel: map[string]int{},
	}
	for level := range severity.Fatal + 1 {
		if omission := omitted[level]; omission.Groups > 0 {
			out.OmittedByLevel[level.String()] = omission
			out.OmittedGroups += omission.Groups
			out.OmittedEntries += omission.Entries
		}
		if count := s.table.Ungrouped[level]; count > 0 {
			out.UngroupedByLevel[level.String()] = count
			out.Ungrouped += count
		}
	}
	for i, g := range groups {
		out.Groups[i] = summaryGroup{Group: g, Timeline: s.bucketing.newTimeline(g.Buckets())}
	}
	if s.hasEarlierEntries {
		for i, count := range s.previous.CountMatching(groups) {
			// A full table may have dropped the group's earlier entries.
			if count > 0 || s.previous.Ungrouped[severity.Parse([]byte(groups[i].Level))] == 0 {
				out.Groups[i].PreviousCount, out.Groups[i].New = new(count), new(count == 0)
			}
		}
	}
	return out
}
