// Package csvtable reads a CSV file as a typed table, in the forms that spreadsheets and exports produce. Where a
// form is ambiguous, it fails with an error that names the line and the option that resolves it.
package csvtable

import (
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxColumns is SQLite's limit.
const maxColumns = 2000

// Options resolve the ambiguities of a file. The zero value infers everything.
type Options struct {
	Delimiter   rune
	Decimal     string   // ".", "," or ""
	DateOrder   string   // "dmy", "mdy" or ""
	TextColumns []string // names of columns whose values are not converted; "*" is every column
}

// A Table is a parsed file.
type Table struct {
	Columns []Column
	// Notes describe the rows that were skipped, and the values that a query might misinterpret.
	Notes []string

	layout layout
}

// A Column has a unique name and a SQLite type: TEXT, INTEGER, REAL, or NUMERIC for numbers mixed with text.
type Column struct {
	Name, Type string

	convert func(cell string) any
}

// Parse infers the layout and the column types of content, which is UTF-8.
func Parse(content string, options Options) (*Table, error) {
	layout, err := detectLayout(content, options.Delimiter)
	if err != nil {
		return nil, err
	}
	if len(layout.header.cells) > maxColumns {
		return nil, fmt.Errorf("the header has %d columns; the limit is %d", len(layout.header.cells), maxColumns)
	}
	table := &Table{layout: layout}
	profiles, err := table.profileColumns()
	if errors.Is(err, csv.ErrBareQuote) { // as in 5" disk
		table.layout.allowsBareQuotes = true
		profiles, err = table.profileColumns()
	}
	if err != nil {
		return nil, err
	}
	if err := checkHeader(profiles, layout.header.line); err != nil {
		return nil, err
	}
	if layout.skippedCount > 0 {
		table.addNote("line %d is the header, and the lines above it were skipped", layout.header.line)
	}
	decimal := inferDecimal(profiles, layout.delimiter, options)
	for _, profile := range profiles {
		column, err := table.inferColumn(profile, decimal, options)
		if err != nil {
			return nil, err
		}
		table.Columns = append(table.Columns, column)
	}
	table.nameColumns()
	return table, nil
}

func (t *Table) addNote(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (t *Table) profileColumns() ([]*profile, error) {
	profiles := make([]*profile, len(t.layout.header.cells))
	for i, name := range t.layout.header.cells {
		profiles[i] = newProfile(name)
	}
	t.Notes = nil
	usedWidth := t.layout.header.width()
	for row, err := range t.layout.readDataRows() {
		switch {
		case err != nil:
			return nil, err
		case row.isTotal:
			t.addNote("line %d is a row of totals, and was skipped", row.line)
			continue
		case row.width() > len(profiles):
			return nil, fmt.Errorf("line %d has %d fields, but the header on line %d has %d; "+
				"put a value that contains %q in double quotes",
				row.line, row.width(), t.layout.header.line, len(profiles), t.layout.delimiter)
		}
		usedWidth = max(usedWidth, row.width())
		for i, cell := range row.cells[:row.width()] {
			profiles[i].addCell(cell, row.line)
		}
	}
	return profiles[:usedWidth], nil // without the empty columns that trailing delimiters create
}

// nameColumns gives each column its header as a name, made unique and non-empty.
func (t *Table) nameColumns() {
	used := map[string]bool{}
	for i := range t.Columns {
		base := strings.Join(strings.Fields(norm.NFC.String(t.layout.header.cells[i])), " ")
		if base == "" {
			base = fmt.Sprint("column_", i+1)
		}
		name := base
		for suffix := i + 1; used[strings.ToLower(name)]; suffix++ {
			name = fmt.Sprint(base, "_", suffix)
		}
		used[strings.ToLower(name)] = true
		t.Columns[i].Name = name

	}
}

// Rows yields each row's values: nil for an empty cell, or an int64, float64 or string. The slice is reused.
func (t *Table) Rows() iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		values := make([]any, len(t.Columns))
		for row := range t.layout.readDataRows() { //nolint:errcheck // Parse has read the same rows without error
			if row.isTotal {
				continue
			}
			clear(values)
			for i, cell := range row.cells[:row.width()] {
				if cell != "" {
					values[i] = t.Columns[i].convert(cell)
				}
			}
			if !yield(values) {
				return
			}
		}
	}
}

func (o Options) isTextColumn(name string) bool {
	return slices.ContainsFunc(o.TextColumns, func(candidate string) bool {
		return candidate == "*" || strings.EqualFold(candidate, name)
	})
}
