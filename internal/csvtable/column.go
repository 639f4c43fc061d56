package csvtable

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A sample is one cell, for use in a message.
type sample struct {
	text string
	line int
}

// A profile summarizes the cells of one column.
type profile struct {
	header      string
	valueCount  int    // cells that are neither empty nor a marker of a missing value
	first       sample // the first of those
	dot, comma  numberProfile
	hasComma    bool
	ambiguous   sample // a cell that is a different number under each decimal separator
	dateFormats []dateFormat
}

// A numberProfile summarizes a column's cells under one decimal separator.
type numberProfile struct {
	count      int
	hasReal    bool
	isInexact  bool // a conversion would change a value, or merge different units
	unit       string
	maxInteger int64 // by magnitude
	firstText  sample
}

func newProfile(header string) *profile {
	return &profile{header: header, dateFormats: listDateFormats()}
}

// isMissingMarker reports whether cell means "no value" in a column of numbers or dates.
func isMissingMarker(cell string) bool {
	markers := []string{
		"n/a", "na", "nan", "null", "none", "-", "--", "—", `\n`,
		"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
	}
	return len(cell) <= len("#div/0!") && slices.Contains(markers, strings.ToLower(cell))
}

func (p *profile) addCell(cell string, line int) {
	if cell == "" || isMissingMarker(cell) {
		return
	}
	current := sample{cell, line}
	p.first = cmp.Or(p.first, current)
	p.valueCount++
	withDot := parseNumber(cell, '.')
	withComma := withDot
	if strings.ContainsAny(cell, ".,．，") {
		withComma = parseNumber(cell, ',')
		p.hasComma = p.hasComma || strings.Contains(cell, ",")
	}
	p.dot.addNumber(withDot, current)
	p.comma.addNumber(withComma, current)
	if withDot.kind != notNumber && withComma.kind != notNumber && withDot.floatValue != withComma.floatValue {
		p.ambiguous = cmp.Or(p.ambiguous, current)
	}
	p.dateFormats = slices.DeleteFunc(p.dateFormats, func(format dateFormat) bool {
		_, ok := format.toISO(cell)
		return !ok
	})
}

func (p *numberProfile) addNumber(n number, cell sample) {
	if n.kind == notNumber {
		p.firstText = cmp.Or(p.firstText, cell)
		return
	}
	p.count++
	p.unit = cmp.Or(p.unit, n.unit)
	p.hasReal = p.hasReal || n.kind == realNumber
	p.maxInteger = max(p.maxInteger, n.integer, -n.integer)
	p.isInexact = p.isInexact || n.kind == inexactNumber || n.unit != "" && n.unit != p.unit
}

// getProvenDecimal returns the decimal separator that the column's own values establish, or 0.
func (p *profile) getProvenDecimal() byte {
	switch {
	case p.dot.count > p.comma.count && 2*p.dot.count > p.valueCount:
		return '.'
	case p.comma.count > p.dot.count && 2*p.comma.count > p.valueCount && p.hasComma:
		return ','
	}
	return 0
}

// inferDecimal returns the decimal separator for columns such as 1.234 that do not establish one, or 0.
func inferDecimal(profiles []*profile, delimiter rune, options Options) byte {
	if options.Decimal != "" {
		return options.Decimal[0]
	}
	confirmedSeparators := map[byte]bool{}
	hasAmbiguousComma := false
	for _, p := range profiles {
		confirmedSeparators[p.getProvenDecimal()] = true
		hasAmbiguousComma = hasAmbiguousComma || strings.Contains(p.ambiguous.text, ",")
	}
	switch {
	case confirmedSeparators['.'] && confirmedSeparators[',']:
		return 0
	case confirmedSeparators[',']:
		return ','
	case confirmedSeparators['.'], delimiter == ',', delimiter != ';' && !hasAmbiguousComma:
		return '.'
	}
	return 0
}

// checkHeader rejects a file whose header is missing, or is followed by a second one such as a row of units.
func checkHeader(profiles []*profile, headerLine int) error {
	var numericCount, numericHeaderCount, firstRowCellCount int
	var labels []sample
	for _, p := range profiles {
		if p.first.line == headerLine+1 {
			firstRowCellCount++
		}
		numberCount := max(p.dot.count, p.comma.count)
		if 2*numberCount <= p.valueCount {
			continue
		}
		numericCount++
		if isPlainNumber(p.header) {
			numericHeaderCount++
		}
		isLabel := p.first.line == headerLine+1 && !strings.ContainsFunc(p.first.text, unicode.IsDigit)
		if isLabel && numberCount == p.valueCount-1 {
			labels = append(labels, p.first)
		}
	}
	switch {
	case numericCount > 0 && numericHeaderCount == numericCount:
		return fmt.Errorf("line %d contains data; add a header row with the column names above it", headerLine)
	case len(labels) > 1, len(labels) == 1 && firstRowCellCount == 1 && len(profiles) > 1:
		return fmt.Errorf("line %d looks like a second header row (%.40q is in a column of numbers); "+
			"delete it, or merge it into the header", labels[0].line, labels[0].text)
	}
	return nil
}

func (t *Table) inferColumn(p *profile, fileDecimal byte, options Options) (Column, error) {
	textColumn := Column{Type: "TEXT", convert: func(cell string) any { return cell }}
	if p.valueCount == 0 || options.isTextColumn(p.header) {
		return textColumn, nil
	}
	if len(p.dateFormats) > 0 {
		return newDateColumn(p, options)
	}
	decimal, numbers := cmp.Or(p.getProvenDecimal(), fileDecimal), p.dot
	if decimal == ',' {
		numbers = p.comma
	}
	switch {
	case 2*numbers.count <= p.valueCount || numbers.isInexact || numbers.hasReal && numbers.maxInteger > 1<<53:
		return textColumn, nil
	case decimal == 0 && p.ambiguous.line > 0:
		return Column{}, fmt.Errorf("line %d: the decimal separator of %q in column %q is ambiguous; "+
			"specify --decimal . or --decimal ,", p.ambiguous.line, p.ambiguous.text, p.header)
	}
	return t.newNumberColumn(p, numbers, cmp.Or(decimal, '.')), nil
}

func (t *Table) newNumberColumn(p *profile, numbers numberProfile, decimal byte) Column {
	column := Column{Type: "INTEGER"}
	if numbers.hasReal {
		column.Type = "REAL"
	}
	if textCount := p.valueCount - numbers.count; textCount > 0 {
		column.Type = "NUMERIC"
		t.addNote("column %q has %d text values among its numbers, such as %.40q on line %d",
			p.header, textCount, numbers.firstText.text, numbers.firstText.line)
	}
	if numbers.unit != "" {
		t.addNote("column %q is in %.20q", p.header, numbers.unit)
	}
	const minSerialDate, maxSerialDate = 20_000, 70_000
	isNamedDate := strings.Contains(strings.ToLower(p.header), "date") || strings.Contains(p.header, "日期")
	if isNamedDate && numbers.maxInteger > minSerialDate && numbers.maxInteger < maxSerialDate {
		t.addNote("column %q may contain spreadsheet serial dates, which date(n + 2415018.5) converts", p.header)
	}
	column.convert = func(cell string) any {
		switch n := parseNumber(cell, decimal); {
		case n.kind == integerNumber:
			return n.integer
		case n.kind == realNumber:
			return n.floatValue
		case isMissingMarker(cell):
			return nil
		}
		return cell
	}
	return column
}

func newDateColumn(p *profile, options Options) (Column, error) {
	formats := p.dateFormats
	if len(formats) > 1 && formats[0].order != "" {
		formats = slices.DeleteFunc(formats, func(f dateFormat) bool { return f.order != options.DateOrder })
	}
	if len(formats) == 0 {
		return Column{}, fmt.Errorf("line %d: the order of day and month of %q in column %q is ambiguous; "+
			"specify --date-order dmy or --date-order mdy", p.first.line, p.first.text, p.header)
	}
	return Column{Type: "TEXT", convert: func(cell string) any {
		if date, ok := formats[0].toISO(cell); ok {
			return date
		}
		return nil // a marker of a missing value
	}}, nil
}
