package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// A Line is one line of output, whose control characters are escaped.
type Line struct {
	Style string // the parameter of an SGR sequence, or ""
	Text  string
}

// FormatApprovalDetails returns all arguments of approval, with a file write as a diff.
func FormatApprovalDetails(approval patchbay.Approval) (lines []Line) {
	change, arguments := approval.Change, approval.Arguments
	if change != nil {
		arguments = change.OtherArguments
	}
	for line := range strings.Lines(FormatArguments(arguments)) {
		lines = append(lines, Line{"", strings.TrimSuffix(line, "\n")})
	}
	if change == nil {
		return lines
	}
	lines = append(lines, formatChangeHeading(change))
	if change.Diff == "" {
		return append(lines, Line{dim, "    (no lines change)"})
	}
	styles := map[byte]string{'+': green, '-': red, '@': cyan, '\\': dim}
	for line := range strings.Lines(text.EscapeControlChars(change.Diff)) {
		lines = append(lines, Line{styles[line[0]], "    " + strings.TrimSuffix(line, "\n")})
	}
	return lines
}

func formatChangeHeading(change *patchbay.FileChange) Line {
	path := formatPath(change.Path)
	switch change.Kind {
	case patchbay.ChangeCreate:
		return Line{bold, "  Creates " + path}
	case patchbay.ChangeOverwrite:
		return Line{bold + ";" + yellow, "  Overwrites the existing file " + path}
	case patchbay.ChangeEdit:
		return Line{bold, "  Edits " + path}
	case patchbay.ChangeAppend:
		return Line{bold, "  Appends to " + path}
	}
	return Line{bold + ";" + yellow, "  Writes " + path + ", and overwrites it if it exists"}
}

// formatPath quotes path if it is empty or contains whitespace, which could imitate other output.
func formatPath(path string) string {
	if fields := strings.Fields(path); len(fields) != 1 || fields[0] != path {
		return fmt.Sprintf("%q", path)
	}
	return text.EscapeControlChars(path)
}

// FormatApprovalNotes returns the sentences that precede the question, since the details may have scrolled away.
func FormatApprovalNotes(approvals []patchbay.Approval) (notes []string) {
	for _, approval := range approvals {
		name, server := FormatToolName(approval.Server, approval.Tool), FormatToolName("", approval.Server)
		note := ""
		switch {
		case len(approval.PrivateSources) > 0:
			sources := FormatToolName("", strings.Join(approval.PrivateSources, ", "))
			note = fmt.Sprintf("This conversation has read private data from %s, and %s could send it out. "+
				"Yes also allows later reads through %s.", sources, server, server)
		case approval.Unreviewed:
			note = fmt.Sprintf("%s is new or has changed; `patchbay review %s` shows the difference.", name, server)
		case approval.Change != nil && approval.Change.Kind == patchbay.ChangeOverwrite:
			note = "This overwrites " + formatPath(approval.Change.Path) + "."
		}
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// FormatServerScope describes what patchbay.ForServer grants for approvals, or returns "" if it grants nothing.
func FormatServerScope(approvals []patchbay.Approval) string {
	var servers []string
	for _, approval := range approvals {
		if approval.AcceptsForServer() && !slices.Contains(servers, approval.Server) {
			servers = append(servers, approval.Server)
		}
	}
	if servers == nil {
		return ""
	}
	return FormatToolName("", strings.Join(servers, ", "))
}
