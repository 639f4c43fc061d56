package logs

import (
	"bytes"
	"context"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/group"
	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
	"github.com/patchbay-mcp/patchbay/internal/logparse/match"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// A chunkMatches contains the matches of one chunk, with line numbers relative to that chunk.
type chunkMatches struct {
	total, size   int
	matches       []lineMatch
	firstLineHash uint32 // set for the first chunk of a file
	chunkDiagnostics
}

func (c chunkMatches) Size() int { return c.size }

func (c *chunkMatches) add(m lineMatch) {
	const overheadBytes = 100
	c.matches = append(c.matches, m)
	c.size += len(m.Text) + overheadBytes
}

// A lineStatus is the result of the filter for the entry that a line belongs to.
type lineStatus int8

const (
	excluded lineStatus = iota
	included
	includedWithoutTime
)

// A searchWorker searches chunks in one goroutine.
type searchWorker struct {
	*search
	finder        *match.Finder
	reader        entry.Reader
	fingerprinter group.Fingerprinter
	statuses      []lineStatus // by line of the current chunk
}

func (s *search) newWorker(ctx context.Context) func(*logfile.Chunk) chunkMatches {
	w := &searchWorker{search: s, finder: s.query.NewFinder()}
	return func(c *logfile.Chunk) (out chunkMatches) {
		limit := s.cursor.getMatchLimit(c, s.limit+1)
		if s.isPageFull.Load() {
			limit = 0
		}
		if s.listsEntries {
			w.findEntries(ctx, c, limit, &out)
		} else if w.finder.MayMatch(c.UnredactedText()) {
			w.findLines(ctx, c, limit, &out)
		}
		if c.Index == 0 && limit > 0 && (len(out.matches) > 0 || !c.IsLast()) {
			out.firstLineHash = hashLine(entry.FirstLine(c.Text()))
		}
		if c.Index == 0 && c.File == s.cursor.file {
			out.firstLineHash = s.cursor.firstLineHash
		}
		return out
	}
}

// eachIncludedEntry calls visit with each entry of c that passes the filter.
func (w *searchWorker) eachIncludedEntry(
	ctx context.Context, c *logfile.Chunk, out *chunkMatches, visit func(*entry.Entry, lineStatus),
) {
	counts := w.reader.Each(c.Text(), c.Format, w.filter.minLevel, func(e *entry.Entry) {
		status := included
		if w.filter.hasTimeRange() {
			out.timing = c.Timing(ctx)
			t := resolveTime(ctx, c, e.Line, w.reader.FindTimeLine(e))
			if !w.filter.includesTime(t, c) {
				return
			}
			if t.IsZero() {
				status = includedWithoutTime
			}
		}
		if w.filter.fingerprints != nil {
			w.reader.Redact(e)
			if !w.filter.includesFingerprint(w.fingerprinter.Compute(e)) {
				return
			}
		}
		visit(e, status)
	})
	if w.filter.minLevel != severity.None {
		out.levels = counts
	}
}

// findEntries counts the entries that pass the filter, and returns the first lines of up to limit of them.
func (w *searchWorker) findEntries(ctx context.Context, c *logfile.Chunk, limit int, out *chunkMatches) {
	var rawLine []byte
	linesRead, next := 0, 0
	w.eachIncludedEntry(ctx, c, out, func(e *entry.Entry, status lineStatus) {
		out.total++
		if status == includedWithoutTime {
			out.undatedCount++
		}
		if len(out.matches) >= limit || e.Line < linesRead { // a batch has several entries on one line
			return
		}
		for ; linesRead <= e.Line; linesRead++ {
			rawLine, next = format.LineAt(c.Text(), next)
		}
		text := formatExcerpt(entry.FirstLine(e.Text), 0)
		out.add(lineMatch{File: c.File.Name, Line: e.Line + 1, Text: text, lineHash: hashLine(rawLine)})
	})
}

// findLines counts the lines that match the query and pass the filter, and returns up to limit of them.
func (w *searchWorker) findLines(ctx context.Context, c *logfile.Chunk, limit int, out *chunkMatches) {
	text, isFiltered := c.Text(), !w.filter.selectsAll()
	if isFiltered {
		w.statuses = append(w.statuses[:0], make([]lineStatus, c.Lines)...)
		w.eachIncludedEntry(ctx, c, out, func(e *entry.Entry, status lineStatus) {
			w.reader.EachLine(e, func(index int) { w.statuses[index] = status })
		})
	}
	index, countedOffset := 0, 0
	w.finder.EachMatch(text, func(start int, line []byte) {
		if isFiltered || out.total < limit {
			index, countedOffset = index+bytes.Count(text[countedOffset:start], []byte("\n")), start
		}
		if isFiltered && w.statuses[index] == excluded {
			return
		}
		if isFiltered && w.statuses[index] == includedWithoutTime {
			out.undatedCount++
		}
		out.total++
		if out.total <= limit {
			excerpt := excerptAround(line, w.finder.Index)
			out.add(lineMatch{File: c.File.Name, Line: index + 1, Text: excerpt, lineHash: hashLine(line)})
		}
	})
}
