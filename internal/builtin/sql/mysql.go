package sql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// Error numbers of MySQL and MariaDB.
const (
	mysqlUnknownColumn   = 1054
	mysqlUnknownTable    = 1146
	mysqlDuplicateColumn = 1060
	mysqlUnknownVariable = 1193
	mysqlReadOnly        = 1792
)

func newMySQLDialect(address *url.URL, cfg settings, opts builtin.Options) (*dialect, error) {
	config, err := newMySQLConfig(address, opts)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, redactPassword(err, address)
	}
	return &dialect{
		name: "MySQL/MariaDB",
		connect: func(ctx context.Context, write bool) (connection, error) {
			conn, err := openMySQL(ctx, connector, write, cfg)
			if err != nil {
				return nil, redactPassword(err, address)
			}
			return conn, nil
		},
		isSetting:         isMySQLSetting,
		formatPlaceholder: func(int) string { return "?" },
		quotedPattern:     `'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `|(?:--\s|#)[^\n]*|/\*.*?\*/`,
		tablesQuery:       mysqlTables,
		columnsQuery:      mysqlColumns,
		describeTable:     describeMySQL,
	}, nil
}

// isMySQLSetting reports whether sql only sets a session variable to a constant, or selects a database.
func isMySQLSetting(sql string) bool {
	keyword := getFirstKeyword(sql)
	return keyword == "use" || keyword == "set" && !strings.ContainsAny(sql, "@(?") &&
		findIdentifier(sql, "statement", "global", "persist*", "password", "default", "resource") == ""
}

// mysqlSession is the set of optional interfaces that the driver's connections implement.
type mysqlSession interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Validator
}

func dialMySQL(ctx context.Context, connector driver.Connector) (mysqlSession, error) {
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	session, ok := conn.(mysqlSession)
	if !ok {
		return nil, errors.Join(errors.ErrUnsupported, conn.Close())
	}
	return session, nil
}

func openMySQL(ctx context.Context, connector driver.Connector, write bool, cfg settings) (*mysqlConn, error) {
	session, err := dialMySQL(ctx, connector)
	if err != nil {
		return nil, err
	}
	c := &mysqlConn{session: session, connector: connector, write: write}
	// The server-side timeouts apply if this process is killed.
	setupStatements := []string{
		"SET SESSION autocommit = 1",
		fmt.Sprintf("SET SESSION max_statement_time = %.3f", cfg.timeout.Seconds()),    // MariaDB
		fmt.Sprintf("SET SESSION max_execution_time = %d", cfg.timeout.Milliseconds()), // MySQL
	}
	if !write {
		setupStatements = append(setupStatements, "SET SESSION TRANSACTION READ ONLY")
	}
	for _, sql := range setupStatements {
		_, err := session.ExecContext(ctx, sql, nil)
		if err != nil && getMySQLErrorNumber(err) != mysqlUnknownVariable {
			c.close()
			return nil, err
		}
	}
	c.id, err = c.queryInteger(ctx, "SELECT CONNECTION_ID()")
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func getMySQLErrorNumber(err error) uint16 {
	if serverErr, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return serverErr.Number
	}
	return 0
}
