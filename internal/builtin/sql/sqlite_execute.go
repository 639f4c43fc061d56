package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	lib "modernc.org/sqlite/lib"
)

var errCascadingDrop = errors.New("nothing was dropped: foreign keys would delete or change rows that refer to this " +
	"table. To rebuild the table and keep those rows, run PRAGMA foreign_keys = OFF first, and PRAGMA foreign_keys = " +
	"ON afterwards. To remove them, DELETE the table's rows first")

func (c *sqliteConn) run(ctx context.Context, sql string, params []any, out *result) error {
	if c.file != nil {
		if current, err := os.Stat(c.path); err != nil || !os.SameFile(current, c.file) {
			c.discard = true // the file was replaced, and this connection still refers to the old one
			return errStaleConnection
		}
	}
	access, keyword := accessRead, getFirstKeyword(sql)
	if c.write && keyword == "vacuum" {
		access = accessVacuum
	} else if c.write {
		access = accessWrite
	}
	if err := c.setAuthorizer(authorize, access); err != nil {
		return err
	}
	if c.write && slices.Contains([]string{"insert", "update", "delete", "replace", "with", "drop"}, keyword) {
		return c.convertError(c.runInTransaction(ctx, func() error { return c.executeWrite(ctx, sql, params, out) }))
	}
	return c.convertError(c.executeWithLegacyStrings(ctx, sql, params, out))
}

// runInTransaction commits only if statements succeeds. On its own, INSERT OR FAIL commits the rows before a failure.
func (e *engine) runInTransaction(ctx context.Context, statements func() error) error {
	if err := e.execute(ctx, "BEGIN", nil, &result{}); err != nil {
		return err
	}
	err := cmp.Or(statements(), ctx.Err())
	if err == nil {
		err = e.execute(ctx, "COMMIT", nil, &result{})
	}
	if lib.Xsqlite3_get_autocommit(e.tls, e.db) == 0 {
		err = errors.Join(err, e.execute(context.WithoutCancel(ctx), "ROLLBACK", nil, &result{}))
	}
	return err
}

func (c *sqliteConn) executeWrite(ctx context.Context, sql string, params []any, out *result) error {
	totalBefore := lib.Xsqlite3_total_changes64(c.tls, c.db)
	if err := c.executeWithLegacyStrings(ctx, sql, params, out); err != nil {
		return err
	}
	directCount := lib.Xsqlite3_changes64(c.tls, c.db)
	if getFirstKeyword(sql) != "drop" {
		out.affectedCount = directCount
		return nil
	}
	// DROP TABLE first deletes the table's rows, which runs the ON DELETE actions of other tables.
	if lib.Xsqlite3_total_changes64(c.tls, c.db)-totalBefore > directCount {
		return errCascadingDrop
	}
	return nil
}

// executeWithLegacyStrings is execute for a schema whose views or triggers put strings in double quotes. A
// double-quoted name in sql itself is never read as a string, which would hide a misspelled column.
func (c *sqliteConn) executeWithLegacyStrings(ctx context.Context, sql string, params []any, out *result) error {
	err := c.execute(ctx, sql, params, out)
	if err == nil {
		return nil
	}
	message, isLegacyString := strings.CutSuffix(err.Error(), " - should this be a string literal in single-quotes?")
	_, quoted, _ := strings.Cut(message, "no such column: ")
	if !isLegacyString || strings.Contains(sql, quoted) {
		return err
	}
	tokens := regexp.MustCompile(`(?s)(?:"[^"]*")+|` + sqliteQuotedPattern)
	sql = tokens.ReplaceAllStringFunc(sql, func(token string) string {
		if token[0] != '"' {
			return token
		}
		return "`" + strings.NewReplacer(`""`, `"`, "`", "``").Replace(token[1:len(token)-1]) + "`"
	})
	if err := c.configure(lib.SQLITE_DBCONFIG_DQS_DML, 1); err != nil {
		return err
	}
	err = c.execute(ctx, sql, params, out)
	return cmp.Or(err, c.configure(lib.SQLITE_DBCONFIG_DQS_DML, 0))
}

func (c *sqliteConn) convertError(err error) error {
	engineErr, ok := errors.AsType[*engineError](err)
	switch {
	case !ok:
		return err
	case !c.write && (engineErr.code == lib.SQLITE_AUTH || engineErr.code == lib.SQLITE_READONLY):
		return fmt.Errorf("%w (%w)", errReadOnly, err)
	case engineErr.code == lib.SQLITE_AUTH:
		return errors.New("ATTACH, VACUUM INTO and the pragmas for heap limits and directories are rejected, " +
			"because they access other files or affect the whole process")
	case engineErr.code == lib.SQLITE_NOMEM:
		return fmt.Errorf("the statement exceeded SQLite's memory limit of %d MiB", maxSQLiteHeapBytes>>20)
	}
	for _, substring := range []string{"no such table", "no such column", "has no column named"} {
		if strings.Contains(engineErr.message, substring) {
			return unknownNameError{err}
		}
	}
	return err
}

func (e *engine) execute(ctx context.Context, sql string, params []any, out *result) (err error) {
	defer e.interruptOnCancel(ctx)()
	stmt, rest, err := e.prepare(sql)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, e.checkStatus(lib.Xsqlite3_finalize(e.tls, stmt))) }()
	if stmt == 0 || trimLeadingComments(rest) != "" {
		return errMultipleStatements
	}
	if err := e.bindParams(stmt, params); err != nil {
		return err
	}
	return e.readRows(stmt, out)
}
