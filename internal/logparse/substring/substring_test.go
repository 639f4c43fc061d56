package substring

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func generateText(minLength, maxLength int) *rapid.Generator[string] {
	return rapid.StringOfN(rapid.RuneFrom([]rune("abB \n")), minLength, maxLength, -1)
}

func TestLiteralMatchesStringsIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := generateText(1, 14).Draw(t, "word")
		text := strings.Join(rapid.SliceOf(generateText(0, 40)).Draw(t, "parts"), pattern)
		literal := NewLiteral(pattern)
		find := literal.NewSearcher([]byte(text))
		for from := range len(text) + 1 {
			expected := strings.Index(text[from:], pattern)
			if expected >= 0 {
				expected += from
			}
			got := find(from)
			if got != expected || literal.indexByPair([]byte(text), from, 0, len(pattern)-1) != expected {
				t.Fatalf("from %d: got %d, expected %d", from, got, expected)
			}
		}
	})
}

func TestSetFindReportsEveryMatchInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(generateText(3, 12), 1, 4).Draw(t, "words")
		text := strings.Join(rapid.SliceOf(rapid.OneOf(generateText(0, 9), rapid.SampledFrom(patterns))).Draw(t,
			"parts"), "")
		var got, expected [][2]int
		NewSet(patterns...).Find([]byte(text), 0, func(index, at int) bool {
			got = append(got, [2]int{at, index})
			return false
		})
		for at := range len(text) {
			for index, pattern := range patterns {
				if strings.HasPrefix(strings.ToLower(text[at:]), strings.ToLower(pattern)) {
					expected = append(expected, [2]int{at, index})
				}
			}
		}
		inOrder := slices.IsSortedFunc(got, func(a, b [2]int) int { return a[0] - b[0] })
		slices.SortFunc(got, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
		if !inOrder || !slices.Equal(got, expected) {
			t.Fatalf("got %v, expected %v", got, expected)
		}
	})
}

func TestScansMatchSimpleLoops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text []byte
		for range rapid.IntRange(0, 12).Draw(t, "run count") {
			fragment := rapid.SampledFrom([]string{"a", "\n", "abcdefg\n", "é", "\x1b"}).Draw(t, "piece")
			text = append(text, strings.Repeat(fragment, rapid.IntRange(1, 1500).Draw(t, "length"))...)
		}
		var expectedEnds []uint16
		var expected Stats
		for i, c := range text {
			if c == '\n' && i < LineEndBlock {
				expectedEnds = append(expectedEnds, uint16(i))
			}
			expected.HasNonASCII, expected.HasEscape = expected.HasNonASCII || c >= 0x80, expected.HasEscape ||
				c == escape
		}
		expected.LineBreaks = strings.Count(string(text), "\n")
		var ends [LineEndBlock + 2]uint16
		if got := ends[:FindLineEnds(text, &ends)]; !slices.Equal(got, expectedEnds) || ComputeStats(text) != expected {
			t.Fatalf("got %v and %+v, expected %v and %+v", got, ComputeStats(text), expectedEnds, expected)
		}
	})
}
