package logs

import (
	"fmt"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/logparse/group"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

func (s *summary) formatText(f *filter, fileCount int) *textResult {
	out := new(textResult)
	out.writeWarnings(s.Warnings)
	out.writeLine("%s%s, in %s. Read %s of %s.", formatCount(s.Matched, "entry", "entries"), f,
		formatCount(len(s.Groups)+s.OmittedGroups, "group", "groups"),
		formatCount(s.Lines, "line", "lines"), formatCount(fileCount, "file", "files"))
	for i := range s.Groups {
		out.writeGroup(i+1, &s.Groups[i])
	}
	if s.OmittedGroups > 0 {
		out.writeLine("\nNot shown: %s with %s (groups: %s). Raise limit to see them.",
			formatCount(s.OmittedGroups, "group", "groups"), formatCount(s.OmittedEntries, "entry", "entries"),
			formatByLevel(func(level string) int { return s.OmittedByLevel[level].Groups }))
	}
	if s.Ungrouped > 0 {
		out.writeLine("\nNot grouped: %s (%s) beyond the limit of %d distinct messages, so a group that began late "+
			"may be undercounted. Narrow path, since or level.", formatCount(s.Ungrouped, "entry", "entries"),
			formatByLevel(func(level string) int { return s.UngroupedByLevel[level] }), group.MaxPatterns)
	}
	if len(s.Groups) > 1 { // small models otherwise file several groups as one issue
		out.writeLine("\nEach group is a separate error: report or file each one on its own, " +
			"with only its own fingerprints.")
	}
	return out
}

// formatByLevel returns the nonzero counts, as in "2 error, 5 warn".
func formatByLevel(getCount func(level string) int) string {
	var counts []string
	for level := severity.Fatal; level > severity.None; level-- {
		if count := getCount(level.String()); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, level))
		}
	}
	return strings.Join(counts, ", ")
}

func (r *textResult) writeGroup(number int, g *summaryGroup) {
	const maxFingerprints = 20 // structuredContent has them all
	r.writeLine("\n%d. %s ×%d: %s", number, g.Level, g.Count, text.EscapeControlChars(g.Template))
	fingerprints := strings.Join(g.Fingerprints[:min(maxFingerprints, len(g.Fingerprints))], ", ")
	if len(g.Fingerprints) > maxFingerprints {
		fingerprints += fmt.Sprintf(" and %d rarer", len(g.Fingerprints)-maxFingerprints)
	}
	r.writeLine("   fingerprints: %s", fingerprints)
	if g.Count == 1 {
		r.writeLine("   at %s", formatLocation(g.First))
	} else {
		r.writeLine("   first %s, last %s", formatLocation(g.First), formatLocation(g.Last))
	}
	if g.New != nil && *g.New {
		r.writeLine("   new: 0 in the period before")
	} else if g.New != nil {
		r.writeLine("   %d in the period before", *g.PreviousCount)
	}
	if g.Timeline != nil {
		r.writeLine("   %s", g.Timeline)
	}
	r.writeSample(g.Sample)
}

// writeSample writes the first lines of entry.
func (r *textResult) writeSample(entry string) {
	const maxLines, maxLineBytes = 6, 400
	lines := strings.Split(entry, "\n")
	for _, line := range lines[:min(maxLines, len(lines))] {
		r.writeLine("   > %s", text.EscapeControlChars(text.Truncate(line, maxLineBytes)))
	}
	if len(lines) > maxLines {
		r.writeLine("   > … (read_log has the rest)")
	}
}

func formatLocation(at group.Location) string {
	if at.Time.IsZero() {
		return fmt.Sprintf("%s:%d", at.File, at.Line)
	}
	return fmt.Sprintf("%s:%d (%s)", at.File, at.Line, at.Time.Format(time.RFC3339))
}
