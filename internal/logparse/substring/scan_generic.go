//go:build !amd64

package substring

const hasVectorSearch = false

func computeBlockStats([]byte) (stats Stats, done int) { return stats, 0 }

func findBlockLineEnds([]byte, *[LineEndBlock + 2]uint16) (count, done int) { return 0, 0 }

func findPairBlock(_, _ []byte, _, _ byte) (at int, matches uint64) { return 0, 0 }
