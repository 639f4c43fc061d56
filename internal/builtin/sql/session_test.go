package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// runAs calls execute_sql with the _meta that the hub sends for a caller.
func (c client) runAs(kind, callerID, sql string) (result *mcp.CallToolResult, text string) {
	c.t.Helper()
	meta := mcp.Meta{"io.patchbay/caller": kind, "io.patchbay/callerId": callerID}
	result, err := c.CallTool(c.t.Context(),
		&mcp.CallToolParams{Name: "execute_sql", Arguments: newArgs(sql), Meta: meta})
	assertNoError(c.t, err)
	return result, result.Content[0].(*mcp.TextContent).Text
}

func (b backend) testSessions(t *testing.T) {
	c := connect(t, b.dsn, "--write", "--timeout", "1s")
	c.run("CREATE TEMPORARY TABLE notes AS SELECT 7 AS n")
	if result, text := c.runAs("client", "other", "SELECT * FROM notes"); !result.IsError {
		t.Errorf("another caller read the temporary table: %s", text)
	}
	c.assertRejected(b.slowQuery, "time limit")
	c.assertRows("[7]", "SELECT n FROM notes")
	for i := range 20 {
		_, text := c.runAs("client", fmt.Sprint(i), "SELECT 1")
		testutil.AssertContains(t, text, "[1]")
	}
	c.assertRows("[7]", "SELECT n FROM notes")

	b.restart(t, func() {})
	c.assertRejected("DELETE FROM digits", "was not run", "CREATE TEMPORARY TABLE notes")
	c.assertRows("[10]", "SELECT count(*) FROM digits")
}

func (b backend) testScriptLimits(t *testing.T) {
	const tenThousandRows = "SELECT a.n, 'abcdefghijklmnopqrstuvwxyz' FROM digits a, digits b, digits c, digits d"
	for flag, expected := range map[string]string{
		"--write=false": `"row_count":10000,"rows"`, "--write": `"row_count":10000,"rows"`,
		"--max-rows=1000": `"row_count":1000,"truncated"`, "--max-bytes=200000": "200000 bytes",
	} {
		c := connect(t, b.dsn, flag)
		testutil.AssertContains(t, c.run(tenThousandRows), `"row_count":1000,`)
		result, text := c.runAs("script", "", tenThousandRows)
		testutil.AssertContains(t, text[:250], expected)
		if isMarked := result.Meta["io.patchbay/truncated"] == true; isMarked != strings.HasPrefix(flag, "--max") {
			t.Errorf("%s: _meta is %v", flag, result.Meta)
		}
	}
}
