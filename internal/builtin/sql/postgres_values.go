package sql

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json/jsontext"
	"fmt"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The object ids of built-in types, from pg_type.
const (
	oidBool, oidBytea                = 16, 17
	oidInt8, oidInt2, oidInt4, oidID = 20, 21, 23, 26
	oidFloat4, oidFloat8, oidNumeric = 700, 701, 1700
)

// encodeParams converts params to the server's text format, for placeholders of the given types.
func (c *postgresConn) encodeParams(ctx context.Context, params []any, types []uint32) ([][]byte, error) {
	values := make([][]byte, len(params))
	for i, param := range params {
		switch param := param.(type) {
		case nil:
		case []byte:
			values[i] = hex.AppendEncode([]byte(`\x`), param)
		case jsonArray:
			// A placeholder of a type such as jsonb takes the JSON text itself.
			query := fmt.Sprintf("SELECT typelem IN ('json'::regtype, 'jsonb'::regtype) FROM pg_type "+
				"WHERE oid = %d AND typcategory = 'A'", types[i])
			arrayType := c.conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
			if arrayType.Err != nil {
				return nil, arrayType.Err
			}
			values[i] = []byte(param)
			if len(arrayType.Rows) > 0 {
				values[i] = appendArrayLiteral(nil, values[i], string(arrayType.Rows[0][0]) == "t")
			}
		default:
			values[i] = fmt.Append([]byte{}, param)
		}
	}
	return values, nil
}

// appendArrayLiteral appends the JSON array as a PostgreSQL array literal. If hasJSONElements is true, each element
// stays JSON text.
func appendArrayLiteral(dst, array []byte, hasJSONElements bool) []byte {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	dst = append(dst, '{')
	for i, item := range rawjson.Items(array) {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch kind := jsontext.Value(item).Kind(); {
		case kind == jsontext.KindNull:
			dst = append(dst, "NULL"...)
		case kind == jsontext.KindBeginArray && !hasJSONElements:
			dst = appendArrayLiteral(dst, item, false)
		case kind == jsontext.KindString && !hasJSONElements:
			dst = append(dst, `"`+escaper.Replace(rawjson.String(item))+`"`...)
		default:
			dst = append(dst, `"`+escaper.Replace(string(item))+`"`...)
		}
	}
	return append(dst, '}')
}

// appendPostgresRow appends values, which are in the server's text format. That format is exact for every type.
func appendPostgresRow(values [][]byte, types []uint32, out *result) {
	if !out.beginRow() {
		return
	}
	for i, value := range values {
		if value == nil {
			out.appendLiteral("null")
			continue
		}
		switch types[i] {
		case oidBool:
			out.appendLiteral(strconv.FormatBool(string(value) == "t"))
		case oidInt2, oidInt4, oidInt8, oidID, oidFloat4, oidFloat8, oidNumeric:
			out.appendNumber(value)
		case oidBytea:
			if digits, ok := bytes.CutPrefix(value, []byte(`\x`)); ok {
				blob, _ := hex.AppendDecode(nil, digits)
				out.appendBlob(blob)
			} else {
				out.appendText(value) // bytea_output is "escape"
			}
		default:
			out.appendText(value)
		}
	}
	out.endRow()
}
