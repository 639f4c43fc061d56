package script

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// csvOptions is the second argument of toCSV and parseCSV. An array stands for Columns.
type csvOptions struct {
	Columns        []string
	Header         *bool
	Delimiter      string
	EscapeFormulas *bool
}

func parseCSVOptions(data []byte) (options csvOptions, err error) {
	if bytes.HasPrefix(data, []byte("[")) {
		err = json.Unmarshal(data, &options.Columns)
	} else {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&options)
	}
	if err != nil || utf8.RuneCountInString(options.Delimiter) > 1 {
		return options, errors.New("the CSV options are {columns: string[], header: boolean, " +
			"delimiter: one character, escapeFormulas: boolean}")
	}
	return options, nil
}

// getDelimiter returns 0 if o has none.
func (o csvOptions) getDelimiter() rune {
	for _, delimiter := range o.Delimiter {
		return delimiter
	}
	return 0
}

func isEnabled(option *bool) bool { return option == nil || *option }

// formatCSV converts table to CSV. table is a JSON array of objects or of arrays, or {columns, rows}.
// firstKeys is a JSON array of the columns that precede those found in the rows.
func formatCSV(table, rawOptions, firstKeys []byte, scales decimalScales) (string, error) {
	options, err := parseCSVOptions(rawOptions)
	if err != nil {
		return "", err
	}
	if members := rawjson.Members(table); members.Get("rows") != nil {
		table = members.Get("rows")
		if options.Columns == nil {
			_ = json.Unmarshal(members.Get("columns"), &options.Columns) // without them, there is no header
		}
	}
	if !bytes.HasPrefix(table, []byte("[")) {
		return "", errors.New("toCSV expects an array of objects, an array of arrays, or {columns, rows}")
	}
	rows := rawjson.Items(table)
	if options.Columns == nil {
		options.Columns = collectKeys(firstKeys, rows)
	}
	var out strings.Builder
	writer := csv.NewWriter(&out)
	writer.Comma = cmp.Or(options.getDelimiter(), ',')
	writeRecord := func(record []string) error {
		if len(record) == 1 && record[0] == "" { // readers skip a blank line
			writer.Flush()
			out.WriteString("\"\"\n")
			return nil
		}
		if out.Len() > transport.MaxMessage {
			return fmt.Errorf("the CSV exceeds %d MB; convert the rows in parts", transport.MaxMessage>>20)
		}
		return writer.Write(record)
	}
	escapes := isEnabled(options.EscapeFormulas)
	var record []string
	if len(options.Columns) > 0 && isEnabled(options.Header) {
		for _, column := range options.Columns {
			record = append(record, formatCell(rawjson.Quote(column), escapes))
		}
		err = writeRecord(record)
	}
	for index := 0; index < len(rows) && err == nil; index++ {
		record = record[:0]
		for i, cell := range selectCells(rows[index], options.Columns) {
			if i < len(options.Columns) {
				cell = scales.restoreZeros(options.Columns[i], cell)
			}
			record = append(record, formatCell(cell, escapes))
		}
		err = writeRecord(record)
	}
	writer.Flush()
	return out.String(), err
}

// collectKeys returns firstKeys and the keys of the objects among rows, in the order of their first occurrence.
func collectKeys(firstKeys []byte, rows [][]byte) []string {
	var keys []string
	isSeen := map[string]bool{}
	for _, key := range rawjson.Items(firstKeys) {
		isSeen[rawjson.String(key)] = true
		keys = append(keys, rawjson.String(key))
	}
	for _, row := range rows {
		for _, member := range rawjson.Members(row) {
			if !isSeen[member.Key] {
				isSeen[member.Key] = true
				keys = append(keys, member.Key)
			}
		}
	}
	return keys
}

func selectCells(row []byte, columns []string) [][]byte {
	switch row[0] {
	case '[':
		return rawjson.Items(row)
	case '{':
		members := rawjson.Members(row)
		cells := make([][]byte, len(columns))
		for i, column := range columns {
			if i < len(members) && members[i].Key == column {
				cells[i] = members[i].Value
			} else {
				cells[i] = members.Get(column)
			}
		}
		return cells
	}
	return [][]byte{row}
}

// formatCell returns the text of a JSON value. With escapesFormulas, it prefixes an apostrophe to a string that
// a spreadsheet would evaluate.
func formatCell(value []byte, escapesFormulas bool) string {
	if string(value) == "null" {
		return ""
	}
	if !rawjson.IsString(value) {
		return string(value)
	}
	cell := rawjson.String(value)
	isFormula := len(cell) > 1 && strings.IndexByte("=+-@\t\r", cell[0]) >= 0
	if escapesFormulas && isFormula && !isSignedNumber(cell) {
		return "'" + cell
	}
	return cell
}

func isSignedNumber(cell string) bool {
	return (cell[0] == '+' || cell[0] == '-') && strings.Trim(cell[1:], "0123456789.,%") == ""
}
