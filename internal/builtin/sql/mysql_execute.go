package sql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// maxDiscardedBytes is how much of a query's result a writer reads beyond the limit, so that it can commit.
const maxDiscardedBytes = 4 << 20

// errStoppedEarly reports a query that a writer cancelled because it had too many rows.
var errStoppedEarly = errors.New("the query was stopped before its end")

type mysqlConn struct {
	session     mysqlSession
	connector   driver.Connector
	id          int64
	write       bool
	discard     bool
	selectLimit int // the session's sql_select_limit
}

func (c *mysqlConn) isUsable() bool { return !c.discard && c.session.IsValid() }

func (c *mysqlConn) close() { _ = c.session.Close() }

func (c *mysqlConn) run(ctx context.Context, sql string, params []any, out *result) error {
	if c.write {
		return c.runWrite(ctx, sql, params, out)
	}
	if err := c.checkQuery(ctx, sql); err != nil {
		return err
	}
	err := c.setSelectLimit(ctx, out.maxRows+1)
	if err == nil {
		err = c.execute(ctx, sql, params, out)
	}
	if c.discard || err != nil && ctx.Err() != nil {
		c.discard = true
		_ = c.interrupt()
	}
	return c.convertError(err, sql)
}

// setSelectLimit makes the server stop at rowCount. A writer has no such limit, which would truncate its writes.
func (c *mysqlConn) setSelectLimit(ctx context.Context, rowCount int) error {
	if c.selectLimit == rowCount {
		return nil
	}
	_, err := c.session.ExecContext(ctx, fmt.Sprintf("SET SESSION sql_select_limit = %d", rowCount), nil)
	if err == nil {
		c.selectLimit = rowCount
	}
	return err
}

// runWrite runs sql in a transaction that this process commits, so that nothing commits after it is killed, and a
// procedure that fails does not commit its first statements.
func (c *mysqlConn) runWrite(ctx context.Context, sql string, params []any, out *result) error {
	if _, err := c.session.ExecContext(ctx, "START TRANSACTION", nil); err != nil {
		c.discard = true
		return newConnectionLostError(false, err) // nothing has run yet
	}
	driverCtx, release := c.interruptOnCancel(ctx)
	err := cmp.Or(c.execute(driverCtx, sql, params, out), ctx.Err())
	if err == nil {
		_, err = c.session.ExecContext(driverCtx, "COMMIT", nil)
	}
	release()
	if err == nil {
		return nil
	}
	cleanupCtx, cancel := context.WithTimeout(context.Background(), interruptTimeout)
	defer cancel()
	if _, rollbackErr := c.session.ExecContext(cleanupCtx, "ROLLBACK", nil); rollbackErr != nil {
		c.discard = true
	}
	if errors.Is(err, errStoppedEarly) {
		out.status = "The query was stopped and rolled back, so nothing was changed."
		return nil
	}
	return c.convertError(err, sql)
}

// interruptOnCancel cancels the running statement on the server when ctx ends, until release is called. The driver
// closes the connection, and so loses its session state, when its context ends; driverCtx ends interruptTimeout later.
func (c *mysqlConn) interruptOnCancel(ctx context.Context) (driverCtx context.Context, release func()) {
	driverCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	sent := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(sent)
		time.AfterFunc(interruptTimeout, cancel)
		_ = c.interrupt()
	})
	return driverCtx, func() {
		if !stop() {
			<-sent // a late KILL QUERY would cancel the next statement
		}
		cancel()
	}
}

func (c *mysqlConn) convertError(err error, sql string) error {
	switch {
	case err == nil:
		return nil
	case !c.session.IsValid() || errors.Is(err, driver.ErrBadConn):
		c.discard = true
		return newConnectionLostError(c.write, err)
	case getMySQLErrorNumber(err) == mysqlUnknownColumn, getMySQLErrorNumber(err) == mysqlUnknownTable:
		return unknownNameError{err}
	case getMySQLErrorNumber(err) == mysqlReadOnly:
		return fmt.Errorf("%w (%w)", errReadOnly, err)
	case strings.Contains(strings.TrimRight(sql, "; \t\r\n"), ";") && strings.Contains(err.Error(), "SQL syntax"):
		return fmt.Errorf("%w (%w)", err, errMultipleStatements)
	}
	return err
}

// checkQuery rejects what a read-only session permits: the server rejects changes to tables, but would run SET GLOBAL,
// KILL or SELECT … INTO OUTFILE.
func (c *mysqlConn) checkQuery(ctx context.Context, sql string) error {
	queryKeywords := []string{"select", "with", "(", "values", "table", "show", "explain", "describe", "desc"}
	if !slices.Contains(queryKeywords, getFirstKeyword(sql)) {
		return errReadOnly
	}
	if name := findIdentifier(sql, "load_file", "get_lock"); name != "" {
		return newNonTransactionalError(name)
	}
	lowercase := strings.ToLower(sql)
	if !strings.Contains(lowercase, "outfile") && !strings.Contains(lowercase, "dumpfile") ||
		getFirstKeyword(sql) == "show" {
		return nil
	}
	// Only the server can distinguish the keyword from a literal or an identifier. It rejects INTO in a subquery.
	stmt, err := c.session.PrepareContext(ctx, "SELECT 1 FROM (\n"+strings.TrimRight(sql, "; \t\r\n")+"\n) AS probe")
	switch {
	case err == nil:
		return stmt.Close()
	case getMySQLErrorNumber(err) == mysqlDuplicateColumn:
		return nil
	case !c.session.IsValid():
		return newConnectionLostError(false, err)
	}
	return fmt.Errorf("%w, and none may write a file (%w)", errReadOnly, err)
}

func (c *mysqlConn) execute(ctx context.Context, sql string, params []any, out *result) error {
	query := func() (driver.Rows, error) { return c.session.QueryContext(ctx, sql, nil) }
	if len(params) > 0 {
		stmt, err := c.session.PrepareContext(ctx, sql)
		if err != nil {
			return err
		}
		defer stmt.Close()
		if err := checkParamCount(stmt.NumInput(), len(params)); err != nil {
			return err
		}
		prepared, ok := stmt.(driver.StmtQueryContext)
		if !ok {
			return errors.ErrUnsupported
		}
		query = func() (driver.Rows, error) { return prepared.QueryContext(ctx, convertMySQLParams(params)) }
	}
	rows, err := query()
	if err != nil {
		return err
	}
	if len(rows.Columns()) == 0 {
		if err := rows.Close(); err != nil {
			return err
		}
		out.affectedCount, err = c.queryInteger(ctx, "SELECT GREATEST(ROW_COUNT(), 0)")
		return err
	}
	err = readMySQLRows(rows, out)
	if sets, ok := rows.(driver.RowsNextResultSet); ok && err == nil && sets.HasNextResultSet() {
		err = sets.NextResultSet()
		if err == nil {
			out.reachedLimit = "one result set"
		} else if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if errors.Is(err, errMoreRows) {
		err = c.handleExcessRows(rows, sql)
	}
	if closeErr := rows.Close(); err == nil && !c.discard {
		return closeErr
	}
	return err
}

// handleExcessRows ends a statement that has more rows than the result can contain.
func (c *mysqlConn) handleExcessRows(rows driver.Rows, sql string) error {
	if !c.write {
		c.discard = true
		c.close() // rows.Close alone would read all remaining rows
		return nil
	}
	if !slices.Contains([]string{"select", "with", "(", "values", "table"}, getFirstKeyword(sql)) {
		return nil // rows.Close reads a write to its end
	}
	// A query may call a function that writes, so it commits only if it runs to its end.
	if err := discardMySQLRows(rows, maxDiscardedBytes); !errors.Is(err, errMoreRows) {
		return err
	}
	if c.interrupt() != nil {
		c.discard = true
		c.close()
	}
	return errStoppedEarly
}

func (c *mysqlConn) queryInteger(ctx context.Context, sql string) (int64, error) {
	rows, err := c.session.QueryContext(ctx, sql, nil)
	if err != nil {
		return 0, err
	}
	values := make([]driver.Value, 1)
	err = errors.Join(rows.Next(values), rows.Close())
	n, _ := values[0].(int64)
	return n, err
}

// interrupt cancels the statement on the server. Closing the connection alone would leave it running.
func (c *mysqlConn) interrupt() error {
	ctx, cancel := context.WithTimeout(context.Background(), interruptTimeout)
	defer cancel()
	adminSession, err := dialMySQL(ctx, c.connector)
	if err != nil {
		return err
	}
	defer adminSession.Close()
	_, err = adminSession.ExecContext(ctx, fmt.Sprintf("KILL QUERY %d", c.id), nil)
	return err
}
