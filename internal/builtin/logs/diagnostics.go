package logs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
)

// chunkDiagnostics describes how well one chunk was understood.
type chunkDiagnostics struct {
	levels       entry.Counts    // zero if levels do not affect the result
	timing       *logfile.Timing // nil if times do not affect the result
	undatedCount int             // the results that passed the time range only because they have no time
}

// diagnostics collects the reasons why a result may be wrong. Chunks must be added in order.
type diagnostics struct {
	file         chunkDiagnostics // the totals of the current file
	undatedCount int
	filesByIssue map[string][]string
	issues       []string // the keys of filesByIssue, in order of first occurrence
}

func (d *diagnostics) add(c *logfile.Chunk, chunk chunkDiagnostics, f *filter) {
	d.undatedCount += chunk.undatedCount
	d.file.levels.Entries += chunk.levels.Entries
	d.file.levels.WithoutLevel += chunk.levels.WithoutLevel
	if chunk.timing != nil {
		d.file.timing = chunk.timing
	}
	if !c.IsLast() {
		return
	}
	if d.file.levels.WithoutLevel*2 > d.file.levels.Entries {
		d.addIssue(c, "most entries have no recognised level, so errors were found by keyword and some may be missed")
	}
	if timing := d.file.timing; timing != nil {
		if timing.IsMostlyUndated {
			d.addIssue(c, "most entries have no recognised time")
		}
		if timing.HasInferredDates && f.hasTimeRange() {
			d.addIssue(c, "the times have no date, so the last entry was dated by the file's modification time")
		}
		for _, warning := range append(timing.ZoneWarnings(), timing.OrderWarning) {
			d.addIssue(c, warning)
		}
	}
	d.file = chunkDiagnostics{}
}

func (d *diagnostics) addIssue(c *logfile.Chunk, issue string) {
	if issue == "" {
		return
	}
	if d.filesByIssue == nil {
		d.filesByIssue = map[string][]string{}
	}
	if d.filesByIssue[issue] == nil {
		d.issues = append(d.issues, issue)
	}
	d.filesByIssue[issue] = append(d.filesByIssue[issue], c.File.Name)
}

// formatWarnings returns one warning for each issue, which names its first files.
func (d *diagnostics) formatWarnings(f *filter) []string {
	const maxNamedFiles = 3
	var warnings []string
	for _, issue := range d.issues {
		files := d.filesByIssue[issue]
		names := strings.Join(files[:min(len(files), maxNamedFiles)], ", ")
		if len(files) > maxNamedFiles {
			names += fmt.Sprintf(" and %d more", len(files)-maxNamedFiles)
		}
		warnings = append(warnings, names+": "+issue)
	}
	warnings = slices.Concat(f.warnings, logfile.TruncateWarnings(warnings))
	if d.undatedCount > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"since and until could not be applied to %s with no readable time; they are included",
			formatCount(d.undatedCount, "entry", "entries")))
	}
	return warnings
}
