// Package substring implements fast literal and multi-pattern substring search.
package substring

import (
	"cmp"
	"encoding/binary"
	"math/bits"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// MinPatternLength is the minimum length in bytes of a pattern in a Set.
const MinPatternLength = 3

const (
	gramSize  = 4
	maxStride = 15
	foldBits  = 0x20202020 // converts four ASCII letters to lower case
)

// A Set searches for several patterns at once, ignoring ASCII case. It hashes a 4-gram at every stride-th
// position, which overlaps every occurrence, and compares patterns only where the hash matches.
type Set struct {
	grams    [1 << 16]uint8  // a Bloom filter: 16 bits of the hash select the byte, and 3 more the bit
	offsets  [1 << 12]uint16 // bit k is set if a pattern may start k-1 bytes before the gram
	byPrefix [256][]pattern
	stride   int
}

type pattern struct {
	text  string // in lower case
	head  uint32 // the first three bytes, folded
	index int
}

// NewSet returns a Set of patterns, each of at least MinPatternLength bytes. Longer patterns allow a longer stride.
func NewSet(patterns ...string) *Set {
	s := &Set{stride: maxStride}
	for _, text := range patterns {
		s.stride = min(s.stride, max(2, len(text)-gramSize+1))
	}
	for index, text := range patterns {
		lowercase := []byte(text)
		for i, c := range lowercase {
			lowercase[i] = ascii.ToLower(c)
		}
		bucket := &s.byPrefix[hashGram(loadPrefix(lowercase))>>24]
		*bucket = append(*bucket, pattern{string(lowercase), loadPrefix(lowercase), index})
		if len(lowercase) > gramSize {
			for offset := range s.stride {
				s.indexGram(lowercase[offset:], offset)
			}
		} else {
			s.indexShortPattern(lowercase)
		}
	}
	return s
}

func (s *Set) indexGram(gram []byte, offset int) {
	h := hashGram(binary.LittleEndian.Uint32(gram))
	s.grams[h>>16] |= 1 << (h >> 13 & 7)
	s.offsets[h>>20] |= 1 << (offset + 1)
}

// indexShortPattern indexes a pattern of at most gramSize bytes, padded with every possible adjacent byte.
func (s *Set) indexShortPattern(w []byte) {
	for c := range byte(255) {
		s.indexGram([]byte{w[0], w[1], w[2], cmp.Or(ascii.At(w, 3), c)}, 0)
		s.indexGram([]byte{c, w[0], w[1], w[2]}, -1)
	}
}

func hashGram(gram uint32) uint32 { return (gram | foldBits) * 0x9E3779B1 }

func loadPrefix(text []byte) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | foldBits
}

// Find calls accept with the pattern index and the offset of each match in text[from:], from left to right.
// It returns the offset of the first match for which accept returns true, or -1.
func (s *Set) Find(text []byte, from int, accept func(index, at int) bool) int {
	i := s.skip(text, from)
	for ; i+gramSize <= len(text); i = s.skip(text, i+s.stride) {
		for offsets := s.offsets[hashGram(binary.LittleEndian.Uint32(text[i:]))>>20]; offsets != 0; {
			k := bits.Len16(offsets) - 1
			offsets &^= 1 << k
			if at := i + 1 - k; at >= from && s.matchAt(text, at, k, accept) {
				return at
			}
		}
	}
	if i+MinPatternLength == len(text) && s.matchAt(text, i, 1, accept) { // fewer than gramSize bytes remain
		return i
	}
	return -1
}

func (s *Set) matchAt(text []byte, at, k int, accept func(index, at int) bool) bool {
	first := loadPrefix(text[at:])
	patterns := s.byPrefix[hashGram(first)>>24]
	for i := range patterns {
		w := &patterns[i]
		isShort := len(w.text) <= gramSize // short patterns are indexed at k = 0 and 1, others from k = 1
		if w.head != first || isShort && k > 1 || !isShort && k == 0 || !ascii.HasPrefixFold(text[at:], w.text) {
			continue
		}
		if accept(w.index, at) {
			return true
		}
	}
	return false
}

// skip returns the first position from i, in steps of stride, whose gram passes the Bloom filter.
func (s *Set) skip(text []byte, i int) int {
	base, step, last := getPointer(text), s.stride, len(text)-gramSize
	lookup := func(i int) uint8 {
		h := hashGram(load32(base, i))
		return s.grams[h>>16] >> (h >> 13 & 7)
	}
	for end := last - 3*step; i <= end && (lookup(i)|lookup(i+step)|lookup(i+2*step)|lookup(i+3*step))&1 == 0; {
		i += 4 * step
	}
	for i <= last && lookup(i)&1 == 0 {
		i += step
	}
	return i
}
