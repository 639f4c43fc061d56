package scripts

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

const firstID = 1<<53 + 1

// newShopUser returns a user with shop.db, which has rowCount orders with IDs from firstID.
func newShopUser(t *testing.T, rowCount int) *testutil.User {
	user := testutil.NewUser(t)
	user.WriteFile("shop.db", "")
	user.RunOK("call", "--with", "sql --write shop.db", "execute_sql", fmt.Sprintf(`sql=CREATE TABLE orders AS
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT %d)
		SELECT %d + i AS id, '张三, ' || i AS customer, i + 0.25 AS total FROM n`, rowCount, int64(firstID)))
	return user
}

// runScriptTask has a model run code and then answer. It checks how much the task adds to the conversation,
// and returns the script's result.
func runScriptTask(t *testing.T, user *testutil.User, code string, flags ...string) string {
	t.Helper()
	model := modeltest.NewServer(t, newScriptTurn(code), modeltest.TextTurn("Done."))
	user.RunOK(append([]string{"run", "Do the job."}, model.Flags(flags...)...)...)
	requests := model.Requests()
	if addedBytes := len(requests[1].Raw) - len(requests[0].Raw); addedBytes >= 5000 {
		t.Errorf("the script added %d bytes to the conversation", addedBytes)
	}
	return requests[1].Last().Text
}

func TestRunScriptExportsTableExactly(t *testing.T) {
	t.Parallel()
	const rowCount = 20_000
	user := newShopUser(t, rowCount)
	result := runScriptTask(t, user, `const table = await tools.sql.execute_sql({sql: "SELECT * FROM orders"});
		await tools.files.write_file({path: "orders.csv", content: toCSV(table.rows, table.columns)});
		return table.rows.length`, "--with", "sql shop.db", "--with", "files .", "--allow", "files.write_file")
	var expected strings.Builder
	expected.WriteString("id,customer,total\n")
	for i := range int64(rowCount) {
		fmt.Fprintf(&expected, "%d,\"张三, %d\",%[2]d.25\n", firstID+i, i)
	}
	if actual := readFile(user, "orders.csv"); result != "20000" || actual != expected.String() {
		t.Errorf("result = %s, file = %.200s", result, actual)
	}
}

func TestRunScriptJoinsAPIWithTable(t *testing.T) {
	t.Parallel()
	const accountCount, pageSize = 3000, 500
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.ParseInt(r.FormValue("page"), 10, 64)
		var accounts []string
		for i := page * pageSize; i < min((page+1)*pageSize, accountCount); i++ {
			accounts = append(accounts, fmt.Sprintf(`{"id":%d,"balance":12345678901234567.%d1,"note":"%s"}`,
				firstID+i, i, strings.Repeat("x", 500)))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, "[%s]", strings.Join(accounts, ","))
	}))
	defer api.Close()
	user := newShopUser(t, accountCount)
	user.WriteFile("api.json", `{"openapi":"3.0.0","info":{"title":"api","version":"1"},"paths":{"/accounts":{"get":{
		"operationId":"listAccounts","parameters":[{"name":"page","in":"query","schema":{"type":"integer"}}],
		"responses":{"200":{"description":"OK"}}}}}}`)
	result := runScriptTask(t, user, `const balances = new Map();
		for (let page = 0, accounts; (accounts = await tools.api.listAccounts({page})).length > 0; page++)
			for (const {id, balance} of accounts) balances.set(id, balance);
		const {rows} = await tools.sql.execute_sql({sql: "SELECT id, customer FROM orders"});
		const joined = rows.map(([id, customer]) => ({id, customer, balance: balances.get(id)}));
		await tools.files.write_file({path: "joined.csv", content: toCSV(joined)});
		joined.length`,
		"--with", "api=openapi api.json --base-url "+api.URL, "--with", "sql shop.db", "--with", "files .", "--yes")
	var expected strings.Builder
	expected.WriteString("id,customer,balance\n")
	for i := range int64(accountCount) {
		fmt.Fprintf(&expected, "%d,\"张三, %d\",12345678901234567.%[2]d1\n", firstID+i, i)
	}
	if actual := readFile(user, "joined.csv"); result != "3000" || actual != expected.String() {
		t.Errorf("result = %s, file = %.200s", result, actual)
	}
}

func TestServeCompactRunsScriptOnWholeData(t *testing.T) {
	t.Parallel()
	user := newShopUser(t, 3000)
	session := connectToGateway(t, user, "", nil, "--compact", "--with", "sql shop.db", "--with", "files .")
	code := `(await tools.sql.execute_sql({sql: "SELECT id FROM orders"})).rows.at(-1)`
	testutil.AssertContains(t, testutil.CallOK(t, session, "run_script", map[string]string{"code": code}),
		fmt.Sprint(int64(firstID)+2999))
	testutil.CallFails(t, session, "run_script", map[string]string{"code": writeThreeFiles}, "approval",
		"No write completed")
	testutil.CallFails(t, session, "run_script", map[string]string{"code": "const f = () => f() + 1; f()"},
		"stack overflow")
	testutil.CallOK(t, session, "run_script", map[string]string{"code": "1"})
}
