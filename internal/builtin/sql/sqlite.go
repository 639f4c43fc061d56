package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// maxSQLiteValueBytes is the size limit of one string, blob or row.
const maxSQLiteValueBytes = 128 << 20

const sqliteQuotedPattern = `'[^']*'|"[^"]*"|` + "`[^`]*`" + `|\[[^\]]*\]|--[^\n]*|/\*.*?\*/`

func newSQLiteFileDialect(dsn string, cfg settings, opts builtin.Options) (*dialect, error) {
	path := opts.Path(dsn)
	if _, err := os.Stat(path); err != nil && strings.ContainsAny(dsn, "@=") {
		return nil, errDSN // probably another driver's DSN, which may contain a password
	}
	return newSQLiteDialect(func(ctx context.Context, write bool) (connection, error) {
		return openSQLiteFile(ctx, path, write, cfg.timeout)
	}), nil
}

func newSQLiteDialect(connect func(ctx context.Context, write bool) (connection, error)) *dialect {
	return &dialect{
		name:              "SQLite",
		connect:           connect,
		isSetting:         func(string) bool { return false }, // a pragma may change the file, so none is replayed
		formatPlaceholder: func(int) string { return "?" },
		quotedPattern:     sqliteQuotedPattern,
		tablesQuery:       sqliteTables,
		columnsQuery:      sqliteColumns,
		describeTable: func(ctx context.Context, db *database, table string) (string, error) {
			return db.joinCatalogColumn(ctx, 0, "\n", sqliteDefinition, table)
		},
	}
}

type sqliteConn struct {
	*engine
	path    string
	file    os.FileInfo // nil for an in-memory database
	write   bool
	discard bool
}

func openSQLiteFile(ctx context.Context, path string, write bool, timeout time.Duration) (connection, error) {
	file, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist (to start a new database, create it as an empty file)", path)
	case err != nil:
		return nil, err
	case !file.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	}
	c, err := openSQLite(ctx, path, write, timeout)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.file = file
	return c, nil
}

// openSQLite opens path, which is an absolute path or a file: URI.
func openSQLite(ctx context.Context, path string, write bool, timeout time.Duration) (*sqliteConn, error) {
	mode, setupStatement := int32(lib.SQLITE_OPEN_READONLY), "PRAGMA query_only = ON"
	if write {
		mode, setupStatement = lib.SQLITE_OPEN_READWRITE, "PRAGMA foreign_keys = ON"
	}
	e, err := openEngine(path, mode|lib.SQLITE_OPEN_URI)
	if err != nil {
		return nil, err
	}
	lib.Xsqlite3_limit(e.tls, e.db, lib.SQLITE_LIMIT_LENGTH, maxSQLiteValueBytes)
	busyTimeout := min(timeout, 5*time.Second)
	lib.Xsqlite3_busy_timeout(e.tls, e.db, int32(busyTimeout.Milliseconds()))
	c := &sqliteConn{engine: e, path: path, write: write}
	if err := cmp.Or(
		c.execute(ctx, setupStatement, nil, &result{}),
		c.execute(ctx, "SELECT 1 FROM sqlite_schema LIMIT 0", nil, &result{}), // fails if the file is not a database
		e.configure(lib.SQLITE_DBCONFIG_DEFENSIVE, 1),
		e.configure(lib.SQLITE_DBCONFIG_DQS_DML, 0), // otherwise a misspelled "column" is read as a string literal
	); err != nil {
		e.close()
		return nil, err
	}
	return c, nil
}

// The access levels that are passed to the authorizer.
const (
	accessRead uintptr = iota
	accessWrite
	accessVacuum
)

// authorize denies access to other files and changes of settings, which a read-only connection permits.
func authorize(_ *libc.TLS, access uintptr, action int32, first, second, _, _ uintptr) int32 {
	allowed := true
	switch action {
	case lib.SQLITE_ATTACH:
		allowed = access == accessVacuum && libc.GoString(first) == "" // VACUUM attaches a temporary database
	case lib.SQLITE_PRAGMA:
		name := strings.ToLower(libc.GoString(first))
		isProcessWide := strings.HasSuffix(name, "_heap_limit") || strings.HasSuffix(name, "_store_directory")
		allowed = second == 0 || access != accessRead && !isProcessWide || slices.Contains([]string{
			"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo",
			"foreign_key_list", "foreign_key_check", "integrity_check", "quick_check",
		}, name)
	}
	if allowed {
		return lib.SQLITE_OK
	}
	return lib.SQLITE_DENY
}

func (c *sqliteConn) isUsable() bool { return !c.discard }
