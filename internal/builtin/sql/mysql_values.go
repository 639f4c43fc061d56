package sql

import (
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

func convertMySQLParams(params []any) []driver.NamedValue {
	values := make([]driver.NamedValue, len(params))
	for i, param := range params {
		switch value := param.(type) {
		case json.Number:
			param = convertMySQLNumber(value)
		case jsonArray:
			param = string(value)
		}
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: param}
	}
	return values
}

// convertMySQLNumber returns number as a native type if that is exact, and otherwise as a string.
func convertMySQLNumber(number json.Number) any {
	if unsigned, err := strconv.ParseUint(number.String(), 10, 64); err == nil && unsigned >= 1<<63 {
		return unsigned
	}
	if native, ok := convertToNativeNumber(number); ok {
		return native
	}
	return number.String()
}

var errMoreRows = errors.New("the server is still sending rows after the result limit")

// discardMySQLRows reads the remaining rows, and returns errMoreRows after about maxBytes.
func discardMySQLRows(rows driver.Rows, maxBytes int) error {
	values := make([]driver.Value, len(rows.Columns()))
	for byteCount := 0; byteCount < maxBytes; {
		err := rows.Next(values)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, value := range values {
			content, _ := value.([]byte)
			byteCount += 8 + len(content)
		}
	}
	return errMoreRows
}

func readMySQLRows(rows driver.Rows, out *result) error {
	out.columns = rows.Columns()
	typedRows, ok := rows.(driver.RowsColumnTypeDatabaseTypeName)
	if !ok {
		return errors.ErrUnsupported
	}
	appenders := make([]func([]byte), len(out.columns))
	for i := range appenders {
		switch name := typedRows.ColumnTypeDatabaseTypeName(i); {
		case name == "DECIMAL", name == "UNSIGNED BIGINT":
			appenders[i] = out.appendNumber
		case strings.HasSuffix(name, "BLOB"), strings.HasSuffix(name, "BINARY"),
			name == "BIT", name == "GEOMETRY", name == "VECTOR":
			appenders[i] = out.appendBlob
		default:
			appenders[i] = out.appendText
		}
	}
	values := make([]driver.Value, len(out.columns))
	for {
		err := rows.Next(values)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case out.reachedLimit != "":
			return errMoreRows
		case !out.beginRow():
			continue
		}
		for i, value := range values {
			switch value := value.(type) {
			case nil:
				out.appendLiteral("null")
			case int64:
				out.appendInteger(value)
			case float32:
				out.appendFloat(float64(value), 32)
			case float64:
				out.appendFloat(value, 64)
			case []byte:
				appenders[i](value)
			default:
				appenders[i](fmt.Append(nil, value))
			}
		}
		out.endRow()
	}
}
