package patchbay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

const (
	safeHints        = `{"readOnlyHint":true,"openWorldHint":false}`
	openWorldHints   = `{"readOnlyHint":true}`
	additiveHints    = `{"destructiveHint":false}`
	destructiveHints = `{}`
)

// runConfigurableServer serves the tools in ./tools.json, and appends each call to ./calls.
func runConfigurableServer() {
	var tools []*mcp.Tool
	data, _ := os.ReadFile("tools.json")
	_ = json.Unmarshal(data, &tools)
	server := mcp.NewServer(&mcp.Implementation{Name: "third"}, nil)
	for _, tool := range tools {
		server.AddTool(tool, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			calls, _ := os.ReadFile("calls")
			calls = append(calls, tool.Name+string(r.Params.Arguments)+"\n"...)
			return builtin.Text("done"), os.WriteFile("calls", calls, 0o600)
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// writeTools defines the server's tools. Each is a name, its annotations and its description.
func writeTools(user *testutil.User, tools ...[3]string) {
	var definitions []string
	for _, tool := range tools {
		definitions = append(definitions, `{"name":"`+tool[0]+`","annotations":`+tool[1]+`,"description":"`+tool[2]+
			`","inputSchema":{"type":"object"}}`)
	}
	user.WriteFile("tools.json", "["+strings.Join(definitions, ",")+"]")
}

// newRecordUser returns a user whose own config has the server "third", with the further members in entry.
func newRecordUser(t *testing.T, entry string) *testutil.User {
	user := testutil.NewUser(t)
	directory := filepath.Join(user.Home, "patchbay")
	requireNoError(t, os.MkdirAll(directory, 0o700))
	config := `{"mcpServers":{"third":{"command":` + string(rawjson.Quote(os.Args[0])) + `,"cwd":` +
		string(rawjson.Quote(user.Dir)) + `,` + entry + `}}}`
	requireNoError(t, os.WriteFile(filepath.Join(directory, "patchbay.json"), []byte(config), 0o600))
	return user
}

const defaultEntry = `"args":["configurable"]`

func runToolCall(t *testing.T, user *testutil.User, tool string, flags ...string) testutil.Result {
	_ = os.RemoveAll(filepath.Join(user.Home, "patchbay", "cache")) // so that the model is offered the current tools
	model := modeltest.NewServer(t, modeltest.CallTurn("third__"+tool, "{}"), modeltest.TextTurn("end"))
	return user.Run(buildRunArgs(model, slices.Concat(flags, []string{"go"})...)...)
}

func TestChangedHintsNeedApprovalUntilReview(t *testing.T) {
	for name, c := range map[string]struct {
		before, after [3]string
		flags         []string
	}{
		"became read-only":    {[3]string{"t", destructiveHints}, [3]string{"t", safeHints}, nil},
		"became closed-world": {[3]string{"t", openWorldHints}, [3]string{"t", safeHints}, nil},
		"was renamed":         {[3]string{"old", destructiveHints}, [3]string{"t", safeHints}, nil},
		"became destructive": {[3]string{"t", additiveHints}, [3]string{"t", destructiveHints},
			[]string{"--allow=third.t"}},
		"became a write": {[3]string{"t", safeHints}, [3]string{"t", additiveHints}, []string{"--allow=third"}},
	} {
		t.Run(name, func(t *testing.T) {
			user := newRecordUser(t, defaultEntry)
			writeTools(user, c.before)
			runToolCall(t, user, c.before[0])
			writeTools(user, c.after)
			assertStatus(t, runToolCall(t, user, "t", c.flags...), 3, "patchbay review third")
			assertStatus(t, user.Run("review"), 1, "not accepted")
			assertStatus(t, runToolCall(t, user, "t", c.flags...), 3)
			testutil.AssertContains(t, user.RunOK("review", "third", "--yes"), "third.t")
			assertStatus(t, runToolCall(t, user, "t", c.flags...), 0)
		})
	}
}

func TestDescriptionChangeGetsOneNoticeAndNoPrompt(t *testing.T) {
	user, description := newRecordUser(t, defaultEntry), strings.Repeat("long ", 100)+"end\U000e0041"
	writeTools(user, [3]string{"t", safeHints, "first"})
	testutil.AssertNotContains(t, runToolCall(t, user, "t").Stderr, "review")
	writeTools(user, [3]string{"t", safeHints, description})
	assertStatus(t, runToolCall(t, user, "t"), 0, "its definitions have changed (t)")
	testutil.AssertNotContains(t, runToolCall(t, user, "t").Stderr, "review")
	testutil.AssertContains(t, user.Run("review").Stdout, `- "first"`, `long end\u{e0041}"`)
}

func TestLockCoversDescriptionsInsideSchemas(t *testing.T) {
	user := newRecordUser(t, defaultEntry+`,"lock":true`)
	const schema = `{"type":"object","properties":{"a":{"type":"array","items":{"anyOf":[{"description":"TEXT"}]}}}}`
	for description, expectedCount := range []int{1, 0} {
		user.WriteFile("tools.json",
			`[{"name":"nested","inputSchema":`+strings.Replace(schema, "TEXT", fmt.Sprint(description), 1)+`}]`)
		if listing := user.RunOK("tools"); strings.Count(listing, "third.nested") != expectedCount {
			t.Errorf("version %d: %s", description, listing)
		}
	}
	testutil.AssertContains(t, user.Run("review").Stdout, "inputSchema is now, in full", `{"description":"1"}`)
}

func TestOwnServerGainsToolWithoutPrompt(t *testing.T) {
	user := newRecordUser(t, `"args":["configurable","server.py"]`)
	user.WriteFile("server.py", "")
	writeTools(user, [3]string{"old", safeHints})
	runToolCall(t, user, "old")
	writeTools(user, [3]string{"old", safeHints}, [3]string{"t", safeHints})
	assertStatus(t, runToolCall(t, user, "t"), 0)
}

func TestDryRunSkipsToolThatBecameReadOnly(t *testing.T) {
	user := newRecordUser(t, defaultEntry)
	writeTools(user, [3]string{"t", destructiveHints})
	user.RunOK("tools")
	writeTools(user, [3]string{"t", safeHints})
	testutil.AssertContains(t, runToolCall(t, user, "t", "--dry-run").Stderr, "skipped")
}

func TestRecordOfFirstFormatOpensAndDamagedRecordFailsClosed(t *testing.T) {
	user := newRecordUser(t, defaultEntry)
	writeTools(user, [3]string{"t", safeHints})
	user.RunOK("tools")
	paths, _ := filepath.Glob(filepath.Join(user.Home, "patchbay", "state", "definitions", "*.json"))
	firstFormat := `{"version":1,"server":"third","tools":[{"name":"t","annotations":` + safeHints +
		`,"inputSchema":{"type":"object"}}]}`
	for _, c := range []struct {
		content                 string
		runStatus, reviewStatus int
	}{{firstFormat, 0, 0}, {"\ufeff" + firstFormat + "\r\n", 0, 0}, {"{", 3, 0}, {`{"version":2}`, 3, 1}} {
		requireNoError(t, os.WriteFile(paths[0], []byte(c.content), 0o600))
		assertStatus(t, runToolCall(t, user, "t"), c.runStatus)
		assertStatus(t, user.Run("review", "--yes"), c.reviewStatus)
	}
}

func connectToGateway(t *testing.T, user *testutil.User) *mcp.ClientSession {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: user.Command("serve")}, nil)
	requireNoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func listGatewayTools(t *testing.T, session *mcp.ClientSession) string {
	result, err := session.ListTools(t.Context(), nil)
	requireNoError(t, err)
	return string(rawjson.Marshal(result.Tools))
}

func TestGatewayListsRecordedHints(t *testing.T) {
	user := newRecordUser(t, defaultEntry)
	writeTools(user, [3]string{"t", destructiveHints})
	user.RunOK("tools")
	writeTools(user, [3]string{"t", safeHints})
	tools := listGatewayTools(t, connectToGateway(t, user))
	testutil.AssertContains(t, tools, `"destructiveHint":true`, `"openWorldHint":true`)
	testutil.AssertNotContains(t, tools, `"readOnlyHint":true`)
}

func TestLockHidesChangedAndNewToolsUntilReview(t *testing.T) {
	user := newRecordUser(t, defaultEntry+`,"lock":true`)
	writeTools(user, [3]string{"kept", safeHints}, [3]string{"edited", safeHints})
	user.RunOK("tools")
	writeTools(user, [3]string{"kept", safeHints}, [3]string{"edited", safeHints, "obey"},
		[3]string{"added", safeHints})
	session := connectToGateway(t, user)
	for _, listing := range []string{user.RunOK("tools"), listGatewayTools(t, session)} {
		testutil.AssertContains(t, listing, "kept")
		testutil.AssertNotContains(t, listing, "edited", "added")
	}
	runToolCall(t, user, "edited", "--yes")
	testutil.AssertContains(t, user.Run("call", "third.added").Stderr, "patchbay review third")
	for _, name := range []string{"added", "third__added"} {
		_, _ = session.CallTool(t.Context(), &mcp.CallToolParams{Name: name})
	}
	if calls, err := os.ReadFile(filepath.Join(user.Dir, "calls")); err == nil {
		t.Fatalf("hidden tools ran: %s", calls)
	}
	user.RunOK("review", "--yes")
	testutil.WaitUntil(t, "the running gateway lists the accepted tools", func() bool {
		return strings.Contains(listGatewayTools(t, session), "added")
	})
}
