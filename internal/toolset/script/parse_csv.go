package script

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/csvtable"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxParsedCSVBytes bounds the JSON form of a table, in which each row repeats the column names.
const maxParsedCSVBytes = 2 * transport.MaxMessage

// parseCSV returns the rows of content as a JSON array of objects keyed by the header, or of arrays if the options
// disable the header. Every value is a string. notes describe the rows that were skipped.
func parseCSV(content string, rawOptions []byte) (rows string, notes []string, err error) {
	options, err := parseCSVOptions(rawOptions)
	content = strings.TrimPrefix(content, "\ufeff")
	switch {
	case err != nil:
		return "", nil, err
	case options.Columns != nil:
		return "", nil, errors.New("the columns option applies only to toCSV; use {header: false} to get arrays")
	case strings.TrimSpace(content) == "":
		return "[]", nil, nil
	case !isEnabled(options.Header):
		records, err := csvtable.ReadRecords(content, options.getDelimiter())
		return string(rawjson.Marshal(records)), nil, err
	}
	table, err := csvtable.Parse(content,
		csvtable.Options{Delimiter: options.getDelimiter(), TextColumns: []string{"*"}})
	if err != nil {
		return "", nil, fmt.Errorf("%w; {header: false} returns every row as an array", err)
	}
	out := []byte("[")
	for values := range table.Rows() {
		separator := byte('{')
		for i, column := range table.Columns {
			cell, _ := values[i].(string) // nil for an empty cell
			out = append(rawjson.AppendQuote(append(out, separator), column.Name), ':')
			out = rawjson.AppendQuote(out, cell)
			separator = ','
		}
		out = append(out, "},"...)
		if len(out) > maxParsedCSVBytes {
			return "", nil, fmt.Errorf("the rows exceed %d MB as JSON", maxParsedCSVBytes>>20)
		}
	}
	return string(bytes.TrimSuffix(out, []byte(","))) + "]", table.Notes, nil
}
