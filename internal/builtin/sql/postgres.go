package sql

import (
	"context"

	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

var errNeedsAutocommit = errors.New("the statement cannot run in a transaction block")

func newPostgresDialect(address *url.URL, cfg settings) (*dialect, error) {
	config, err := newPostgresConfig(address)
	if err != nil {
		return nil, err
	}
	return &dialect{
		name: "PostgreSQL",
		connect: func(ctx context.Context, write bool) (connection, error) {
			conn, err := pgconn.ConnectConfig(ctx, config)
			if err != nil {
				return nil, redactPassword(err, address)
			}
			return &postgresConn{conn: conn, write: write, timeout: cfg.timeout}, nil
		},
		isSetting: func(sql string) bool {
			return slices.Contains([]string{"set", "reset", "discard"}, getFirstKeyword(sql)) && !strings.Contains(sql,
				"/*")
		},
		formatPlaceholder: func(position int) string { return "$" + strconv.Itoa(position) },
		quotedPattern: `\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|` +
			`\$(?:[A-Za-z_]\w*)?\$.*?\$(?:[A-Za-z_]\w*)?\$|--[^\n]*|/\*.*?\*/|::`,
		tablesQuery:   postgresTables,
		columnsQuery:  postgresColumns,
		describeTable: describePostgres,
	}, nil
}

type postgresConn struct {
	conn    *pgconn.PgConn
	write   bool
	timeout time.Duration
	discard bool
}

func (c *postgresConn) isUsable() bool { return !c.discard && !c.conn.IsClosed() }

func (c *postgresConn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.conn.Close(ctx)
}

func (c *postgresConn) run(ctx context.Context, sql string, params []any, out *result) error {
	if !c.write {
		if name := findNonTransactionalFunction(sql); name != "" {
			return newNonTransactionalError(name)
		}
		if len(params) == 0 && startsWithSelect(sql) {
			return c.executeRead(ctx, sql, nil, out) // saves the round trip of Prepare
		}
	}
	// Prepare rejects multiple statements, and reports whether the statement returns rows. COPY, DO and SET do not, and
	// a read-only transaction would permit some of them.
	description, err := c.conn.Prepare(ctx, "", sql, nil)
	switch {
	case err != nil && c.conn.IsClosed():
		return newConnectionLostError(false, err) // nothing has run yet
	case err != nil:
		return convertPostgresError(err)
	case !c.write && len(description.Fields) == 0:
		return errReadOnly
	}
	if err := checkParamCount(len(description.ParamOIDs), len(params)); err != nil {
		return err
	}
	values, err := c.encodeParams(ctx, params, description.ParamOIDs)
	if err != nil {
		return err
	}
	if c.write {
		return c.executeWrite(ctx, sql, values, out)
	}
	return c.executeRead(ctx, sql, values, out)
}

// startsWithSelect returns false if a comment precedes the keyword, because PostgreSQL's comments nest.
func startsWithSelect(sql string) bool {
	return getFirstKeyword(sql) == "select" && trimLeadingComments(sql) == strings.TrimLeft(sql, " \t\r\n")
}

// findNonTransactionalFunction returns the name of a function in sql that a read-only transaction permits although it
// affects files, other sessions or the server, or runs dynamic SQL. U&"…" can encode any such name.
func findNonTransactionalFunction(sql string) string {
	if strings.Contains(strings.ToLower(sql), `u&"`) {
		return `a name in U&"…"`
	}
	return findIdentifier(sql,
		"lo_export", "lo_import", "pg_read_file*", "pg_read_binary_file*", "pg_ls_dir*",
		"pg_file_write*", "pg_file_rename*", "pg_file_unlink*",
		"pg_terminate_backend*", "pg_cancel_backend*", "pg_advisory_*", "pg_try_advisory_*",
		"pg_reload_conf*", "pg_rotate_logfile*", "pg_stat_reset*", "pg_stat_statements_reset*",
		"pg_switch_wal*", "pg_promote*", "pg_wal_replay_*", "pg_backup_*", "pg_start_backup*", "pg_stop_backup*",
		"pg_create_*", "pg_copy_*", "pg_drop_*", "pg_replication_slot_advance*", "pg_replication_origin_*",
		"pg_logical_*", "dblink*", "query_to_xml*", "ts_stat", "ts_rewrite",
	)
}

func convertPostgresError(err error) error {
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return err
	case serverErr.Code == "25006": // read_only_sql_transaction
		return fmt.Errorf("%w (%s)", errReadOnly, serverErr.Message)
	case serverErr.Code == "25001": // active_sql_transaction
		return fmt.Errorf("%w (%s)", errNeedsAutocommit, serverErr.Message)
	case serverErr.Code == "2D000": // invalid_transaction_termination
		return fmt.Errorf("%w, in a procedure too (%s)", errTransactionControl, serverErr.Message)
	case strings.Contains(serverErr.Message, "multiple commands"):
		return errMultipleStatements
	}
	details := strings.TrimSpace(serverErr.Detail + "\n" + serverErr.Hint)
	err = errors.New(strings.TrimSpace(serverErr.Message + "\n" + details))
	if serverErr.Code == "42P01" || serverErr.Code == "42703" { // undefined_table, undefined_column
		return unknownNameError{err}
	}
	return err
}
