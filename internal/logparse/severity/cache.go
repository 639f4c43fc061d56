package severity

import (
	"encoding/binary"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

const maxHeaders = 8

// A Cache memoizes Classify for lines with a level label. A label depends only on the header that precedes it,
// and headers differ mostly in their digits, so a few masked 8-byte comparisons usually find the result.
type Cache struct {
	headers     [maxHeaders]header
	byLabel     [256]uint8 // the index of the newest header for each result of hashLabel
	labelStart  int        // of the newest header
	oldestIndex int
	misses      int
}

// A header is the prefix of a line up to and including its label.
type header struct {
	size           int
	classification Classification
	words          [headerSize/8 + 4]struct{ bits, mask uint64 }
}

// Get returns the classification of an earlier line with the same header, or nil.
func (c *Cache) Get(line []byte) *Classification {
	// Most formats have the label at a fixed offset, so its letters select the header without a search.
	if c.labelStart+4 <= len(line) {
		if h := &c.headers[c.byLabel[hashLabel(line[c.labelStart:])]%maxHeaders]; h.matches(line) {
			c.misses = 0
			return &h.classification
		}
	}
	for i := range c.headers {
		h := &c.headers[i]
		if h.size == 0 {
			break
		}
		// words[0] covers the label, so it rejects most mismatches.
		if h.size <= len(line) && binary.LittleEndian.Uint64(line[h.size-8:])&h.words[0].mask == h.words[0].bits &&
			h.matches(line) {
			c.misses = 0
			return &h.classification
		}
	}
	return nil
}

func hashLabel(label []byte) uint32 { return binary.LittleEndian.Uint32(label) * 0x9E3779B1 >> 24 }

func (h *header) matches(line []byte) bool {
	if h.size == 0 || h.size > len(line) {
		return false
	}
	differingBits := binary.LittleEndian.Uint64(line[h.size-8:])&h.words[0].mask ^ h.words[0].bits
	for i, at := 1, 0; at+8 < h.size; i, at = i+1, at+8 {
		differingBits |= binary.LittleEndian.Uint64(line[at:])&h.words[i].mask ^ h.words[i].bits
	}
	return differingBits == 0
}

// Put stores v, the result of Classify, for the header of line.
func (c *Cache) Put(line []byte, v Classification) {
	size := max(v.End+lookAhead, 8)
	c.misses++
	if v.Source != Label || size > min(len(line), headerSize) || c.misses > 16 && c.misses%16 != 0 {
		return // after many consecutive misses, store only every 16th header
	}
	// After an upper-case label between spaces, the next byte does not affect the result.
	if line[v.End] == ' ' && ascii.IsUpper(line[v.End-1]) && v.End >= 7 && ascii.At(line, v.Start-1) == ' ' {
		size--
	}
	h := &c.headers[c.oldestIndex]
	if v.Start+4 <= len(line) {
		c.labelStart = v.Start
		c.byLabel[hashLabel(line[v.Start:])] = uint8(c.oldestIndex) //nolint:gosec // below maxHeaders
	}
	c.oldestIndex = (c.oldestIndex + 1) % len(c.headers)
	h.size, h.classification = size, v
	for i := 0; i*8 < size; i++ {
		at := (i - 1) * 8
		if i == 0 {
			at = size - 8
		}
		mask := ^uint64(0)
		for n, char := range line[at : at+8] {
			if ascii.IsDigit(char) && (at+n < v.Start || at+n >= v.End) {
				mask &^= 0x0F << (8 * n) // matches any digit, and :;<=>? which have the same high nibble
			}
		}
		h.words[i].bits, h.words[i].mask = binary.LittleEndian.Uint64(line[at:])&mask, mask
	}
}
