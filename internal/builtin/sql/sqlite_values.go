package sql

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// sqliteTransient is SQLITE_TRANSIENT: the engine makes its own copy of a bound value.
const sqliteTransient = ^uintptr(0)

func (e *engine) bindParams(stmt uintptr, params []any) error {
	count := lib.Xsqlite3_bind_parameter_count(e.tls, stmt)
	if err := checkParamCount(int(count), len(params)); err != nil {
		return err
	}
	for i := range count {
		param := params[i]
		// SQLite treats $2 as a name, and numbers names in order of first appearance.
		name := libc.GoString(lib.Xsqlite3_bind_parameter_name(e.tls, stmt, i+1))
		if n, err := strconv.Atoi(strings.TrimPrefix(name, "$")); err == nil && n >= 1 && n <= len(params) {
			param = params[n-1]
		}
		if number, ok := param.(json.Number); ok {
			param, ok = convertToNativeNumber(number)
			if !ok {
				return fmt.Errorf(
					"SQLite would round the number %.50s; pass it as a string to keep every digit", number)
			}
		}
		if err := e.checkStatus(e.bindValue(stmt, i+1, param)); err != nil {
			return err
		}
	}
	return nil
}

func (e *engine) bindValue(stmt uintptr, index int32, param any) (status int32) {
	switch value := param.(type) {
	case bool:
		return lib.Xsqlite3_bind_int(e.tls, stmt, index, libc.Bool32(value))
	case int64:
		return lib.Xsqlite3_bind_int64(e.tls, stmt, index, value)
	case float64:
		return lib.Xsqlite3_bind_double(e.tls, stmt, index, value)
	case jsonArray:
		return e.bindValue(stmt, index, string(value))
	case string:
		address, free := e.newCString(value)
		defer free()
		return lib.Xsqlite3_bind_text64(e.tls, stmt, index, address, uint64(len(value)), sqliteTransient,
			lib.SQLITE_UTF8)
	case []byte:
		address, free := e.newCString(string(value))
		defer free()
		return lib.Xsqlite3_bind_blob64(e.tls, stmt, index, address, uint64(len(value)), sqliteTransient)
	default:
		return lib.Xsqlite3_bind_null(e.tls, stmt, index)
	}
}

func (e *engine) readRows(stmt uintptr, out *result) error {
	status := lib.Xsqlite3_step(e.tls, stmt)
	if err := e.checkStatus(status); err != nil {
		return err
	}
	// Column names are read after the first step, which recompiles the statement if the schema has changed.
	columns := lib.Xsqlite3_column_count(e.tls, stmt)
	for i := range columns {
		out.columns = append(out.columns, libc.GoString(lib.Xsqlite3_column_name(e.tls, stmt, i)))
	}
	for status == lib.SQLITE_ROW && out.beginRow() {
		rowBytes := 0
		for i := range columns {
			rowBytes += e.readValue(lib.Xsqlite3_column_value(e.tls, stmt, i), out)
		}
		if rowBytes > maxSQLiteValueBytes {
			return fmt.Errorf("a row exceeds the limit of %d MiB", maxSQLiteValueBytes>>20)
		}
		out.endRow()
		if out.reachedLimit == "" {
			status = lib.Xsqlite3_step(e.tls, stmt)
		}
	}
	return e.checkStatus(status)
}

// readValue appends value to out, and returns its size if it is text or a blob.
func (e *engine) readValue(value uintptr, out *result) (size int) {
	switch lib.Xsqlite3_value_type(e.tls, value) {
	case lib.SQLITE_INTEGER:
		out.appendInteger(lib.Xsqlite3_value_int64(e.tls, value))
	case lib.SQLITE_FLOAT:
		out.appendFloat(lib.Xsqlite3_value_double(e.tls, value), 64)
	case lib.SQLITE_TEXT:
		size = int(lib.Xsqlite3_value_bytes(e.tls, value))
		if out.reserveBytes(size) {
			out.appendText(libc.GoBytes(lib.Xsqlite3_value_text(e.tls, value), size))
		}
	case lib.SQLITE_BLOB:
		size = int(lib.Xsqlite3_value_bytes(e.tls, value))
		if out.reserveBytes(size) { // checked first, because sqlite3_value_blob allocates a zeroblob
			out.appendBlob(libc.GoBytes(lib.Xsqlite3_value_blob(e.tls, value), size))
		}
	default:
		out.appendLiteral("null")
	}
	return size
}
