package sql_test

import (
	"os"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestCSVFilesAreJoinedAndReloaded(t *testing.T) {
	users := writeFile(t, "2026 users.CSV", "\xff\xfei\x00d\x00\t\x00n\x00\n\x000\x001\x00\t\x00\x60\x4f\n\x00")
	orders := writeFile(t, "orders.csv", "Orders\n\nuser id;total\n01;1.196,50\n01;3,25\nTotal;1.199,75\n")
	c := connect(t, users, orders)
	testutil.AssertContains(t, c.InitializeResult().Instructions, "table orders: line 6 is a row of totals")
	testutil.AssertContains(t, testutil.CallOK(t, c.ClientSession, "list_tables", nil), `\"user id\" TEXT, total REAL`)
	const query = `SELECT n, sum(total) FROM t_2026_users JOIN orders ON id = "user id"`
	c.assertRows(`["你",1199.75]`, query)
	c.assertRejected("CREATE TABLE t (n)", "read-only")

	assertNoError(t, os.WriteFile(orders, []byte("user id,total\n01,9007199254740993\n"), 0o600))
	c.assertRows(`["你",9007199254740993]`, query)
}

func TestCSVFileInOtherEncodingNeedsFlag(t *testing.T) {
	path := writeFile(t, "names.csv", "name\n\xc4\xe3\n")
	testutil.AssertContains(t, getStartupError(t, "", path), "names.csv", "--encoding")
	connect(t, path, "--encoding", "gbk").assertRows(`["你"]`, "SELECT * FROM names")
}

func TestMemoryDatabaseIsWritableExceptForCSVTables(t *testing.T) {
	c := connect(t, ":memory:", writeFile(t, "digits.csv", "n\n1\n2\n"))
	testutil.AssertContains(t, c.run("CREATE TABLE copy AS SELECT * FROM digits"), "No file was changed")
	c.run("DELETE FROM copy WHERE n = 1")
	c.assertRejected("DELETE FROM digits", "read-only")
	c.assertRows("[2]", "SELECT * FROM copy")
	testutil.AssertContains(t, testutil.CallOK(t, c.ClientSession, "list_tables", nil), `["copy","table"`)
	connect(t, ":memory:").assertRejected("SELECT * FROM copy", "no tables")
}
