package substring

import (
	"bytes"
	"math"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// A Literal searches for one exact string. bytes.Index scans for the first byte, which is often frequent in
// logs; a Literal scans for the rarest byte or the two rarest bytes, or uses a Set.
type Literal struct {
	text string
	set  *Set // nil unless text is long enough for a strided search
}

// NewLiteral returns a Literal for text, which must not be empty.
func NewLiteral(text string) *Literal {
	l := &Literal{text: text}
	if len(text) >= 10 {
		l.set = NewSet(text)
	}
	return l
}

// NewSearcher returns a function that returns the index of the first match in haystack at or after from, or -1.
// It selects the algorithm from the byte frequencies in a sample of haystack.
func (l *Literal) NewSearcher(haystack []byte) func(from int) int {
	sample := haystack[len(haystack)/2:]
	sample = sample[:min(len(sample), 2048)]
	rarestIndex, next := 0, 0
	minScore, nextMinScore := math.MaxInt, math.MaxInt
	const scale = 32 // the sample count dominates; English letter frequency breaks ties
	for i := range min(len(l.text), 24) {
		rank := strings.IndexByte("zqjxkvbywgpfmucdlhrsnioate", ascii.ToLower(l.text[i]))
		n := scale*bytes.Count(sample, []byte{l.text[i]}) + 1 + rank
		if n < minScore {
			rarestIndex, minScore, next, nextMinScore = i, n, rarestIndex, minScore
		} else if n < nextMinScore {
			next, nextMinScore = i, n
		}
	}
	const bytesPerStop = 700 // one false IndexByte match costs as much as scanning this many bytes otherwise
	switch {
	case hasVectorSearch && len(l.text) > 1:
		return func(from int) int { return l.indexByVector(haystack, from, rarestIndex, next) }
	case minScore/scale*bytesPerStop <= len(sample) || len(l.text) == 1:
		return func(from int) int { return l.indexByByte(haystack, from, rarestIndex) }
	case l.set != nil:
		return func(from int) int {
			return l.set.Find(haystack, from, func(_, at int) bool { return ascii.HasPrefix(haystack[at:], l.text) })
		}
	}
	return func(from int) int { return l.indexByPair(haystack, from, rarestIndex, next) }
}

const (
	blockSize  = 32
	vectorSize = 64
)

// indexByVector is indexByPair with SIMD instructions.
func (l *Literal) indexByVector(haystack []byte, at, first, second int) int {
	for end := len(haystack) - len(l.text) + 1; at+vectorSize <= end; at += vectorSize {
		offset, matches := findPairBlock(haystack[at+first:end+first], haystack[at+second:], l.text[first],
			l.text[second])
		at += offset
		if matches == 0 {
			break
		}
		for ; matches != 0; matches &= matches - 1 {
			if i := at + bits.TrailingZeros64(matches); ascii.HasPrefix(haystack[i:], l.text) {
				return i
			}
		}
	}
	return l.indexByByte(haystack, at, first)
}

// indexByPair compares the text only at positions where its bytes at indexes first and second both match.
func (l *Literal) indexByPair(haystack []byte, at, first, second int) int {
	last := len(haystack) - len(l.text) - blockSize
	if last < at {
		return l.indexByByte(haystack, at, first)
	}
	a, b := getPointer(haystack[first:]), getPointer(haystack[second:])
	expectedA, expectedB := uint64(l.text[first])*lowBits, uint64(l.text[second])*lowBits
	for {
		at = skipBlocks(a, b, expectedA, expectedB, at, last)
		if at > last {
			return l.indexByByte(haystack, at, first)
		}
		for end := at + blockSize; at < end; at += 8 {
			for found := markZeroBytes(load64(a,
				at)^expectedA|(load64(b, at)^expectedB)) & highBits; found != 0; found &= found - 1 {
				if i := at + bits.TrailingZeros64(found)/8; ascii.HasPrefix(haystack[i:], l.text) {
					return i
				}
			}
		}
	}
}

// skipBlocks is a separate function so that its variables stay in registers.
//
//go:noinline
func skipBlocks(a, b unsafe.Pointer, expectedA, expectedB uint64, at, last int) int {
	matchPairs := func(i int) uint64 { return markZeroBytes(load64(a, i) ^ expectedA | (load64(b, i) ^ expectedB)) }
	for at <= last && (matchPairs(at)|matchPairs(at+8)|matchPairs(at+16)|matchPairs(at+24))&highBits == 0 {
		at += blockSize
	}
	return at
}

func (l *Literal) indexByByte(haystack []byte, at, rarestIndex int) int {
	for ; at+len(l.text) <= len(haystack); at++ {
		skipped := bytes.IndexByte(haystack[at+rarestIndex:], l.text[rarestIndex])
		if skipped < 0 {
			break
		}
		at += skipped
		if ascii.HasPrefix(haystack[at:], l.text) {
			return at
		}
	}
	return -1
}
