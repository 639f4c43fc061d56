package toolset_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/catalogtest"
)

func serveCompact(t *testing.T, client *mcp.ClientOptions, flags ...string) *mcp.ClientSession {
	_, config := catalogtest.Serve(t, catalogtest.Generate(16),
		map[string]string{"team0.get_alert": catalogtest.GenerateLog(2_000_000, "ERROR refused", 0.5)})
	user := testutil.NewUser(t)
	command := user.Command(append([]string{"serve", "--compact", "--config", user.WriteFile("c.json", config)},
		flags...)...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, client).Connect(t.Context(),
		&mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestServeCompactOffersMetaTools(t *testing.T) {
	session := serveCompact(t, nil)
	listResult, err := session.ListTools(t.Context(), nil)
	if err != nil || len(listResult.Tools) != 4 ||
		!strings.Contains(listResult.Tools[0].Description, "team0: create_account") {
		t.Fatalf("%+v, %v", listResult, err)
	}
	testutil.AssertContains(t, testutil.CallOK(t, session, "search_tools", `{"query":"get alerts"}`),
		`{"name":"get_alert"`)
	preview := testutil.CallOK(t, session, "call_tool", `{"name":"get_alert","arguments":{"id":"1"}}`)
	testutil.AssertContains(t, preview, "ERROR refused")
	if len(preview) > 6000 {
		t.Errorf("a preview of %d bytes", len(preview))
	}
	read := `{"handle":"` + findHandles(preview)[0] + `","line":2}`
	testutil.AssertContains(t, testutil.CallOK(t, session, "read_result", read), "/items/1 200")
	testutil.CallFails(t, serveCompact(t, nil), "read_result", read, "No result is kept")
}

func TestServeCompactRequiresApprovalForWrappedWrite(t *testing.T) {
	const remove, create = `{"name":"delete_alert","arguments":{"id":"1"}}`, `{"name":"create_alert","arguments":{"id":"1"}}`
	withoutElicitation := serveCompact(t, nil, "--allow", "team0.create_*", "--allow", "call_tool")
	testutil.CallFails(t, withoutElicitation, "call_tool", remove, "team0.delete_alert")
	testutil.CallFails(t, withoutElicitation, "delete_alert", `{"id":"1"}`, "team0.delete_alert")
	testutil.AssertContains(t, testutil.CallOK(t, withoutElicitation, "call_tool", create), "ran team0.create_alert")

	var promptMessage atomic.Value
	declining := serveCompact(t, &mcp.ClientOptions{ElicitationHandler: func(_ context.Context,
		req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		promptMessage.Store(req.Params.Message)
		return &mcp.ElicitResult{Action: "decline"}, nil
	}})
	testutil.CallFails(t, declining, "call_tool", remove, "declined")
	message, _ := promptMessage.Load().(string)
	testutil.AssertContains(t, message, "delete_alert")
}
