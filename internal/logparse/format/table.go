package format

import (
	"bytes"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// maxRowLines limits the lines of one row, so that an unclosed quote cannot absorb the rest of the file.
const maxRowLines = 1000

// A table is the layout of a CSV file or a W3C extended log. Its rows are converted to JSON records.
type table struct {
	columns   []string // the JSON key of each column
	header    string   // the CSV header line
	delimiter byte
	isW3C     bool
}

// detectTable looks for a header in the first lines of sample, which may start with comments or a title.
func detectTable(sample []byte) *table {
	const maxPreambleLines = 12
	for line := range bytes.Lines(getFirstLines(sample, maxPreambleLines)) {
		line = bytes.TrimRight(line, "\r\n")
		if columns := parseFieldsDirective(line); columns != nil {
			return &table{columns: columns, delimiter: ' ', isW3C: true}
		}
		if ascii.At(line, 0) == '{' {
			return nil
		}
		if timestamp.IsInHeader(line) && (ascii.IsDigit(line[0]) || line[0] == '[') {
			return detectPostgresCSV(line)
		}
		for _, delimiter := range []byte(",;\t|") {
			if columns := parseHeader(line, delimiter); columns != nil {
				return &table{columns: columns, header: string(line), delimiter: delimiter}
			}
		}
	}
	return nil
}

// splitRow appends the unquoted cells of the row at the start of text to cells. It returns the offset of the next row.
func (t *table) splitRow(cells [][]byte, text []byte) (_ [][]byte, next int) {
	isDelimiter := func(c byte) bool { return c == t.delimiter || t.isW3C && c == '\t' }
	for at := 0; ; at++ {
		start := at
		if !ascii.IsBlank(t.delimiter) {
			start = ascii.Span(text, at, ascii.IsBlank)
		}
		quoteEnd := t.findClosingQuote(text, start)
		at = ascii.Span(text, max(start, quoteEnd), func(c byte) bool { return c != '\n' && !isDelimiter(c) })
		cell := bytes.TrimSpace(text[start:at])
		if quoteEnd > 0 {
			cell = text[start+1 : quoteEnd]
			if bytes.IndexByte(cell, '"') >= 0 {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
		}
		cells = append(cells, cell)
		if at == len(text) || text[at] == '\n' {
			return cells, min(at+1, len(text))
		}
	}
}

// findClosingQuote returns the offset of the quote that ends the cell at text[start], or -1 if the cell is not
// properly quoted. encoding/csv would instead reject the row or, with LazyQuotes, absorb the following rows.
func (t *table) findClosingQuote(text []byte, start int) int {
	if ascii.At(text, start) != '"' {
		return -1
	}
	for at := start + 1; ; at += 2 {
		length := bytes.IndexByte(text[at:], '"')
		if length < 0 {
			return -1
		}
		at += length
		next := ascii.At(text, at+1)
		if next == '"' {
			continue
		}
		if next > ' ' && next != t.delimiter || bytes.Count(text[start:at], []byte("\n")) > maxRowLines {
			return -1
		}
		return at
	}
}

// startsRow reports whether line looks like a complete row, and so is not a line of a multi-line cell.
func (t *table) startsRow(line []byte) bool {
	cells, _ := t.splitRow(nil, line)
	return t.isW3C || len(cells)*4 >= len(t.columns)*3 && bytes.Count(line, []byte(`"`))%2 == 0
}

func (t *table) decode(d *Decoder, text []byte) {
	var cells [][]byte
	columns, directiveDate := t.columns, ""
	for start, index := 0, 0; start < len(text); {
		line, next := LineAt(text, start)
		lineCount := 1
		switch {
		case t.isW3C && ascii.At(line, 0) == '#':
			if changed := parseFieldsDirective(line); changed != nil {
				columns = changed
			} else if date, ok := strings.CutPrefix(string(line), "#Date: "); ok {
				directiveDate, _, _ = strings.Cut(date, " ")
			}
		case string(line) == t.header, len(bytes.Trim(line, ",;| \t")) == 0, ascii.SkipAny(line, 0, "#type ",
			"sep=") > 0:
		default:
			var length int
			cells, length = t.splitRow(cells[:0], text[start:])
			next = start + length
			lineCount += bytes.Count(text[start:next-1], []byte("\n"))
			for len(cells) > len(columns) && len(cells[len(cells)-1]) == 0 { // trailing delimiters
				cells = cells[:len(cells)-1]
			}
			if len(cells) > 1 && (!t.isW3C || len(cells) == len(columns)) {
				line = t.formatRow(d, columns, cells, directiveDate)
			}
			d.addRecord(line, index, lineCount)
		}
		start, index = next, index+lineCount
	}
}

// formatRow returns the non-empty cells as a JSON object. defaultDate applies if there is no date column.
func (t *table) formatRow(d *Decoder, columns []string, cells [][]byte, defaultDate string) []byte {
	start, separator := len(d.buffer), byte('{')
	appendField := func(key string, value []byte) {
		d.buffer, _ = jsontext.AppendQuote(append(d.buffer, separator), key) // invalid UTF-8 is replaced
		d.buffer = append(d.buffer, ':')
		if key == "status" && len(value) == 3 && ascii.MatchesLayout(value, "000") {
			d.buffer = append(d.buffer, value...)
		} else {
			d.buffer, _ = jsontext.AppendQuote(d.buffer, value)
		}
		separator = ','
	}
	for i, cell := range cells {
		key := "message" // Event Viewer's export has no header for the last column
		if i < len(columns) {
			key = columns[i]
		}
		switch {
		case len(cell) == 0 || string(cell) == "-" || key == "":
			continue
		case key == "time" && t.isW3C && bytes.IndexByte(cell, ':') > 0:
			cell = slices.Concat(cell, []byte("Z")) // the W3C format prescribes UTC
			if defaultDate != "" && !slices.Contains(columns, "date") {
				appendField("date", []byte(defaultDate))
			}
		}
		appendField(key, cell)
	}
	if separator == '{' {
		return nil
	}
	d.buffer = append(d.buffer, '}')
	return d.buffer[start:]
}
