package script

import (
	"encoding/json/jsontext"
	"strconv"
	"strings"
)

// maxScaleCount bounds the memory of a decimalScales.
const maxScaleCount = 1 << 20

// decimalScales maps each decimal that arrived with trailing zeros, such as 1.10, to its number of fraction digits.
// A script receives a primitive Number, so that comparisons work, and toCSV restores the zeros.
type decimalScales map[namedNumber]int

// A namedNumber is a number with its object key or column name.
type namedNumber struct {
	name  string
	value float64
}

// record adds the decimals of the JSON text that are object members or cells of a {columns, rows} table.
func (s decimalScales) record(text string) {
	if !strings.Contains(text, ".") {
		return
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	var key string
	var columns []string
	for len(s) < maxScaleCount {
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		container, length := decoder.StackIndex(decoder.StackDepth())
		isKey := container == '{' && length%2 == 1
		switch kind := token.Kind(); {
		case kind == '"' && isKey:
			key = token.String()
		case kind == '"' && container == '[' && key == "columns":
			columns = append(columns[:min(int(length)-1, len(columns))], token.String())
		case kind == '0' && container == '{':
			s.add(key, token.String())
		case kind == '0' && container == '[' && decoder.StackDepth() == 3 && int(length) <= len(columns):
			s.add(columns[length-1], token.String())
		}
	}
}

func (s decimalScales) add(name, literal string) {
	_, fraction, _ := strings.Cut(literal, ".")
	if strings.HasSuffix(fraction, "0") && isInteger(fraction) && isRepresentable(literal) {
		value, _ := strconv.ParseFloat(literal, 64)
		s[namedNumber{name, value}] = len(fraction)
	}
}

// restoreZeros appends the trailing zeros with which the JSON value arrived under name. Other values are unchanged.
func (s decimalScales) restoreZeros(name string, value []byte) []byte {
	if len(s) == 0 || jsontext.Value(value).Kind() != '0' {
		return value
	}
	number, _ := strconv.ParseFloat(string(value), 64)
	scale, ok := s[namedNumber{name, number}]
	if !ok || !isRepresentable(string(value)) {
		return value
	}
	integer, fraction, _ := strings.Cut(strconv.FormatFloat(number, 'f', -1, 64), ".")
	return []byte(integer + "." + fraction + strings.Repeat("0", max(scale-len(fraction), 0)))
}
