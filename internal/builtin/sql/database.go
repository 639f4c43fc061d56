package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/puddle/v2"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

const (
	maxReaders     = 4
	connectTimeout = 10 * time.Second
	// interruptTimeout is how long a server has to stop a cancelled statement before its connection is closed.
	interruptTimeout = 2 * time.Second
)

var (
	// errStaleConnection reports a dead connection on which the statement changed nothing, so that a retry is safe.
	errStaleConnection    = errors.New("the connection to the database was lost")
	errReadOnly           = errors.New("this database is served read-only, so only queries run")
	errMultipleStatements = errors.New("send one statement in each call")
	errTransactionControl = errors.New(
		"each call is a transaction of its own, so statements that begin or end one are rejected")
)

// A dialect contains everything that differs between database engines.
type dialect struct {
	name              string
	connect           func(ctx context.Context, write bool) (connection, error)
	formatPlaceholder func(position int) string
	quotedPattern     string // a regular expression for string literals, quoted identifiers and comments
	tablesQuery       string
	columnsQuery      string // a query for the columns and keys of the table in its one parameter
	describeTable     func(ctx context.Context, db *database, table string) (string, error)
	// isSetting reports whether sql only changes a session setting, so that it can be replayed on a new connection.
	isSetting func(sql string) bool
	// refresh, if not nil, runs before each statement.
	refresh    func(ctx context.Context) error
	isInMemory bool
	notes      []string // facts about the data that a model needs to query it correctly
}

// A connection runs one statement at a time. If it was opened with write false, the database rejects every change.
type connection interface {
	run(ctx context.Context, sql string, params []any, out *result) error
	isUsable() bool
	close()
}

type database struct {
	*dialect
	settings
	readers *puddle.Pool[connection]
	writers sessionTable
}

// openDatabase opens one connection, so that a wrong address or password is reported at startup.
func openDatabase(ctx context.Context, dialect *dialect, cfg settings) (*database, error) {
	db := &database{dialect: dialect, settings: cfg}
	var err error
	db.readers, err = puddle.NewPool(&puddle.Config[connection]{
		MaxSize:     maxReaders,
		Constructor: func(ctx context.Context) (connection, error) { return db.openConnection(ctx, false) },
		Destructor:  connection.close,
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, db.readers.Close)
	context.AfterFunc(ctx, db.writers.close)
	return db, db.readers.CreateResource(ctx)
}

func (db *database) openConnection(ctx context.Context, write bool) (connection, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := db.connect(ctx, write)
	if err != nil {
		return nil, fmt.Errorf("cannot open the %s database: %w", db.name, err)
	}
	return conn, nil
}

func (db *database) run(
	ctx context.Context, write bool, limits limits, sql string, params ...any,
) (*result, error) {
	if err := checkStatement(sql); err != nil {
		return nil, err
	}
	if db.refresh != nil {
		if err := db.refresh(ctx); err != nil {
			return nil, err
		}
	}
	deadline := time.Now().Add(db.timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var err error
	out := &result{limits: limits}
	if write {
		session := db.writers.acquire(builtin.GetCaller(ctx).ID)
		defer db.writers.release(session)
		err = session.run(ctx, db, sql, params, out)
	} else {
		err = db.runRead(ctx, sql, params, out)
		if errors.Is(err, errStaleConnection) && ctx.Err() == nil {
			db.readers.Reset() // the cause, such as a restart, has probably closed the other connections too
			out = &result{limits: limits}
			err = db.runRead(ctx, sql, params, out)
		}
	}
	if err != nil && !time.Now().Before(deadline) { // the server's own timeout may fire before that of ctx
		err = fmt.Errorf("the statement was stopped at the time limit of %s (--timeout)", db.timeout)
		if write {
			err = fmt.Errorf("%w; check whether it took effect before you send it again", err)
		}
	}
	return out, err
}

func (db *database) runRead(ctx context.Context, sql string, params []any, out *result) error {
	resource, err := db.readers.Acquire(ctx)
	if err != nil {
		return err
	}
	err = resource.Value().run(ctx, sql, params, out)
	if resource.Value().isUsable() {
		resource.Release()
	} else {
		resource.Destroy()
	}
	return err
}

// checkStatement rejects malformed sql, and transaction control: after a successful BEGIN, a caller would expect
// ROLLBACK to undo its later statements.
func checkStatement(sql string) error {
	transactionKeywords := []string{
		"begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "xa", "lock", "unlock",
	}
	switch {
	case strings.ContainsRune(sql, 0):
		return errors.New("the statement contains a NUL character; pass such values in params")
	case trimLeadingComments(sql) == "":
		return errors.New("the statement is empty")
	case slices.Contains(transactionKeywords, getFirstKeyword(sql)):
		return errTransactionControl
	}
	return nil
}

func newNonTransactionalError(functionName string) error {
	return fmt.Errorf("%w, and %s can act outside the transaction (if it is only text, pass it in params)",
		errReadOnly, functionName)
}

func checkParamCount(expected, got int) error {
	if expected != got {
		return fmt.Errorf("the statement has %d placeholders, but params has %d values", expected, got)
	}
	return nil
}

// newConnectionLostError describes a connection that failed during a statement. Only the error for a read is retryable.
func newConnectionLostError(write bool, cause error) error {
	if write {
		return fmt.Errorf(
			"the connection was lost (%w); check whether the statement took effect before you send it again", cause)
	}
	return fmt.Errorf("%w: %w", errStaleConnection, cause)
}
