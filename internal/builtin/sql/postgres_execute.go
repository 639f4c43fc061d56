package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// statementPortal has a name, so that it survives other statements in its transaction.
const statementPortal = "patchbay"

// executeRead runs sql in a read-only transaction that is rolled back. All its messages go in one write.
func (c *postgresConn) executeRead(ctx context.Context, sql string, values [][]byte, out *result) error {
	frontend := c.conn.Frontend()
	frontend.SetMaxBodyLen(out.maxBytes + 1<<20) // a larger row would be discarded anyway
	c.sendBegin("BEGIN READ ONLY")
	c.sendStatement(sql, values, out.maxRows+1)
	frontend.SendQuery(&pgproto3.Query{String: "ROLLBACK"})
	defer c.interruptOnCancel(ctx)()
	_, err := c.receive(2, out)
	if c.conn.TxStatus() != 'I' || ctx.Err() != nil {
		c.discard = true
	}
	return err
}

// executeWrite runs sql in a transaction that this process commits, so that nothing commits after it is killed.
func (c *postgresConn) executeWrite(ctx context.Context, sql string, values [][]byte, out *result) error {
	release := c.interruptOnCancel(ctx)
	err := c.runAndCommit(ctx, sql, values, out)
	release()
	if c.isUsable() && c.conn.TxStatus() != 'I' {
		c.executeCleanup("ROLLBACK")
	}
	if !errors.Is(err, errNeedsAutocommit) || !c.isUsable() || ctx.Err() != nil {
		return err
	}
	// A statement such as VACUUM or CREATE INDEX CONCURRENTLY cannot run in a transaction block.
	c.conn.Frontend().SendQuery(&pgproto3.Query{String: "SET " + c.formatTimeout()})
	c.sendStatement(sql, values, 0)
	release = c.interruptOnCancel(ctx)
	_, err = c.receive(2, out)
	release()
	if c.isUsable() {
		c.executeCleanup("RESET statement_timeout")
	}
	return err
}

func (c *postgresConn) runAndCommit(ctx context.Context, sql string, values [][]byte, out *result) error {
	c.sendBegin("BEGIN")
	c.sendStatement(sql, values, out.maxRows+1)
	isSuspended, err := c.receive(1, out)
	if err == nil && isSuspended {
		err = c.finishIfWriting(out)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if c.conn.TxStatus() == 'I' { // a comment hid a statement such as COMMIT from checkStatement
		return errTransactionControl
	}
	c.conn.Frontend().SendQuery(&pgproto3.Query{String: "COMMIT"})
	_, err = c.receive(1, &result{})
	return err
}

// finishIfWriting runs a statement that stopped at the row limit to its end if it has written anything, as a SELECT
// that calls a function can. Otherwise only the writes for the first rows would commit.
func (c *postgresConn) finishIfWriting(out *result) error {
	frontend, probe := c.conn.Frontend(), &result{limits: limits{maxRows: 1, maxBytes: 100}}
	frontend.SendQuery(&pgproto3.Query{String: "SELECT 1 WHERE txid_current_if_assigned() IS NOT NULL"})
	if _, err := c.receive(1, probe); err != nil || probe.rowCount == 0 {
		return err
	}
	frontend.SendExecute(&pgproto3.Execute{Portal: statementPortal})
	frontend.SendSync(&pgproto3.Sync{})
	out.status = "Done: the statement ran to its end, and was committed."
	_, err := c.receive(1, out)
	return err
}

func (c *postgresConn) formatTimeout() string {
	return fmt.Sprintf("statement_timeout = %d", c.timeout.Milliseconds())
}

// sendBegin queues begin and a server-side timeout. If one fails, the server skips all messages up to Sync.
func (c *postgresConn) sendBegin(begin string) {
	frontend := c.conn.Frontend()
	for _, sql := range []string{begin, "SET LOCAL " + c.formatTimeout()} {
		frontend.SendParse(&pgproto3.Parse{Query: sql})
		frontend.SendBind(&pgproto3.Bind{})
		frontend.SendExecute(&pgproto3.Execute{})
	}
}

// sendStatement queues the wire protocol's messages directly, because pgconn cannot set maxRows, the row count at
// which the server stops. Zero means no limit.
func (c *postgresConn) sendStatement(sql string, values [][]byte, maxRows int) {
	frontend := c.conn.Frontend()
	frontend.SendParse(&pgproto3.Parse{Query: sql})
	frontend.SendBind(&pgproto3.Bind{DestinationPortal: statementPortal, Parameters: values})
	frontend.SendDescribe(&pgproto3.Describe{ObjectType: 'P', Name: statementPortal})
	frontend.SendExecute(&pgproto3.Execute{Portal: statementPortal, MaxRows: uint32(maxRows)})
	frontend.SendSync(&pgproto3.Sync{})
}

// executeCleanup runs sql even if the call has been cancelled, and discards the connection if it fails.
func (c *postgresConn) executeCleanup(sql string) {
	ctx, cancel := context.WithTimeout(context.Background(), interruptTimeout)
	defer cancel()
	c.discard = c.conn.Exec(ctx, sql).Close() != nil
}

// interruptOnCancel cancels the running statement on the server when ctx ends, until release is called. The
// connection, and so its session state, survives if the server responds within interruptTimeout.
func (c *postgresConn) interruptOnCancel(ctx context.Context) (release func()) {
	sent := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(sent)
		ctx, cancel := context.WithTimeout(context.Background(), interruptTimeout)
		defer cancel()
		_ = c.conn.Conn().SetDeadline(time.Now().Add(interruptTimeout))
		_ = c.conn.CancelRequest(ctx)
	})
	return func() {
		if !stop() {
			<-sent // a late request would cancel the next statement
			_ = c.conn.Conn().SetDeadline(time.Time{})
		}
	}
}

// receive flushes the queued messages, and reads the responses up to the readyCount-th ReadyForQuery. isSuspended
// is true if the statement stopped at its row limit.
func (c *postgresConn) receive(readyCount int, out *result) (isSuspended bool, statementErr error) {
	if err := c.conn.Frontend().Flush(); err != nil {
		c.discard = true
		return false, newConnectionLostError(c.write, err)
	}
	var types []uint32
	for readyCount > 0 {
		message, err := c.conn.ReceiveMessage(context.Background()) // interruptOnCancel ends the wait
		if err != nil {
			c.discard = true
			if _, tooLarge := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLarge && out.columns != nil {
				out.reserveBytes(out.maxBytes + 1)
				return false, nil
			}
			return false, newConnectionLostError(c.write, err)
		}
		switch message := message.(type) {
		case *pgproto3.RowDescription:
			out.columns = []string{}
			for _, field := range message.Fields {
				out.columns = append(out.columns, string(field.Name))
				types = append(types, field.DataTypeOID)
			}
		case *pgproto3.DataRow:
			if out.reachedLimit != "" && !c.write {
				c.discard = true // only closing the connection stops the rows in transit
				return false, nil
			}
			appendPostgresRow(message.Values, types, out)
		case *pgproto3.PortalSuspended:
			isSuspended = true
		case *pgproto3.CommandComplete:
			out.affectedCount = pgconn.NewCommandTag(string(message.CommandTag)).RowsAffected()
		case *pgproto3.CopyInResponse, *pgproto3.CopyOutResponse:
			c.discard = true
			return false, errors.New("COPY cannot use STDIN or STDOUT here; use INSERT or SELECT")
		case *pgproto3.ErrorResponse:
			if statementErr == nil {
				statementErr = convertPostgresError(pgconn.ErrorResponseToPgError(message))
			}
		case *pgproto3.ReadyForQuery:
			readyCount--
		}
	}
	return isSuspended, statementErr
}
