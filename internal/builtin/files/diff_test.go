package files

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// applyDiff applies a unified diff to content, checking every line number and context line.
func applyDiff(t *rapid.T, content, diff string) string {
	const noNewline = "\n\\ No newline at end of file\n"
	oldLines := slices.Collect(strings.Lines(content))
	var newLines []string
	position := 0
	for line := range strings.Lines(strings.ReplaceAll(strings.SplitAfterN(diff, "\n", 3)[2], noNewline, "\x00\n")) {
		text := strings.TrimSuffix(line[1:], "\x00\n")
		switch line[0] {
		case '@':
			var oldStart, oldCount, newStart, newCount int
			_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &oldStart, &oldCount, &newStart, &newCount)
			next := max(oldStart-1, 0)
			newLines, position = append(newLines, oldLines[position:next]...), next
			if len(newLines) != max(newStart-1, 0) {
				t.Fatalf("wrong line number in %q of\n%s", line, diff)
			}
		case '+':
			newLines = append(newLines, text)
		default:
			if oldLines[position] != text {
				t.Fatalf("line %d is not %q in\n%s", position+1, text, diff)
			}
			if line[0] == ' ' {
				newLines = append(newLines, text)
			}
			position++
		}
	}
	return strings.Join(append(newLines, oldLines[position:]...), "")
}

func TestFormatDiffTransformsOriginalIntoEditedText(t *testing.T) {
	letters := rapid.RuneFrom([]rune("ab\n\n"))
	rapid.Check(t, func(r *rapid.T) {
		before := rapid.StringOfN(letters, 0, 300, -1).Draw(r, "content") + strings.Repeat("c\n",
			rapid.IntRange(0, 30).Draw(r, "padding"))
		after := before
		var changed changes
		for range rapid.IntRange(1, 5).Draw(r, "editCount") {
			start := rapid.IntRange(0, len(after)).Draw(r, "start")
			end := min(len(after), start+rapid.IntRange(0, 8).Draw(r, "length"))
			next := after[:start] + rapid.StringOfN(letters, 0, 8, -1).Draw(r, "newText") + after[end:]
			changed, after = changed.addEdit(after, next), next
		}
		if actual := applyDiff(r, before, changed.formatDiff("a", before, after)); actual != after {
			r.Fatalf("got %q, expected %q", actual, after)
		}
	})
}

func TestEditOfLargeFileAllocatesSmallMultipleOfItsSize(t *testing.T) {
	before := "first\n" + strings.Repeat("x\n", 2_000_000) + "last\n"
	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	after, changed, err := applyEdits(before, []edit{{"first", "1"}, {"last", "2"}})
	diff := changed.formatDiff("a", before, after)
	runtime.ReadMemStats(&end)
	allocated := int(end.TotalAlloc - start.TotalAlloc)
	if err != nil || allocated > 3*len(before) || !strings.Contains(diff, "@@ -1999999,4 +1999999,4 @@") {
		t.Errorf("allocated %d bytes for a file of %d; error %v; diff:\n%s", allocated, len(before), err, diff)
	}
}
