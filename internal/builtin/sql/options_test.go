package sql_test

import (
	"os"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/sql"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func getStartupError(t *testing.T, dir string, args ...string) string {
	t.Helper()
	_, err := sql.New(t.Context(), builtin.Options{Args: args, Dir: dir})
	if err == nil {
		t.Fatalf("%q was accepted", args)
	}
	return err.Error()
}

func TestNewWithInvalidPathFailsAndCreatesNoFile(t *testing.T) {
	dir := t.TempDir()
	testutil.AssertContains(t, getStartupError(t, dir, "shpo.db"), "shpo.db does not exist")
	testutil.AssertContains(t, getStartupError(t, dir, "shpo.db", "--write"), "shpo.db does not exist")
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("expected an empty directory, got %v", entries)
	}
	textFile := writeFile(t, "notes.txt", "Just some notes, and no database at all.")
	testutil.AssertContains(t, getStartupError(t, dir, textFile), "not a database")
	testutil.AssertContains(t, getStartupError(t, dir, dir), "not a file")
	testutil.AssertContains(t, getStartupError(t, dir), "usage: sql DSN", "--write")
}

func TestStartupErrorsOmitPassword(t *testing.T) {
	for _, dsn := range []string{
		"postgres://u:hunter2@127.0.0.1:1/db",
		"postgres://u:hunter2@127.0.0.1:port/db",
		"postgres://u:1#hunter2@127.0.0.1:1/db",
		"postgres://u:x@hunter2/y?z@127.0.0.1:1/db",
		"postgres://u:hunter2%zz@127.0.0.1:1/db?sslmode=maybe",
		"postgres://127.0.0.1:1/db?user=u&password=hunter2&sslpassword=hunter2&connect_timeout=x",
		"postgres:u:hunter2@127.0.0.1:1/db",
		"postgress://u:hunter2@127.0.0.1:1/db",
		"mysql://u:hunter2@127.0.0.1:1/db",
		"mysql://u:hunter2@127.0.0.1:1/db?tls=maybe",
		"mysql://u@127.0.0.1:1/db?pwd=hunter2",
		"u:hunter2@tcp(127.0.0.1:1)/db",
		"host=127.0.0.1 port=1 password=hunter2",
	} {
		testutil.AssertNotContains(t, getStartupError(t, t.TempDir(), dsn), "hunter2")
		testutil.AssertNotContains(t, getStartupError(t, t.TempDir(), append(strings.Fields(dsn), "extra")...),
			"hunter2")
	}
}

func TestInvalidQueriesFileErrorNamesCause(t *testing.T) {
	db := writeFile(t, "t.db", "")
	for content, expected := range map[string]string{
		"":                                                           "no [queries.NAME]",
		"```toml\n[queries.q]\n```":                                  "line 1 is a Markdown code fence",
		"[queries.q]\nsql\u00a0= 'SELECT 1'":                         "line 2 has a no-break",
		"version = 2":                                                "newer Patchbay",
		"[queries.q]\nsql = SELECT":                                  "line 2",
		"[queries.q]\nsqll = 'SELECT 1'":                             "unknown key queries.q.sqll",
		"[queries.q]\ndescription = 'x'":                             "empty",
		"[queries.'a b']\nsql = 'SELECT 1'":                          "ASCII letters",
		"[queries.list_tables]\nsql = '1'":                           "built-in tool",
		"[queries.q]\nsql = 'SELECT :id'":                            "declare it with params.id",
		"[queries.q]\nsql='1'\nwrite = true":                         "needs --write",
		"[queries.q]\nsql = \"SELECT ':id'\"\nparams.id = {}":        "never uses :id",
		"[queries.q]\nsql = 'SELECT :id'\nparams.id = {type='text'}": "use string",
		"[queries.q]\nsql = 'SELECT :id'\nparams.id = {type='integer',default='x'}": "default",
	} {
		testutil.AssertContains(t, getStartupError(t, "", db, "--queries", writeFile(t, "q.toml", content)), "q.toml",
			expected)
	}
}

func TestOnlyQueriesLoadsFileWithBOMAndCRLF(t *testing.T) {
	file := writeFile(t, "q.toml", "\ufeff[queries.echo]\r\nsql = '''\r\nSELECT :n, :note'''\r\n"+
		"params.n = { type = 'integer' }\r\nparams.note.optional = true\r\n")
	c := connect(t, writeFile(t, "t.db", ""), "--queries", file, "--only-queries")
	testutil.AssertContains(t, testutil.CallOK(t, c.ClientSession, "echo", `{"n":9007199254740993}`),
		"[9007199254740993,null]")
	list, err := c.ListTools(t.Context(), nil)
	if err != nil || len(list.Tools) != 1 || !list.Tools[0].Annotations.ReadOnlyHint {
		t.Errorf("expected one read-only tool, got %v, %v", list, err)
	}
}

func TestWriteFlagClearsReadOnlyHintOfExecuteSQL(t *testing.T) {
	list, err := connect(t, writeFile(t, "t.db", ""), "--write").ListTools(t.Context(), nil)
	assertNoError(t, err)
	for _, tool := range list.Tools {
		if tool.Annotations.ReadOnlyHint != (tool.Name != "execute_sql") {
			t.Errorf("%s: readOnlyHint is %v", tool.Name, tool.Annotations.ReadOnlyHint)
		}
	}
}
