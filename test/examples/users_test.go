// Package examples_test runs the servers in examples/ with the documented commands.
package examples_test

import (
	"os"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func readRepoFile(t *testing.T, elem ...string) string {
	t.Helper()
	data, err := os.ReadFile(testutil.RepoPath(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestUsersExampleServesNamedQueries(t *testing.T) {
	u := testutil.NewUser(t)
	config := "--config=" + testutil.RepoPath("examples", "users", "patchbay.json")
	testutil.AssertContains(t, u.RunOK("call", config, "query_user", "user_id=001"), `["001","Alice Sample"`)
	testutil.AssertContains(t, u.RunOK("call", config, "list_users"), `"row_count":3`)
	testutil.AssertContains(t, u.RunOK("call", config, "list_users", "city=北京"), `"row_count":1`, "张三")
	testutil.AssertNotContains(t, u.RunOK("tools", config), "execute_sql")
}

func TestUsersDatabaseMatchesSQLScript(t *testing.T) {
	u := testutil.NewUser(t)
	u.WriteFile("fresh.db", "")
	u.WriteFile("shipped.db", readRepoFile(t, "examples", "users", "users.db"))
	for statement := range strings.SplitSeq(strings.TrimSpace(readRepoFile(t, "examples", "users", "users.sql")),
		";\n") {
		u.RunOK("call", "--with", "sql fresh.db --write", "execute_sql", "sql="+statement)
	}
	for _, query := range []string{"sql=SELECT sql FROM sqlite_schema", "sql=SELECT * FROM users"} {
		freshOutput := u.RunOK("call", "--with", "sql fresh.db", "execute_sql", query)
		shippedOutput := u.RunOK("call", "--with", "sql shipped.db", "execute_sql", query)
		if freshOutput != shippedOutput {
			t.Errorf("users.sql produces %s\nusers.db contains %s", freshOutput, shippedOutput)
		}
	}
}
