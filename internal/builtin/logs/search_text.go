package logs

import (
	"strconv"
	"strings"
)

func (s *search) formatText(in searchArgs, lineCount int) *textResult {
	out := new(textResult)
	out.writeWarnings(s.Warnings)
	total := formatCount(s.Total, "matching line", "matching lines")
	if s.listsEntries {
		total = formatCount(s.Total, "entry", "entries")
	}
	out.writeLine("%s%s, of %d read.", total, s.filter, lineCount)
	if s.Total == 0 && !in.IgnoreCase && strings.ToLower(s.queryText) != strings.ToUpper(s.queryText) {
		out.writeLine("Case matters unless ignore_case is true.")
	}
	if s.Total == 0 && !in.Regex && strings.ContainsAny(s.queryText, `|*\^$`) {
		out.writeLine("The query was matched literally, because regex is not true.")
	}
	if s.Total == 0 && !isASCII(s.queryText) {
		out.writeLine("JSON may contain the same text as %s.", strconv.QuoteToASCII(s.queryText))
	}
	file, lastWritten := "", 0
	for i, m := range s.Matches {
		if m.File != file {
			file, lastWritten = m.File, 0
			out.writeLine("\n%s", file)
		}
		first, last := max(m.Line-len(m.Before), lastWritten+1), m.Line+len(m.After)
		if i+1 < len(s.Matches) && s.Matches[i+1].File == file {
			last = min(last, s.Matches[i+1].Line-1)
		}
		out.writeNumberedLines(first, '-', m.Before[len(m.Before)-(m.Line-first):]...)
		out.writeNumberedLines(m.Line, ':', m.Text)
		out.writeNumberedLines(m.Line+1, '-', m.After[:last-m.Line]...)
		lastWritten = last
	}
	if s.NextCursor != "" {
		out.writeLine("\nFor more, repeat the call with cursor %q.", s.NextCursor)
	}
	return out
}
