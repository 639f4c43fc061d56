package sql_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/sql"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A backend is an empty database, with the SQL that is specific to its engine.
type backend struct {
	dsn                  string
	dir                  string // where a statement that bypassed the read-only checks would create escaped.txt
	numberedPlaceholders bool   // placeholders are $1, $2
	blobType             string
	createUsers          []string // statements that create the users table, with comments
	unboundedQuery       string   // a query with an unbounded number of rows
	overreadQuery        string   // a query that fails or hangs if it is read beyond row 1,001
	slowQuery            string
	readQueries          []string
	forbiddenStatements  []string // statements that read-only mode must reject; %s is a path
	values               map[string]string
	restart              func(t *testing.T, whileDown func())
}

type client struct {
	*mcp.ClientSession
	t *testing.T
}

func connect(t *testing.T, args ...string) client {
	t.Helper()
	server, err := sql.New(t.Context(), builtin.Options{Args: args, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return client{testutil.Connect(t, server), t}
}

func newArgs(sql string, params ...string) map[string]any {
	return map[string]any{"sql": sql, "params": json.RawMessage("[" + strings.Join(params, ",") + "]")}
}

// run calls execute_sql with params, which are JSON, and returns the result on one line.
func (c client) run(sql string, params ...string) string {
	c.t.Helper()
	return strings.ReplaceAll(testutil.CallOK(c.t, c.ClientSession, "execute_sql", newArgs(sql, params...)), "\n", "")
}

func (c client) assertRows(expected, sql string, params ...string) {
	c.t.Helper()
	got := c.run(sql, params...)
	if _, rows, _ := strings.Cut(got, `"rows":`); rows != "["+expected+"]}" || !json.Valid([]byte(got)) {
		c.t.Errorf("%s\n got %.500s\nexpected %s", sql, got, expected)
	}
}

func (c client) assertRejected(sql string, expectedParts ...string) {
	c.t.Helper()
	testutil.CallFails(c.t, c.ClientSession, "execute_sql", newArgs(sql), expectedParts...)
}

// convertPlaceholders converts each ? in sql to the backend's placeholder syntax.
func (b backend) convertPlaceholders(sql string) string {
	for n := 1; b.numberedPlaceholders && strings.Contains(sql, "?"); n++ {
		sql = strings.Replace(sql, "?", fmt.Sprint("$", n), 1)
	}
	return sql
}

func runContract(t *testing.T, b backend) {
	setupClient := connect(t, b.dsn, "--write")
	for _, sql := range append(b.createUsers,
		"INSERT INTO users VALUES ('001', 'Alice'), ('002', '张三')",
		"CREATE TABLE orders (id BIGINT PRIMARY KEY, user_id VARCHAR(10), at TIMESTAMP(6) NULL, day DATE, "+
			"data "+b.blobType+", FOREIGN KEY (user_id) REFERENCES users (id))",
		"CREATE INDEX orders_by_day ON orders (day)",
		"CREATE VIEW names AS SELECT name FROM users",
		"CREATE TABLE digits (n INTEGER)",
		"INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
	) {
		setupClient.run(sql)
	}
	t.Run("queries", b.testQueries)
	t.Run("read-only", b.testReadOnly)
	t.Run("exact values", b.testValues)
	t.Run("catalog", b.testCatalog)
	t.Run("limits", b.testLimits)
	t.Run("writes", b.testWrites)
	t.Run("sessions", b.testSessions)
	t.Run("script limits", b.testScriptLimits)
	t.Run("named queries", b.testNamedQueries)
	t.Run("concurrent calls", b.testConcurrency)
	t.Run("restart", b.testRestart)
}

func (b backend) testQueries(t *testing.T) {
	c := connect(t, b.dsn)
	for _, sql := range []string{
		"SELECT name FROM users WHERE id = '002'",
		"  -- delete this?\r\n/* drop; it */ select name FROM users WHERE id = '002'; -- done",
		"WITH u AS (SELECT * FROM users) SELECT name FROM u WHERE id = '002';",
		"SELECT name FROM users WHERE id = '002' AND name <> '; DROP TABLE users; INTO OUTFILE ''x'''",
	} {
		c.assertRows(`["张三"]`, sql)
	}
	for _, sql := range append(b.readQueries, "EXPLAIN SELECT * FROM users") {
		testutil.AssertNotContains(t, c.run(sql), `"row_count":0`)
	}
	c.assertRows(`["Alice"]`, b.convertPlaceholders("SELECT name FROM users WHERE id = ?"), `"001"`)
	c.assertRows(``, b.convertPlaceholders("SELECT name FROM users WHERE id = ?"), `"' OR ''='"`)
	testutil.AssertContains(t, c.run("SELECT id, name FROM users WHERE 1 = 0"), `"columns":["id","name"],"row_count":0`)
	c.assertRejected("SELECT missing FROM users", "missing")
	c.assertRejected(" -- nothing", "empty")
	c.assertRejected("SELECT 1\x00; DELETE FROM users", "NUL")
	testutil.CallFails(t, c.ClientSession, "execute_sql", newArgs(b.convertPlaceholders("SELECT ?"), "1", "2"),
		"1 placeholders", "2 values")
}

func (b backend) testReadOnly(t *testing.T) {
	c := connect(t, b.dsn)
	escaped := filepath.Join(b.dir, "escaped.txt")
	for _, sql := range append(b.forbiddenStatements,
		"SELECT 1; DELETE FROM users",
		"SELECT 1; SELECT 2",
		"COMMIT; DELETE FROM users",
		"COMMIT", "ROLLBACK", "BEGIN",
		"/* SELECT */ UPDATE users SET name = 'x'",
		"WITH one AS (SELECT 1) DELETE FROM users",
		"WITH gone AS (DELETE FROM users RETURNING *) SELECT * FROM gone",
		"DELETE FROM users RETURNING id",
		"CREATE TABLE more (n INTEGER)",
		"CREATE TEMPORARY TABLE more (n INTEGER)",
		"DROP TABLE digits",
	) {
		c.assertRejected(strings.ReplaceAll(sql, "%s", escaped))
		c.assertRejected("INSERT INTO users VALUES ('003', 'x')", "read-only")
	}
	c.assertRows(`["001","Alice"],["002","张三"]`, "SELECT * FROM users ORDER BY id")
	c.assertRejected("SELECT * FROM more")
	if _, err := os.Stat(escaped); err == nil {
		t.Error("a statement wrote a file")
	}
}

func (b backend) testValues(t *testing.T) {
	writer, c := connect(t, b.dsn, "--write"), connect(t, b.dsn)
	rows := []string{
		`-9223372036854775808,null,null,null,{"hex":""}`,
		`9007199254740993,"002","2024-03-10 02:30:00.123456","2024-02-29",{"hex":"00ff80"}`,
		`9223372036854775807,"001",null,null,null`,
	}
	for _, row := range rows {
		writer.run(b.convertPlaceholders("INSERT INTO orders VALUES (?, ?, ?, ?, ?)"), row)
	}
	c.assertRows("["+strings.Join(rows, "],[")+"]", "SELECT * FROM orders ORDER BY id")
	c.assertRows("["+rows[1]+"]", b.convertPlaceholders("SELECT * FROM orders WHERE id = ?"), "9007199254740993")
	c.assertRows("", b.convertPlaceholders("SELECT * FROM orders WHERE id = ?"), "9007199254740992")
	c.assertRows(`["a\"\\<&>\n\t😀",""]`, b.convertPlaceholders("SELECT ?, ?"), `"a\"\\<&>\n\t😀"`, `""`)
	testutil.AssertContains(t,
		c.run("SELECT u.id, o.id FROM users u JOIN orders o ON o.user_id = u.id WHERE u.id = '002'"),
		`"columns":["id","id"]`, `["002",9007199254740993]`)
	for sql, expected := range b.values {
		c.assertRows("["+expected+"]", sql)
	}
}

func (b backend) testCatalog(t *testing.T) {
	c := connect(t, b.dsn).ClientSession
	testutil.AssertContains(t, testutil.CallOK(t, c, "list_tables", nil), `["users","table"`, `["names","view"`)
	testutil.AssertContains(t, strings.ToLower(testutil.CallOK(t, c, "list_tables", nil)),
		`"definition"]`, "id bigint", "day date", "primary key", "references users(id)")
	for _, sql := range []string{"SELECT * FROM customers", "SELECT customer_id FROM orders"} {
		testutil.CallFails(t, c, "execute_sql", newArgs(sql), "customer", "\nusers(id ", "\norders(id ", "user_id")
	}
	describe := func(table string) string {
		return testutil.CallOK(t, c, "describe_table", map[string]string{"table": table})
	}
	testutil.AssertContains(t, describe("users"), "PRIMARY KEY", "NOT NULL", "people who buy", "姓名")
	testutil.AssertContains(t, describe("orders"), "FOREIGN KEY", "REFERENCES", "orders_by_day")
	testutil.AssertContains(t, describe("names"), "VIEW", "name")
	testutil.CallFails(t, c, "describe_table", `{"table":"users'; DROP TABLE users; -- 表"}`, "no table", "list_tables")
}

func (b backend) testLimits(t *testing.T) {
	const thousandRows = "SELECT a.n FROM digits a, digits b, digits c"
	for _, c := range []client{connect(t, b.dsn), connect(t, b.dsn, "--write")} {
		testutil.AssertNotContains(t, c.run(thousandRows), "truncated")
		testutil.AssertContains(t, c.run(b.unboundedQuery), `"row_count":1000,"truncated":true`, "1000 rows")
		wideResult := c.run(b.convertPlaceholders("SELECT ? FROM digits a, digits b, digits c"),
			`"`+strings.Repeat("x", 30_000)+`"`)
		testutil.AssertContains(t, wideResult, `"row_count":6,"truncated":true`, "200000 bytes")
		if !json.Valid([]byte(wideResult)) {
			t.Errorf("not JSON: %.200s", wideResult)
		}
		testutil.AssertContains(t, c.run(b.convertPlaceholders("SELECT ?"), `"`+strings.Repeat("x", 300_000)+`"`),
			`"row_count":0`, "first row", "substr")
		c.assertRows("[1]", "SELECT 1")
	}
	testutil.AssertContains(t, connect(t, b.dsn).run(b.overreadQuery), `"row_count":1000,"truncated":true`)
	testutil.AssertContains(t, connect(t, b.dsn, "--max-rows", "3").run(thousandRows), `"row_count":3,`)

	shortTimeout := connect(t, b.dsn, "--timeout", "1s")
	shortTimeout.assertRejected(b.slowQuery, "time limit of 1s")
	shortTimeout.assertRows("[1]", "SELECT 1")
}

func (b backend) testWrites(t *testing.T) {
	c, other := connect(t, b.dsn, "--write", "--max-rows", "5"), connect(t, b.dsn)
	testutil.AssertContains(t, c.run("CREATE TABLE numbers (n INTEGER)"), `{"rows_affected":0,"status":"Done`)
	testutil.AssertContains(t, c.run(b.convertPlaceholders("INSERT INTO numbers SELECT n FROM digits WHERE n < ?"),
		"8"),
		`{"rows_affected":8,"status":"Done`)
	testutil.AssertContains(t, c.run("INSERT INTO numbers SELECT a.n FROM digits a, digits b RETURNING n"),
		`"row_count":5,"truncated":true`, `"status":"Done`)
	other.assertRows("[108]", "SELECT count(*) FROM numbers")
	testutil.AssertContains(t, c.run("DELETE FROM numbers WHERE n < 0"), "affected no rows")
	c.assertRejected("BEGIN", "transaction of its own")
	c.assertRejected("DELETE FROM numbers; SELECT 1", "one statement")
	c.assertRejected("INSERT INTO orders (id, user_id) VALUES (1, 'nobody')")
	other.assertRows("[108]", "SELECT count(*) FROM numbers")
	testutil.AssertContains(t, c.run("DROP TABLE numbers"), `{"rows_affected":0,"status":"Done`)
}

func (b backend) testNamedQueries(t *testing.T) {
	file := writeFile(t, "queries.toml", `
[queries.find]
sql = """
SELECT id, ':not_one' FROM users -- it's :none
WHERE (name = :name OR id = :name) AND 5 > :min LIMIT :max"""
params.name = { description = "a name or an id" }
params.min = { type = "integer", default = 1 }
params.max = { type = "integer", default = 10 }

[queries.unmarked]
sql = "DELETE FROM digits"

[queries.rename]
sql = "UPDATE users SET name = :name WHERE id = '001'"
write = true
params.name = { enum = ["Alice"] }
`)
	c := connect(t, b.dsn, "--write", "--queries", file).ClientSession
	testutil.AssertContains(t, testutil.CallOK(t, c, "find", `{"name":"张三"}`), `["002",":not_one"]`)
	testutil.AssertContains(t, testutil.CallOK(t, c, "find", `{"name":"001","max":null}`), `["001",":not_one"]`)
	testutil.AssertContains(t, testutil.CallOK(t, c, "find", `{"name":"001","min":7}`), `"row_count":0`)
	testutil.AssertContains(t, testutil.CallOK(t, c, "find", `{"name":"' OR ''='"}`), `"row_count":0`)
	testutil.CallFails(t, c, "find", `{"name":1}`, "string")
	testutil.CallFails(t, c, "find", `{}`, "name")
	testutil.CallFails(t, c, "unmarked", `{}`, "read-only")
	testutil.CallFails(t, c, "rename", `{"name":"Eve"}`, "Alice")
	testutil.AssertContains(t, testutil.CallOK(t, c, "rename", `{"name":"Alice"}`), `{"rows_affected":1,"status":"Done`)
}

func (b backend) testConcurrency(t *testing.T) {
	c := connect(t, b.dsn)
	var calls sync.WaitGroup
	for n := range 40 {
		calls.Go(func() {
			c.assertRows(fmt.Sprintf("[%d]", n%10), b.convertPlaceholders("SELECT n FROM digits WHERE n = ?"),
				fmt.Sprint(n%10))
		})
	}
	calls.Wait()
}

func (b backend) testRestart(t *testing.T) {
	idle, writer, busyClient := connect(t, b.dsn), connect(t, b.dsn, "--write"), connect(t, b.dsn)
	writer.run("DELETE FROM orders")
	b.restart(t, func() { busyClient.assertRejected("SELECT 1", "cannot open") })
	testutil.AssertContains(t, writer.run("INSERT INTO orders (id) VALUES (7)"), `{"rows_affected":1,"status":"Done`)
	idle.assertRows("[7]", "SELECT id FROM orders")
	busyClient.assertRows("[7]", "SELECT id FROM orders")
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
