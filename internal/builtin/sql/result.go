package sql

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// limits bounds the rows of one result.
type limits struct{ maxRows, maxBytes int }

// A result encodes rows as JSON as they arrive, up to its limits. Rows are arrays, so that columns may share a name.
type result struct {
	limits

	columns       []string
	affectedCount int64 // for a statement with no columns
	rows          []byte
	rowCount      int
	rowStart      int
	reachedLimit  string // the limit that was reached
	status        string // for a write, a sentence that says it is done
	note          string
}

// beginRow starts a row, and returns false if a limit has been reached.
func (r *result) beginRow() bool {
	if r.reachedLimit == "" && r.rowCount == r.maxRows {
		r.reachedLimit = fmt.Sprintf("%d rows", r.maxRows)
	}
	if r.reachedLimit != "" {
		return false
	}
	r.rowStart = len(r.rows)
	if r.rowCount > 0 {
		r.rows = append(r.rows, ',')
	}
	r.rows = append(r.rows, '\n', '[')
	return true
}

// endRow completes the row, or discards it if it exceeds maxBytes. Values are never truncated.
func (r *result) endRow() {
	if !r.reserveBytes(0) {
		r.rows = r.rows[:r.rowStart]
		return
	}
	if len(r.columns) > 0 {
		r.rows = r.rows[:len(r.rows)-1] // the last value's comma
	}
	r.rows = append(r.rows, ']')
	r.rowCount++
}

func (r *result) reserveBytes(byteCount int) bool {
	if len(r.rows)+byteCount > r.maxBytes {
		r.reachedLimit = fmt.Sprintf("%d bytes", r.maxBytes)
	}
	return r.reachedLimit == ""
}

func (r *result) appendLiteral(literal string) { r.rows = append(append(r.rows, literal...), ',') }

func (r *result) appendInteger(n int64) { r.rows = append(strconv.AppendInt(r.rows, n, 10), ',') }

func (r *result) appendFloat(f float64, bits int) {
	switch magnitude := math.Abs(f); {
	case math.IsInf(f, 1):
		r.appendLiteral(`"Infinity"`)
	case math.IsInf(f, -1):
		r.appendLiteral(`"-Infinity"`)
	case math.IsNaN(f):
		r.appendLiteral(`"NaN"`)
	case magnitude == 0 || magnitude >= 1e-6 && magnitude < 1e15:
		r.rows = append(strconv.AppendFloat(r.rows, f, 'f', -1, bits), ',')
	default:
		r.rows = append(strconv.AppendFloat(r.rows, f, 'e', -1, bits), ',')
	}
}

// appendNumber appends the database's own digits. A value that is not a JSON number, such as NaN, becomes a string.
func (r *result) appendNumber(digits []byte) {
	if json.Valid(digits) {
		r.rows = append(append(r.rows, digits...), ',')
	} else {
		r.appendText(digits)
	}
}

func (r *result) appendText(s []byte) {
	if !utf8.Valid(s) {
		r.appendBlob(s)
	} else if r.reserveBytes(len(s)) {
		r.rows = append(rawjson.AppendQuote(r.rows, string(s)), ',')
	}
}

func (r *result) appendBlob(b []byte) {
	if r.reserveBytes(2 * len(b)) {
		r.rows = append(hex.AppendEncode(append(r.rows, `{"hex":"`...), b), `"},`...)
	}
}

func (r *result) toToolResult() *mcp.CallToolResult {
	return builtin.MarkTruncated(builtin.Text(r.String()), r.reachedLimit != "")
}

func (r *result) String() string {
	if r.columns == nil {
		return fmt.Sprintf(`{"rows_affected":%d,"status":%q}`, r.affectedCount, r.status)
	}
	header := []byte(`{"columns":[`)
	for i, name := range r.columns {
		if i > 0 {
			header = append(header, ',')
		}
		header = rawjson.AppendQuote(header, name)
	}
	header = fmt.Appendf(header, `],"row_count":%d`, r.rowCount)
	if r.note != "" {
		header = fmt.Appendf(header, `,"note":%q`, r.note)
	}
	if r.reachedLimit != "" {
		hint := "There are more rows: filter or aggregate, or page with ORDER BY, LIMIT and OFFSET."
		if r.rowCount == 0 {
			hint = "The first row alone is larger: select fewer columns, or part of a value with substr()."
		}
		header = fmt.Appendf(header, `,"truncated":true,"note":"Stopped at the limit of %s. %s"`, r.reachedLimit,
			hint)
	}
	if r.status != "" {
		header = fmt.Appendf(header, `,"status":%q`, r.status)
	}
	return string(header) + `,"rows":[` + string(r.rows) + "]}"
}

// decodeStrings decodes the rows of a catalog query, whose values are all text or NULL.
func (r *result) decodeStrings() ([][]string, error) {
	if r.reachedLimit != "" {
		return nil, fmt.Errorf("the description is larger than the limit of %s", r.reachedLimit)
	}
	var rows [][]string
	err := json.Unmarshal([]byte("["+string(r.rows)+"]"), &rows)
	return rows, err
}
