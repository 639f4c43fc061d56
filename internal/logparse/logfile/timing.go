package logfile

import (
	"bytes"
	"context"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// Timing describes the timestamps of one file.
type Timing struct {
	*timestamp.Calendar
	// IsMostlyUndated is set if most entries at the start of the file have no recognisable timestamp.
	IsMostlyUndated bool
}

// A lazyTiming infers a file's Timing on first use, because a search without a time range needs none.
type lazyTiming struct {
	once   sync.Once
	sample []byte
	timing Timing
}

// Position returns the position in the file of the line with the given index in c.
func (c *Chunk) Position(line int) timestamp.Position {
	return timestamp.Position(c.Index)<<32 | timestamp.Position(line)
}

// Timing returns the Timing of the chunk's file. If the start of the file leaves the year, the date or the order of
// day and month open, the first call reads the file once more.
func (c *Chunk) Timing(ctx context.Context) *Timing {
	c.timing.once.Do(func() {
		const quickSampleSize = 2 << 10
		sample := c.timing.sample
		var scan *timingScan
		for _, size := range []int{quickSampleSize, len(sample)} {
			scan = newTimingScan(c)
			scan.addChunk(&Chunk{Format: c.Format}, trimToLines(sample, size))
			if !scan.inference.NeedsMore() && !scan.isMostlyUndated() && scan.entryCount >= 5 {
				break
			}
		}
		c.timing.timing.IsMostlyUndated = scan.isMostlyUndated()
		if isWholeFile := c.Index == 0 && c.last && c.size <= len(sample); scan.inference.NeedsMore() && !isWholeFile {
			scan = newTimingScan(c)
			_, _ = Each(ctx, c.File, func(chunk *Chunk, _ int) bool { // the caller's own scan reports errors
				scan.addChunk(chunk, chunk.Text())
				return scan.inference.NeedsMore()
			})
		}
		c.timing.timing.Calendar, c.timing.sample = scan.inference.Finish(), nil
	})
	return &c.timing.timing
}

// trimToLines returns the complete lines among the first size bytes of text, or all of a shorter text.
func trimToLines(text []byte, size int) []byte {
	if len(text) <= size {
		return text
	}
	return text[:bytes.LastIndexByte(text[:size], '\n')+1]
}

type timingScan struct {
	inference              *timestamp.Inference
	reader                 entry.Reader
	entryCount, datedCount int
}

func newTimingScan(c *Chunk) *timingScan {
	return &timingScan{inference: timestamp.NewInference(c.File.options.Time, c.Modified)}
}

func (s *timingScan) isMostlyUndated() bool { return s.datedCount*2 < s.entryCount }

func (s *timingScan) addChunk(c *Chunk, text []byte) {
	if c.Index > 0 && len(text) > 1 { // most chunks of a large file lie within one day
		lastLine := text[bytes.LastIndexByte(text[:len(text)-1], '\n')+1:]
		first, last := timestamp.Parse(entry.FirstLine(text)), timestamp.Parse(lastLine)
		if first.HasSameDate(&last) {
			s.inference.Add(&first, c.Position(0))
			return
		}
	}
	s.reader.Each(text, c.Format, severity.None, func(e *entry.Entry) {
		t := timestamp.Parse(s.reader.OwnTimeLine(e))
		s.inference.Add(&t, c.Position(e.Line))
		s.entryCount++
		if !t.IsZero() {
			s.datedCount++
		}
	})
}
