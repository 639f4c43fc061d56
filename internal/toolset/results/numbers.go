package results

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxExactFloat is the magnitude from which float64 cannot represent every integer.
const maxExactFloat = 1 << 53

// getLiteralPattern matches the strings, names and numbers of JSON text or a JSONPath expression.
var getLiteralPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(quotedPattern + `|[\pL_]\w*|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?`)
})

// decodeForQuery decodes document for the JSONPath library, which compares numbers as float64. To keep comparisons
// exact, it replaces each large number in the document and in expression by a distinct float64 of the same order.
func decodeForQuery(document []byte, expression string) (value any, rewritten string, err error) {
	magnitudes := map[string]*big.Float{}
	collect := func(literal string) string {
		number, err := strconv.ParseFloat(literal, 64)
		if literal[0] >= '0' && literal[0] <= '9' && (err != nil || number >= maxExactFloat) {
			magnitude, _, err := big.ParseFloat(literal, 10, 1024, big.ToNearestEven)
			if err != nil { // the exponent is out of range
				magnitude = big.NewFloat(math.Inf(1))
			}
			magnitudes[literal] = magnitude
		}
		return literal
	}
	mapNumbers(document, collect)
	getLiteralPattern().ReplaceAllStringFunc(expression, collect)

	sorted := slices.SortedFunc(maps.Values(magnitudes), (*big.Float).Cmp)
	replace := func(literal string) string {
		if magnitudes[literal] == nil {
			return literal
		}
		rank, _ := slices.BinarySearchFunc(sorted, magnitudes[literal], (*big.Float).Cmp)
		return strconv.FormatInt(maxExactFloat+2*int64(rank), 10) + ".0"
	}
	if len(magnitudes) > 0 {
		document = mapNumbers(document, replace)
	}
	err = json.Unmarshal(document, &value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return value, getLiteralPattern().ReplaceAllStringFunc(expression, replace), err
}

// mapNumbers returns a copy of the valid JSON text document with transform applied to each number, without its sign.
func mapNumbers(document []byte, transform func(literal string) string) []byte {
	out := make([]byte, 0, len(document))
	for start, end := 0, 0; start < len(document); start = end {
		end++
		switch c := document[start]; {
		case c == '"':
			end = start + max(rawjson.Length(document[start:]), 1)
		case c >= '0' && c <= '9':
			end = start + max(rawjson.Length(document[start:]), 1)
			out = append(out, transform(string(document[start:end]))...)
			continue
		}
		out = append(out, document[start:end]...)
	}
	return out
}
