//go:build integration && unix

package sql_test

import (
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/builtin/sql/sqltest"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A writeBackend is a server with the contract's digits table, and the SQL that is specific to its engine.
type writeBackend struct {
	server         *sqltest.Server
	selectSchema   string // makes the schema named other the default
	createFunction string // creates finish(n), which inserts n into finished
	slowInsert     string // inserts into finished after 3 seconds
	countInserts   string // counts the running slowInsert statements
}

func (b writeBackend) run(t *testing.T) {
	c := connect(t, b.server.URL, "--write")
	for _, sql := range []string{
		"CREATE SCHEMA other", "CREATE TABLE other.digits (other_n INTEGER)", "CREATE TABLE finished (n INTEGER)",
		b.createFunction,
	} {
		c.run(sql)
	}
	t.Run("settings survive a timeout and a restart", b.testSettingsSurvive)
	t.Run("a query that writes runs to its end", func(t *testing.T) {
		c := connect(t, b.server.URL, "--write")
		output := c.run("SELECT finish(a.n) FROM digits a, digits b, digits c, digits d WHERE d.n < 5")
		testutil.AssertContains(t, output, `"truncated":true`)
		c.assertRows("[5000]", "SELECT count(*) FROM finished")
		c.run("DELETE FROM finished")
	})
	t.Run("a killed process commits nothing", b.testKill)
}

func (b writeBackend) testSettingsSurvive(t *testing.T) {
	c := connect(t, b.server.URL, "--write", "--timeout", "1s")
	c.assertRejected(b.slowInsert, "time limit")
	c.run(b.selectSchema)
	c.assertRejected(strings.Replace(b.slowInsert, "finished", "digits", 1), "time limit")
	c.run("DELETE FROM digits")
	b.server.Stop()
	b.server.Start()
	c.run("DELETE FROM digits")
	connect(t, b.server.URL).assertRows("[10,0]", "SELECT count(*), (SELECT count(*) FROM finished) FROM digits")
}

func (b writeBackend) testKill(t *testing.T) {
	c := connect(t, b.server.URL)
	process := testutil.NewUser(t).Command("call", "--with=sql "+b.server.URL+" --write",
		"execute_sql", "sql="+b.slowInsert)
	assertNoError(t, process.Start())
	testutil.WaitUntil(t, "the insert runs", func() bool { return strings.Contains(c.run(b.countInserts), "[1]") })
	assertNoError(t, process.Process.Kill())
	_ = process.Wait()
	testutil.WaitUntil(t, "the insert ends", func() bool { return strings.Contains(c.run(b.countInserts), "[0]") })
	c.assertRows("[0]", "SELECT count(*) FROM finished")
}

func testPostgresWrites(t *testing.T, server *sqltest.Server) {
	writeBackend{
		server:       server,
		selectSchema: "SET search_path = other",
		createFunction: "CREATE FUNCTION finish(n int) RETURNS int " +
			"AS 'INSERT INTO finished VALUES (n) RETURNING n' LANGUAGE sql",
		slowInsert:   "INSERT INTO finished SELECT 1 FROM pg_sleep(3)",
		countInserts: "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'INSERT%'",
	}.run(t)
	c := connect(t, server.URL, "--write")
	t.Run("statements that need autocommit", func(t *testing.T) {
		c.run("VACUUM digits")
		c.run("CREATE INDEX CONCURRENTLY ON finished (n)")
		c.assertRejected("DO $$ BEGIN INSERT INTO finished VALUES (1); COMMIT; PERFORM 1/0; END $$",
			"transaction of its own")
		c.assertRows("[0]", "SELECT count(*) FROM finished")
	})
	t.Run("a name in two schemas shows both tables", func(t *testing.T) {
		testutil.AssertContains(t, testutil.CallOK(t, c.ClientSession, "describe_table", `{"table":"digits"}`),
			"CREATE TABLE digits", "CREATE TABLE other.digits")
	})
	t.Run("array parameters", func(t *testing.T) {
		c.assertRows("[2]", "SELECT count(*) FROM digits WHERE n = ANY($1)", "[1, 3, 77]")
		c.assertRows(`["[\"a\\\"\\\\,}\", null, \"NULL\"]"]`, "SELECT to_jsonb($1::text[])",
			`["a\"\\,}", null, "NULL"]`)
		c.assertRows(`["{{1,2},{3,9007199254740993}}","[1, 2]"]`, "SELECT $1::bigint[], $2::jsonb",
			"[[1,2],[3,9007199254740993]]", "[1,2]")
	})
	t.Run("libpq's client options", func(t *testing.T) {
		dsn := strings.Replace(server.URL, "127.0.0.1", "localhost", 1) +
			"?keepalives=1&keepalives_idle=30&gssencmode=disable&hostaddr=127.0.0.1&fallback_application_name=report"
		connect(t, dsn).assertRows(`["report"]`, "SHOW application_name")
	})
}

func testMariaDBWrites(t *testing.T, server *sqltest.Server) {
	writeBackend{
		server:       server,
		selectSchema: "USE other",
		createFunction: "CREATE FUNCTION finish(x INT) RETURNS INT " +
			"BEGIN INSERT INTO finished VALUES (x); RETURN x; END",
		slowInsert:   "INSERT INTO finished SELECT SLEEP(3)",
		countInserts: "SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'INSERT%'",
	}.run(t)
	c := connect(t, server.URL, "--write", "--timeout", "5m")
	t.Run("a failed procedure commits nothing", func(t *testing.T) {
		c.run("CREATE PROCEDURE fail() BEGIN INSERT INTO finished VALUES (1); SELECT * FROM missing; END")
		c.assertRejected("CALL fail()", "missing")
		c.assertRows("[0]", "SELECT count(*) FROM finished")
	})
	t.Run("an endless query that writes is rolled back", func(t *testing.T) {
		testutil.AssertContains(t, c.run("SELECT finish(1), REPEAT('x', 5000) FROM seq_1_to_100000000"), "rolled back")
		c.assertRows("[0]", "SELECT count(*) FROM finished")
	})
}
