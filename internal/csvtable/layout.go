package csvtable

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// sampleRows is the number of rows from which the delimiter and the header are inferred.
const sampleRows = 100

// A layout describes how a file's text divides into a header and rows.
type layout struct {
	content          string
	delimiter        rune
	allowsBareQuotes bool
	header           row
	skippedCount     int // non-empty rows above the header, such as a title
}

type row struct {
	cells   []string // without surrounding whitespace
	line    int
	isTotal bool
}

// width returns the number of cells up to the last one that is not empty.
func (r row) width() int {
	width := len(r.cells)
	for width > 0 && r.cells[width-1] == "" {
		width--
	}
	return width
}

// detectLayout infers the header and, if explicitDelimiter is 0, the delimiter.
func detectLayout(content string, explicitDelimiter rune) (layout, error) {
	if !strings.Contains(content, "\n") {
		content = strings.ReplaceAll(content, "\r", "\n")
	}
	delimiters := []rune{',', ';', '\t', '|'}
	firstLine, _, _ := strings.Cut(content, "\n")
	if declared, ok := strings.CutPrefix(strings.TrimSuffix(firstLine, "\r"), "sep="); ok && len(declared) == 1 {
		delimiter, _ := utf8.DecodeRuneInString(declared)
		delimiters, content = []rune{delimiter}, content[len(firstLine):] // the empty line keeps the line numbers
	} else if strings.HasPrefix(firstLine, "```") {
		content = strings.TrimSuffix(strings.TrimRight(content[len(firstLine):], " \r\n"), "```")
	}

	if explicitDelimiter != 0 {
		delimiters = []rune{explicitDelimiter}
	}

	var bestLayout layout
	bestScore := -1
	for _, delimiter := range delimiters {
		candidate := layout{content: content, delimiter: delimiter, allowsBareQuotes: true}
		if score := candidate.findHeader(); score > bestScore {
			bestLayout, bestScore = candidate, score
		}
	}
	if bestLayout.header.cells == nil {
		return bestLayout, errors.New("the file has no header row")
	}
	bestLayout.allowsBareQuotes = false
	return bestLayout, nil
}

// findHeader sets l.header. It returns a score that is higher the more consistently l.delimiter divides the rows.
func (l *layout) findHeader() (score int) {
	var sample []row
	lengthCounts, widthCounts := map[int]int{}, map[int]int{}
	for r, err := range l.readRows() {
		if err != nil || len(sample) == sampleRows {
			break
		}
		sample = append(sample, r)
		lengthCounts[len(r.cells)]++
		widthCounts[r.width()]++
	}
	usualLength, usualWidth := findMode(lengthCounts), findMode(widthCounts)
	index := slices.IndexFunc(sample, func(r row) bool { return isHeaderLike(r, usualWidth) })
	if len(sample) == 0 {
		return 0
	}
	l.skippedCount = max(index, 0)
	l.header = sample[l.skippedCount]
	// A delimiter that the real header lacks, such as a decimal comma, is part of the values.
	if len(l.header.cells) < 2 || l.skippedCount > 0 && slices.ContainsFunc(l.header.cells, isPlainNumber) {
		l.header, l.skippedCount = sample[0], 0
		return 0
	}
	return lengthCounts[usualLength]*1000 + min(usualLength, 999)
}

// findMode returns the key with the highest count, and the larger key of a tie.
func findMode(counts map[int]int) (mode int) {
	for key, count := range counts {
		if count > counts[mode] || count == counts[mode] && key > mode {
			mode = key
		}
	}
	return mode
}

// isHeaderLike distinguishes a header from the titles, export details and group names that may precede it.
func isHeaderLike(r row, usualWidth int) bool {
	filledCount := 0
	for _, cell := range r.cells {
		if cell != "" {
			filledCount++
		}
	}
	isWideEnough := r.width() >= usualWidth || r.width() >= max(3, usualWidth-1)
	hasUnnamedIndex := r.cells[0] == "" && filledCount == r.width()-1
	return isWideEnough && (2*filledCount > r.width() || hasUnnamedIndex)
}

// isPlainNumber reports whether cell is a number other than a year, which can be the name of a column.
func isPlainNumber(cell string) bool {
	isYear := len(cell) == 4 && (strings.HasPrefix(cell, "19") || strings.HasPrefix(cell, "20"))
	return !isYear && parseNumber(cell, '.').kind != notNumber
}

// readRows yields the rows that are not empty.
func (l *layout) readRows() iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		reader := csv.NewReader(strings.NewReader(l.content))
		reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = l.delimiter, l.allowsBareQuotes, -1
		reader.TrimLeadingSpace = l.delimiter != '\t'
		for {
			cells, err := reader.Read()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(row{}, err)
				}
				return
			}
			for i, cell := range cells {
				cells[i] = strings.TrimSpace(cell)
			}
			r := row{cells: cells}
			r.line, _ = reader.FieldPos(0)
			if r.width() > 0 && !yield(r, nil) {
				return
			}
		}
	}
}

// readDataRows yields the rows below the header. It marks the last one if it is a row of totals.
func (l *layout) readDataRows() iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		var previous row
		for r, err := range l.readRows() {
			if err != nil {
				yield(r, err)
				return
			}
			if previous.line > l.header.line && !yield(previous, nil) {
				return
			}
			previous = r
		}
		if previous.line > l.header.line {
			previous.isTotal = hasTotalLabel(previous)
			yield(previous, nil)
		}
	}
}

func hasTotalLabel(r row) bool {
	labels := []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计", "合計", "總計"}
	label := r.cells[slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })]
	return slices.Contains(labels, strings.ToLower(strings.TrimRight(label, ":："))) &&
		slices.ContainsFunc(r.cells, func(cell string) bool { return strings.ContainsAny(cell, "0123456789") })
}
