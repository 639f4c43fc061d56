package sql_test

import (
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestBinaryRunsStatementsAndHidesPasswords(t *testing.T) {
	u := testutil.NewUser(t)
	u.WriteFile("shop.db", "")
	u.RunOK("call", "--with=sql shop.db --write", "execute_sql", "sql=CREATE TABLE t AS SELECT ? AS n, ? AS id",
		`params=[9007199254740993,"001"]`)
	testutil.AssertContains(t, u.RunOK("call", "--with=sql shop.db", "execute_sql", "sql=SELECT * FROM t"),
		`[9007199254740993,"001"]`)
	if r := u.Run("call", "--with=sql shop.db", "execute_sql", "sql=DELETE FROM t"); r.Status != 1 {
		t.Errorf("%+v", r)
	}
	for _, dsn := range []string{"postgres://me:hunter2@127.0.0.1:1/shop", "mysql://me:hunter2@127.0.0.1:1/shop"} {
		r := u.Run("tools", "--trace", "--with=sql "+dsn)
		testutil.AssertContains(t, r.Stderr, "cannot open")
		testutil.AssertNotContains(t, r.Stdout+r.Stderr, "hunter2")
	}
}

// A bearerTransport adds its value as the bearer token of each request.
type bearerTransport string

func (token bearerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

func TestGatewayTokensDoNotShareTemporaryTables(t *testing.T) {
	const firstToken, secondToken = "made-up-token-0000000001", "made-up-token-0000000002"
	user := testutil.NewUser(t)
	config := user.WriteFile("c.json",
		`{"tokens":{"first":{"token":"`+firstToken+`"},"second":{"token":"`+secondToken+`"}}}`)
	gateway := user.Serve("--config", config, "--with=sql :memory:")
	connectWithToken := func(token bearerTransport) client {
		transport := &mcp.StreamableClientTransport{Endpoint: gateway.URL, HTTPClient: &http.Client{Transport: token}}
		mcpClient := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		session, err := mcpClient.Connect(t.Context(), transport, nil)
		assertNoError(t, err)
		t.Cleanup(func() { _ = session.Close() })
		return client{session, t}
	}
	first, second := connectWithToken(firstToken), connectWithToken(secondToken)
	first.run("CREATE TEMP TABLE notes AS SELECT 7")
	second.assertRejected("SELECT * FROM notes", "no such table")
	first.assertRows("[7]", "SELECT * FROM notes")
}
