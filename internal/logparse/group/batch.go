package group

import (
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

const (
	maxSample = 2000
	maxHead   = 400 // bytes kept of a text line that is needed only for its timestamp
)

// A Batch contains the pattern counts of one chunk.
type Batch struct {
	counts  []patternCount
	buckets []bucketEntry
	text    []byte // the backing store of the spans in counts
}

type span struct{ start, end int32 }

func (s span) sliceText(text []byte) []byte { return text[s.start:s.end] }

type patternCount struct {
	fingerprint             Fingerprint
	level                   severity.Level
	kind                    patternKind
	count                   int
	firstLine, lastLine     int
	pattern, frames, sample span
	firstTime, lastTime     span // the lines that contain the timestamps
}

// A bucketEntry assigns one entry of counts[index] to an interval of time.
type bucketEntry struct {
	index int
	start int64
}

// Size returns the approximate memory use of the batch in bytes.
func (b *Batch) Size() int { return cap(b.text) + 80*cap(b.counts) + 16*cap(b.buckets) }

func (b *Batch) store(text []byte) span {
	b.text = append(b.text, text...)
	return span{int32(len(b.text) - len(text)), int32(len(b.text))} //nolint:gosec // a chunk is far below 2 GiB
}

// A Counter builds batches. It is not safe for concurrent use.
type Counter struct {
	Fingerprinter
	pool  *sync.Pool
	batch Batch
	// slots is an open-addressing hash table of 1-based indexes into batch.counts. A map is too slow when all
	// entries differ.
	slots     []int32
	lastTimes [][]byte       // parallel to batch.counts; nil while a pattern has one entry
	longLines map[*byte]span // the long time lines that batch.text already contains
	lastIndex int            // of the pattern that Add counted last
}

// NewCounter returns a Counter whose batches can be added to t.
func (t *Table) NewCounter() *Counter {
	return &Counter{pool: &t.pool, slots: make([]int32, 1<<10), longLines: map[*byte]span{}}
}

// Add counts e, for which the last call of Compute returned fingerprint. timeLine contains the timestamp of e, and
// must stay valid until TakeBatch.
func (c *Counter) Add(e *entry.Entry, fingerprint Fingerprint, timeLine []byte) {
	b := &c.batch
	slot := c.findSlot(fingerprint)
	if *slot > 0 {
		c.lastIndex = int(*slot - 1)
		b.counts[c.lastIndex].count++
		b.counts[c.lastIndex].lastLine, c.lastTimes[c.lastIndex] = e.Line, timeLine
		return
	}
	count := patternCount{
		fingerprint: fingerprint, level: e.Level, kind: c.kind, count: 1, firstLine: e.Line, lastLine: e.Line,
		pattern: b.store(c.getPattern(c.patternEnd)),
		frames:  b.store(c.message.Frames),
		sample:  b.store(e.Text[:min(len(e.Text), maxSample+len("\r\n")+1)]),
	}
	if len(timeLine) > 0 && len(timeLine) <= min(len(e.Text), maxSample) && &timeLine[0] == &e.Text[0] {
		count.firstTime = span{count.sample.start, count.sample.start + int32(len(timeLine))} //nolint:gosec // short
	} else {
		count.firstTime = c.storeTimeLine(timeLine)
	}
	count.lastTime = count.firstTime
	c.lastIndex, b.counts, c.lastTimes = len(b.counts), append(b.counts, count), append(c.lastTimes, nil)
	*slot = int32(len(b.counts)) //nolint:gosec // fewer than the lines of a chunk
	if len(b.counts) > len(c.slots)/4 {
		c.slots = make([]int32, 4*len(c.slots))
		for i := range b.counts {
			*c.findSlot(b.counts[i].fingerprint) = int32(i + 1) //nolint:gosec // likewise
		}
	}
}

// AddToBucket counts the entry of the last call of Add in the interval that begins at the Unix time start.
func (c *Counter) AddToBucket(start int64) {
	c.batch.buckets = append(c.batch.buckets, bucketEntry{c.lastIndex, start})
}

func (c *Counter) findSlot(fingerprint Fingerprint) *int32 {
	mask := Fingerprint(len(c.slots) - 1) //nolint:gosec // slots is not empty
	for i := fingerprint; ; i++ {
		slot := &c.slots[i&mask]
		if *slot == 0 || c.batch.counts[*slot-1].fingerprint == fingerprint {
			return slot
		}
	}
}

// storeTimeLine stores a long JSON line only once, because many entries without a timestamp can refer to it.
func (c *Counter) storeTimeLine(line []byte) span {
	if len(line) <= maxHead || !jsonfield.IsObject(line) {
		return c.batch.store(line[:min(len(line), maxHead)])
	}
	stored, ok := c.longLines[&line[0]]
	if !ok {
		stored = c.batch.store(line)
		c.longLines[&line[0]] = stored
	}
	return stored
}

// TakeBatch returns the counts and resets the counter.
func (c *Counter) TakeBatch() *Batch {
	for i, line := range c.lastTimes {
		if line != nil {
			c.batch.counts[i].lastTime = c.storeTimeLine(line)
		}
	}
	pooledBatch, ok := c.pool.Get().(*Batch)
	if !ok {
		pooledBatch = new(Batch)
	}
	clear(c.slots)
	clear(c.longLines)
	c.lastTimes = c.lastTimes[:0]
	*pooledBatch, c.batch = c.batch, Batch{pooledBatch.counts[:0], pooledBatch.buckets[:0], pooledBatch.text[:0]}
	return pooledBatch
}
