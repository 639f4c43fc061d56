//go:build bench && unix

package bench

import (
	"fmt"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/builtin/sql/sqltest"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func BenchmarkSQL(b *testing.B) {
	u := testutil.NewUser(b)
	for _, database := range []struct{ name, dsn string }{
		{"SQLite", "sqlite://" + u.WriteFile("shop.db", "")},
		{"PostgreSQL", sqltest.Postgres(b).URL},
		{"MariaDB", sqltest.MariaDB(b).URL},
	} {
		for _, sql := range []string{
			"CREATE TABLE digits (n INTEGER)",
			"INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
			"CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, city TEXT, total DECIMAL(10,2), placed " +
				"TIMESTAMP NULL)",
			`INSERT INTO orders SELECT a.n*1000 + b.n*100 + c.n*10 + d.n,
				concat('customer', a.n, b.n, c.n, d.n, '@example.com'), '北京',
				b.n*17.25 + d.n, '2026-03-04 05:06:07' FROM digits a, digits b, digits c, digits d`,
		} {
			u.RunOK("call", "--with", "sql --write "+database.dsn, "execute_sql", "sql="+sql)
		}
		// Both servers are read-only, and neither truncates the largest result.
		patchbay := startStdioClient(b,
			u.Command("serve", "--with", "sql --max-rows 10000 --max-bytes 2000000 "+database.dsn))
		config := u.WriteFile("dbhub.toml", fmt.Sprintf(
			"[[sources]]\nid = \"db\"\ndsn = %q\n[[tools]]\nname = \"execute_sql\"\nsource = \"db\"\nreadonly = "+
				"true\nmax_rows = 10000\n", database.dsn))
		dbhub := startStdioClient(b,
			u.NewProcess(testutil.NodePath(b), testutil.NPMPath(b, "dbhub"), "--transport", "stdio", "--config",
				config))

		for _, c := range []struct {
			label, where, expected string
			times                  int
		}{
			{"1 row", "id = 4321", "customer4321@", 300},
			{"1,000 rows", "id < 1000", "customer0999@", 30},
			{"10,000 rows", "id >= 0", "customer9999@", 3},
		} {
			arguments := map[string]any{"sql": "SELECT * FROM orders WHERE " + c.where}
			times := interleave(9, patchbay.measureCalls(c.times, "execute_sql", arguments, c.expected),
				dbhub.measureCalls(c.times, "execute_sql", arguments, c.expected))
			printComparison("sql, "+database.name+": "+c.label, "ms", times[0], "dbhub", times[1], 2)
		}
		printComparison("sql, "+database.name+": peak memory", "MB", readPeakRSSMB(b, patchbay.pid), "dbhub",
			readPeakRSSMB(b, dbhub.pid), 0)
	}
}
