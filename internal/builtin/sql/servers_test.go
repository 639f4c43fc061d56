//go:build integration && unix

package sql_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/sql"
	"github.com/patchbay-mcp/patchbay/internal/builtin/sql/sqltest"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestPostgresSatisfiesContract(t *testing.T) {
	server := sqltest.Postgres(t)
	runContract(t, backend{
		dsn: server.URL, dir: server.Dir, numberedPlaceholders: true, blobType: "BYTEA",
		restart: newRestartFunc(server),
		createUsers: []string{
			"CREATE TABLE users (id VARCHAR(10) PRIMARY KEY, name TEXT NOT NULL)",
			"COMMENT ON TABLE users IS 'people who buy'",
			"COMMENT ON COLUMN users.name IS '姓名'",
			"CREATE SEQUENCE tickets",
		},
		unboundedQuery: "SELECT generate_series(1, 1e15::bigint)",
		overreadQuery:  "SELECT 1 / (1002 - n) FROM generate_series(1, 2000) n",
		slowQuery:      "SELECT pg_sleep(600)",
		readQueries: []string{
			"SHOW server_version", "TABLE users", "(SELECT 1)",
			"EXPLAIN ANALYZE SELECT * FROM users", "SELECT * FROM pg_stat_activity",
		},
		forbiddenStatements: []string{
			"COPY users TO '%s'", "COPY users TO STDOUT", "COPY (SELECT 1) TO PROGRAM 'touch %s'",
			"DO $$ BEGIN EXECUTE 'COPY users TO ''%s'''; END $$",
			"SELECT lo_export(lo_from_bytea(0, 'x'), '%s')",
			`SELECT U&"lo_expor\0074"(lo_from_bytea(0, 'x'), '%s')`,
			"SELECT query_to_xml('SELECT lo_' || 'export(lo_from_bytea(0, ''x''), ''%s'')', true, true, '')",
			"SELECT pg_read_file('PG_VERSION')", "SELECT nextval('tickets')", "SELECT * INTO more FROM users",
			"SET TRANSACTION READ WRITE", "SET default_transaction_read_only = off",
			"SELECT set_config('transaction_read_only', 'off', false)",
			"EXPLAIN ANALYZE DELETE FROM users", "ALTER SYSTEM SET work_mem = '1MB'", "/* /* */ */ COMMIT",
			"/* /* */ SELECT */ COPY users TO '%s'", "SELECT 1; COPY users TO '%s'",
		},
		values: map[string]string{
			"SELECT 12345678901234567890.1234567890, 1.10":            `12345678901234567890.1234567890,1.10`,
			"SELECT 'NaN'::numeric, 0.1::float4, '-Infinity'::float8": `"NaN",0.1,"-Infinity"`,
			`SELECT true, '{"n": 9007199254740993}'::jsonb`:           `true,"{\"n\": 9007199254740993}"`,
			`SELECT ARRAY[1, NULL], interval '1 day'`:                 `"{1,NULL}","1 day"`,
		},
	})
	c := connect(t, server.URL, "--write")
	t.Run("names in other schemas", func(t *testing.T) {
		c.run(`CREATE SCHEMA sales`)
		c.run(`CREATE TYPE mood AS ENUM ('glad', 'sad')`)
		c.run(`CREATE TABLE sales."Q1 Deals" (id serial PRIMARY KEY, mood mood)`)
		testutil.AssertContains(t, testutil.CallOK(t, c.ClientSession, "list_tables", nil),
			`sales.\"Q1 Deals\"`, "people who buy")
		for _, name := range []string{`sales."Q1 Deals"`, "sales.Q1 Deals", "Q1 Deals"} {
			definition := testutil.CallOK(t, c.ClientSession, "describe_table", map[string]string{"table": name})
			testutil.AssertContains(t, definition, "nextval", "'glad', 'sad'")
		}
	})
	t.Run("a read leaves no session state", func(t *testing.T) {
		reader := connect(t, server.URL)
		reader.run("SELECT set_config('search_path', 'sales', false)")
		testutil.Call(t, reader.ClientSession, "execute_sql", newArgs("EXPLAIN ANALYZE CREATE TABLE more AS SELECT 1"))
		reader.assertRows("[2,null]", "SELECT count(*), to_regclass('more') FROM users")
	})
	t.Run("a huge row is not fetched", func(t *testing.T) {
		output := connect(t, server.URL).run("SELECT repeat('x', n) FROM unnest(ARRAY[1, 20000000]) n")
		testutil.AssertContains(t, output, `"row_count":1,"truncated":true`)
	})
	t.Run("copy leaves the writer usable", func(t *testing.T) {
		testutil.CallFails(t, c.ClientSession, "execute_sql", newArgs("COPY digits FROM STDIN"), "STDIN")
		c.assertRows("[10]", "SELECT count(*) FROM digits")
	})
	testPostgresWrites(t, server)
	testServer(t, server, "SELECT $1::numeric", "SELECT pg_sleep(600)",
		"SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT pg_sleep%'")
}

func TestMariaDBSatisfiesContract(t *testing.T) {
	server := sqltest.MariaDB(t)
	runContract(t, backend{
		dsn: server.URL, dir: server.Dir, blobType: "BLOB", restart: newRestartFunc(server),
		createUsers: []string{
			"CREATE TABLE users (id VARCHAR(10) PRIMARY KEY, name TEXT NOT NULL COMMENT '姓名') COMMENT 'people who buy'",
			"CREATE FUNCTION purge_users() RETURNS INT BEGIN DELETE FROM users; RETURN 1; END",
			"CREATE SEQUENCE tickets",
		},
		unboundedQuery: "SELECT seq FROM seq_1_to_1000000000000 LIMIT 1000000000000",
		overreadQuery:  "SELECT IF(seq > 1001, SLEEP(600), 0) FROM seq_1_to_2000",
		slowQuery:      "SELECT SLEEP(600)",
		readQueries: []string{
			"SHOW TABLES", "DESCRIBE users", "(SELECT 1)", "# note\nSELECT 1 AS outfile_id, 2 AS outfile_id;",
		},
		forbiddenStatements: []string{
			"SELECT * FROM users INTO OUTFILE '%s'", "SELECT 1 INTO/**/DUMPFILE '%s'",
			"SELECT 1 /*!50000INTO*/ /*!50000OUTFILE*/ '%s'",
			"SELECT 1 a, 2 a INTO OUTFILE '%s' -- )", "WITH c AS (SELECT 1) SELECT * FROM c INTO OUTFILE '%s'",
			"EXECUTE IMMEDIATE CONCAT('SELECT 1 INTO OUT', 'FILE ''%s''')", "SELECT LOAD_FILE('%s')",
			"SET SESSION TRANSACTION READ WRITE", "SET tx_read_only = 0", "/*!SET tx_read_only = */ (SELECT 0)",
			"START TRANSACTION READ WRITE",
			"SET STATEMENT tx_read_only = 0 FOR DELETE FROM users", "SET GLOBAL max_connections = 20",
			"SELECT purge_users()", "SELECT NEXTVAL(tickets)", "TRUNCATE digits",
		},
		values: map[string]string{
			"SELECT 12345678901234567890.1234567890, 1.10":        `12345678901234567890.1234567890,1.10`,
			"SELECT 18446744073709551615, CAST(0.1 AS FLOAT)":     `18446744073709551615,0.1`,
			"SELECT CAST('0000-00-00' AS DATE), TIME '100:00:01'": `"0000-00-00","100:00:01"`,
		},
	})
	t.Run("a second result set is reported as truncation", func(t *testing.T) {
		c := connect(t, server.URL, "--write")
		c.run("CREATE PROCEDURE one() SELECT 1")
		c.run("CREATE PROCEDURE two() BEGIN SELECT 1; SELECT 2; END")
		testutil.AssertNotContains(t, c.run("CALL one()"), "truncated")
		testutil.AssertContains(t, c.run("CALL two()"), "one result set")
	})
	testMariaDBWrites(t, server)
	testServer(t, server, "SELECT CAST(? AS DECIMAL(30,10))", "SELECT SLEEP(600)",
		"SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'SELECT SLEEP%'")
}

func newRestartFunc(server *sqltest.Server) func(*testing.T, func()) {
	return func(_ *testing.T, whileDown func()) {
		server.Stop()
		whileDown()
		server.Start()
	}
}

func testServer(t *testing.T, server *sqltest.Server, echoDecimal, sleep, countSleeping string) {
	t.Run("decimal parameter", func(t *testing.T) {
		const decimal = "12345678901234567890.1234567891"
		connect(t, server.URL).assertRows("["+decimal+"]", echoDecimal, decimal)
	})
	t.Run("wrong password", func(t *testing.T) {
		dsn := strings.Replace(server.URL, sqltest.Password, "wr@ng/pa55#", 1)
		_, err := sql.New(t.Context(), builtin.Options{Args: []string{dsn}})
		if err == nil {
			t.Fatal("connected")
		}
		testutil.AssertContains(t, err.Error(), "tester")
		testutil.AssertNotContains(t, err.Error(), "pa55")
	})
	t.Run("password from the environment", func(t *testing.T) {
		_, err := sql.New(t.Context(), builtin.Options{
			Args:   []string{strings.Replace(server.URL, ":"+sqltest.Password, "", 1)},
			Getenv: func(string) string { return sqltest.Password },
		})
		assertNoError(t, err)
	})
	t.Run("cancelling stops the statement on the server", func(t *testing.T) {
		c := connect(t, server.URL, "--timeout", "10m")
		waitForSleepCount := func(expected string) {
			deadline := time.Now().Add(time.Minute)
			for !strings.Contains(c.run(countSleeping), expected) {
				if time.Now().After(deadline) {
					t.Fatalf("the count of sleeping statements never became %s", expected)
				}
				time.Sleep(50 * time.Millisecond)
			}
		}
		waitForSleepCount("[0]")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		call := &mcp.CallToolParams{Name: "execute_sql", Arguments: newArgs(sleep)}
		go func() { _, _ = c.CallTool(ctx, call) }()
		waitForSleepCount("[1]")
		cancel()
		waitForSleepCount("[0]")
	})
}
