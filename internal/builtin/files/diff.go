package files

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// diffContextLines is the context that package diff shows around a change.
const diffContextLines = 3

// A change is a span of the edited text that may differ from the original.
type change struct {
	start, end int
	growth     int // the span's length minus its length in the original
}

// changes are sorted and disjoint. They limit a diff, which needs dozens of bytes for each line, to the edited parts.
type changes []change

// addEdit returns the changes after one more edit, which turned before into after.
func (existing changes) addEdit(before, after string) changes {
	start, end := 0, len(before)
	growth := len(after) - len(before)
	for start < min(len(before), len(after)) && before[start] == after[start] {
		start++
	}
	for end > start && end+growth > start && before[end-1] == after[end+growth-1] {
		end--
	}
	var preceding, following changes
	merged := change{start, end, growth}
	for _, c := range existing {
		switch {
		case c.end < start:
			preceding = append(preceding, c)
		case c.start > end:
			following = append(following, change{c.start + growth, c.end + growth, c.growth})
		default:
			merged = change{min(merged.start, c.start), max(merged.end, c.end), merged.growth + c.growth}
		}
	}
	merged.end += growth
	return append(append(preceding, merged), following...)
}

// expandToContext widens each change to whole lines of content plus context lines, and merges those that touch.
func (existing changes) expandToContext(content string) (expanded changes) {
	for _, c := range existing {
		for range diffContextLines + 1 {
			c.start = max(0, strings.LastIndexByte(content[:c.start], '\n'))
			if i := strings.IndexByte(content[c.end:], '\n'); i >= 0 {
				c.end += i + 1
			} else {
				c.end = len(content)
			}
		}
		if c.start > 0 {
			c.start++ // after the line feed
		}
		if last := len(expanded) - 1; last >= 0 && c.start <= expanded[last].end {
			expanded[last] = change{expanded[last].start, c.end, expanded[last].growth + c.growth}
		} else {
			expanded = append(expanded, c)
		}
	}
	return expanded
}

// formatDiff returns the unified diff from before to after, which differ only in existing.
func (existing changes) formatDiff(name, before, after string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %[1]s\n", name)
	var growth, countedOffset, oldLinesBefore, newLinesBefore int
	for _, c := range existing.expandToContext(after) {
		oldText, newText := before[c.start-growth:c.end-growth-c.growth], after[c.start:c.end]
		unchangedLines := strings.Count(after[countedOffset:c.start], "\n")
		writeHunks(&out, oldText, newText, oldLinesBefore+unchangedLines, newLinesBefore+unchangedLines)
		oldLinesBefore += unchangedLines + strings.Count(oldText, "\n")
		newLinesBefore += unchangedLines + strings.Count(newText, "\n")
		growth, countedOffset = growth+c.growth, c.end
	}
	return out.String()
}

// writeHunks writes the hunks from oldText to newText, with their line numbers shifted by the two offsets.
func writeHunks(out *strings.Builder, oldText, newText string, oldOffset, newOffset int) {
	const hunkHeader = "@@ -%d,%d +%d,%d @@\n"
	inHunks := false
	for line := range strings.Lines(string(diff.Diff("a", []byte(oldText), "b", []byte(newText)))) {
		if strings.HasPrefix(line, "@@") {
			var oldStart, oldCount, newStart, newCount int
			_, _ = fmt.Sscanf(line, hunkHeader, &oldStart, &oldCount, &newStart, &newCount)
			line = fmt.Sprintf(hunkHeader, oldStart+oldOffset, oldCount, newStart+newOffset, newCount)
			inHunks = true
		}
		if inHunks {
			out.WriteString(line)
		}
	}
}
