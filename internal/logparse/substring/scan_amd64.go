package substring

import "golang.org/x/sys/cpu"

// The assembly functions process whole blocks of vectorSize bytes, and leave the remainder to their callers.

var hasVectorSearch = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// computeBlockStats returns the Stats of text[:done].
func computeBlockStats(text []byte) (stats Stats, done int) {
	if !hasVectorSearch {
		return stats, 0
	}
	done = len(text) &^ (vectorSize - 1)
	lineBreaks, nonASCII, escapes := computeStatsAVX2(text[:done])
	return Stats{lineBreaks, nonASCII != 0, escapes != 0}, done
}

// findBlockLineEnds is FindLineEnds for text[:done].
func findBlockLineEnds(text []byte, ends *[LineEndBlock + 2]uint16) (count, done int) {
	if !hasVectorSearch {
		return 0, 0
	}
	done = len(text) &^ (vectorSize - 1)
	return findLineEndsAVX2(text[:done], ends), done
}

//go:noescape
func computeStatsAVX2(text []byte) (lineBreaks int, nonASCII, escapes uint64)

//go:noescape
func findLineEndsAVX2(text []byte, ends *[LineEndBlock + 2]uint16) int

// findPairBlock returns the offset of the first block in which first[i] is a and second[i] is b for some i, and a bit
// for each such i. If there is none, it returns the end of the last whole block of first, and 0. second must be at
// least as long as first.
//
//go:noescape
func findPairBlock(first, second []byte, a, b byte) (at int, matches uint64)
