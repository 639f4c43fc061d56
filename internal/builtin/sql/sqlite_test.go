package sql_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestSQLiteSatisfiesContract(t *testing.T) {
	const counter = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "
	path := writeFile(t, "商店 #1 100%.db", "")
	runContract(t, backend{
		dsn: path, dir: filepath.Dir(path), blobType: "BLOB",
		createUsers: []string{
			"CREATE TABLE users ( -- people who buy\n id VARCHAR(10) PRIMARY KEY,\n name TEXT NOT NULL -- 姓名\n)",
		},
		unboundedQuery: counter + "SELECT n FROM c",
		overreadQuery:  counter + "SELECT n FROM c WHERE n <= 1001",
		slowQuery:      counter + "SELECT max(n) FROM c",
		readQueries: []string{
			"PRAGMA table_info(users)", "PRAGMA user_version", "EXPLAIN QUERY PLAN SELECT * FROM users", "VALUES (1)",
		},
		forbiddenStatements: []string{
			"ATTACH '%s' AS other", "ATTACH '' || '%s' AS other", "VACUUM INTO '%s'", "VACUUM",
			"PRAGMA query_only = OFF", "PRAGMA journal_mode = WAL", "PRAGMA user_version = 3",
			"SELECT load_extension('%s')",
		},
		values: map[string]string{
			"SELECT 0.1, 1e300, 9e999, 1234567.5": `0.1,1e+300,"Infinity",1234567.5`,
			"SELECT CAST(x'd5c5' AS TEXT)":        `{"hex":"d5c5"}`,
			"SELECT 'a' || char(0) || 'b'":        `"a\u0000b"`,
		},
		// The equivalent of a server restart is replacing the file with a copy.
		restart: func(t *testing.T, whileDown func()) {
			data, err := os.ReadFile(path)
			assertNoError(t, err)
			assertNoError(t, os.Remove(path))
			whileDown()
			assertNoError(t, os.WriteFile(path, data, 0o600))
		},
	})
}

func assertNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSQLiteReturnsTimestampsAsStored(t *testing.T) {
	c := connect(t, writeFile(t, "t.db", ""), "--write")
	c.run("CREATE TABLE t (a DATETIME, b TIMESTAMP, c DATE)")
	c.run("INSERT INTO t VALUES ('2024-01-02T03:04', '2024-01-02 03:04:05.10+08:00', 1700000000)")
	c.assertRows(`["2024-01-02T03:04","2024-01-02 03:04:05.10+08:00",1700000000]`, "SELECT * FROM t")
}

func TestSQLiteWriterRejectsAccessToOtherFiles(t *testing.T) {
	path := writeFile(t, "t.db", "")
	c := connect(t, path, "--write")
	c.run("CREATE TABLE t (a)")
	c.run("VACUUM")
	for _, sql := range []string{
		"ATTACH '" + path + "2' AS b", "ATTACH '" + path + "' || 2 AS b", "VACUUM INTO '" + path + "' || 2",
	} {
		c.assertRejected(sql, "other files")
	}
}

func TestSQLiteReadsUncheckpointedWriteAheadLog(t *testing.T) {
	path := writeFile(t, "t.db", "")
	writer := connect(t, path, "--write")
	writer.run("PRAGMA journal_mode = WAL")
	writer.run("CREATE VIRTUAL TABLE notes USING fts5(body)")
	reader := connect(t, "sqlite://"+path)
	writer.run("INSERT INTO notes VALUES ('fresh news')")
	reader.assertRows(`["fresh news"]`, "SELECT * FROM notes WHERE notes MATCH 'news'")
	testutil.AssertNotContains(t, testutil.CallOK(t, reader.ClientSession, "list_tables", nil), "notes_idx")
}

func TestSQLiteBindsParamsExactlyOrRejectsThem(t *testing.T) {
	c := connect(t, writeFile(t, "t.db", ""))
	c.assertRows(`["b","a"]`, "SELECT $2, $1", `"a"`, `"b"`)
	c.assertRejected(`SELECT "nome" FROM sqlite_schema`, "no such column")
	c.assertRows(`[1,19.99,"[1,9007199254740993]"]`, "SELECT ?, ?, ?", "true", "19.990", "[1,9007199254740993]")
	testutil.CallFails(t, c.ClientSession, "execute_sql", newArgs("SELECT ?", "0.12345678901234567890123"),
		"round", "string")
	testutil.CallFails(t, c.ClientSession, "execute_sql", newArgs("SELECT ?", `{"hex":"0g"}`), "hexadecimal")
}

func TestSQLiteRoundTripPreservesValues(t *testing.T) {
	c := connect(t, writeFile(t, "t.db", ""))
	assertNoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(r *rapid.T) {
		text, integer := rapid.String().Draw(r, "text"), rapid.Int64().Draw(r, "integer")
		float := rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(r, "float")
		quoted, _ := json.Marshal(text)
		var got struct{ Rows [][3]any }
		var gotText string
		var gotInteger int64
		var gotFloat float64
		got.Rows = [][3]any{{&gotText, &gotInteger, &gotFloat}}
		output := c.run("SELECT ?, ?, ?",
			string(quoted), strconv.FormatInt(integer, 10), strconv.FormatFloat(float, 'e', -1, 64))
		err := json.Unmarshal([]byte(output), &got)
		if err != nil || gotText != text || gotInteger != integer || gotFloat != float {
			r.Fatalf("%s: %v", output, err)
		}
	})
}

func TestLargeSchemaShowsColumnsOfRelevantTablesOnly(t *testing.T) {
	c := connect(t, writeFile(t, "t.db", ""), "--write")
	c.run("PRAGMA synchronous = OFF")
	c.run(`CREATE TABLE users (id INTEGER PRIMARY KEY, "full name" TEXT, manager REFERENCES users)`)
	for i := range 41 {
		c.run("CREATE TABLE archive_" + strconv.Itoa(i) + " (payload)")
	}
	listing := testutil.CallOK(t, c.ClientSession, "list_tables", nil)
	testutil.AssertContains(t, listing, `["users","table"]`, "describe_table")
	for _, sql := range []string{"SELECT nome FROM users", "SELECT * FROM user"} {
		c.assertRejected(sql,
			`users(id INTEGER PRIMARY KEY, "full name" TEXT, manager REFERENCES users(id))`, "\narchive_0\n")
	}
}

func TestSQLiteRejectsDropThatWouldCascade(t *testing.T) {
	c := connect(t, writeFile(t, "t.db", ""), "--write")
	for _, sql := range []string{
		"CREATE TABLE parent (id INTEGER PRIMARY KEY)", "CREATE TABLE child (id REFERENCES parent ON DELETE CASCADE)",
		"INSERT INTO parent VALUES (1), (2), (3)", "INSERT INTO child VALUES (1)",
		"CREATE TABLE rebuilt (id INTEGER PRIMARY KEY, name)", "INSERT INTO rebuilt SELECT id, '' FROM parent",
		"CREATE VIRTUAL TABLE notes USING fts5(body)", "INSERT INTO notes VALUES ('x')", "DROP TABLE notes",
	} {
		c.run(sql)
	}
	c.assertRejected("DROP TABLE parent", "nothing was dropped", "PRAGMA foreign_keys = OFF")
	c.assertRows("[3,1]", "SELECT count(*), (SELECT count(*) FROM child) FROM parent")
	for _, sql := range []string{
		"PRAGMA foreign_keys = OFF", "DROP TABLE parent", "ALTER TABLE rebuilt RENAME TO parent",
		"PRAGMA foreign_keys = ON",
	} {
		c.run(sql)
	}
	c.assertRows("[1]", "SELECT * FROM child")
	c.run("DELETE FROM parent WHERE id = 1")
	c.run("DROP TABLE parent") // no row refers to it now
}

func TestSQLiteFailedInsertCommitsNoRows(t *testing.T) {
	c := connect(t, writeFile(t, "t.db", ""), "--write")
	c.run("CREATE TABLE t (n UNIQUE)")
	c.assertRejected("INSERT OR FAIL INTO t VALUES (1), (2), (1)", "UNIQUE")
	c.assertRows("[0]", "SELECT count(*) FROM t")
}

func TestSQLiteBoundsMemoryOfStatement(t *testing.T) {
	c := connect(t, writeFile(t, "t.db", ""), "--write", "--timeout", "5m")
	c.assertRejected("PRAGMA hard_heap_limit = 1", "whole process")
	for _, template := range []string{"zeroblob(%d)", "CAST(zeroblob(%d) AS TEXT)"} {
		columns := make([]string, 40)
		for i := range columns {
			columns[i] = fmt.Sprintf(template, 100_000_000+i)
		}
		c.assertRejected("SELECT "+strings.Join(columns, ", "), "limit", "MiB")
	}
	c.assertRows("[1]", "SELECT 1")
}

func TestSQLiteReadsViewWithDoubleQuotedString(t *testing.T) {
	path := writeFile(t, "t.db", "")
	connect(t, path, "--write").run(`CREATE VIEW labels AS SELECT "active" AS "the label"`)
	c := connect(t, path)
	c.assertRows(`["active","\"x\""]`, `SELECT "the label", '"x"' FROM labels`)
	c.assertRejected(`SELECT "lable" FROM labels`, "no such column: lable", `labels("the label")`)
	c.assertRejected(`SELECT "lable"`, "no such column")
}
