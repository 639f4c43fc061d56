package patchbay_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

// An approvalFixture has the servers "a", "b" and the private "db", and records their calls and the prompts.
type approvalFixture struct {
	t       *testing.T
	hub     *hub.Hub
	answers []any // each a Consent or an error

	mu       sync.Mutex
	calls    []string
	prompts  []string
	received []patchbay.Approval
}

func newApprovalFixture(t *testing.T, answers ...any) *approvalFixture {
	f := &approvalFixture{t: t, answers: answers}
	var servers []hub.Server
	for _, name := range []string{"a", "b", "db"} {
		server := builtin.NewServer(name, "")
		for tool, hints := range map[string]*mcp.ToolAnnotations{
			"read": builtin.ReadOnly(false), "fetch": builtin.ReadOnly(true), "add": {DestructiveHint: new(false)},
			"tag": {DestructiveHint: new(false)}, "drop": nil, "write_file": nil, "edit_file": nil,
		} {
			server.AddTool(&mcp.Tool{Name: tool, Annotations: hints, InputSchema: json.RawMessage(`{"type":"object"}`)},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					f.mu.Lock()
					defer f.mu.Unlock()
					f.calls = append(f.calls, name+"."+tool)
					return builtin.Text("done"), nil
				})
		}
		entry := newInProcessServer(name, server)
		entry.TrustHints, entry.Private = true, name == "db"
		servers = append(servers, entry)
	}
	f.hub = newHub(t, hub.Options{}, servers...)
	return f
}

func (f *approvalFixture) answerPrompt(_ context.Context, approvals []patchbay.Approval) (patchbay.Consent, error) {
	var names []string
	for _, approval := range approvals {
		names = append(names, approval.Server+"."+approval.Tool)
	}
	f.prompts, f.received = append(f.prompts, strings.Join(names, "+")), append(f.received, approvals...)
	if len(f.prompts) > len(f.answers) {
		return patchbay.No, nil
	}
	consent, _ := f.answers[len(f.prompts)-1].(patchbay.Consent)
	err, _ := f.answers[len(f.prompts)-1].(error)
	return consent, err
}

func (f *approvalFixture) send(c *patchbay.Conversation, turns ...modeltest.Turn) (*modeltest.Model, eventList) {
	model := modeltest.NewModel(f.t, append(turns, modeltest.TextTurn("done"))...)
	c.SetModel(model)
	return model, sendPrompt(f.t, c, patchbay.Callbacks{
		ApproveTurn: f.answerPrompt,
		Approve: func(ctx context.Context, approval patchbay.Approval) (patchbay.Consent, error) {
			return f.answerPrompt(ctx, []patchbay.Approval{approval})
		},
	}, "go")
}

func (f *approvalFixture) startConversation() *patchbay.Conversation {
	return patchbay.New(f.hub, nil, nil).Start()
}

func (f *approvalFixture) assertHistory(expectedPrompts, expectedCalls string) {
	f.t.Helper()
	prompts, calls := strings.Join(f.prompts, " "), strings.Join(f.calls, " ")
	if prompts != expectedPrompts || calls != expectedCalls {
		f.t.Errorf("prompts %q, expected %q\ncalls %q, expected %q", prompts, expectedPrompts, calls, expectedCalls)
	}
}

func buildTurn(names ...string) (turn modeltest.Turn) {
	for _, name := range names {
		turn = turn.WithCall(strings.Replace(name, ".", "__", 1), "{}")
	}
	return turn
}

func TestApproveTurnAppliesOneAnswerAndKeepsOrder(t *testing.T) {
	const allCalls = "b.add+a.drop+b.tag"
	for _, c := range []struct {
		answers        []any
		prompts, calls string
	}{
		{[]any{patchbay.Once}, allCalls, "b.add a.drop b.tag"},
		{[]any{patchbay.No}, allCalls, ""},
		{[]any{patchbay.Individually, patchbay.Once, patchbay.No, patchbay.Once}, allCalls + " b.add a.drop b.tag",
			"b.add b.tag"},
	} {
		f := newApprovalFixture(t, c.answers...)
		f.send(f.startConversation(), buildTurn("b.add", "shop.price", "a.drop", "a.unknown", "b.tag"))
		f.assertHistory(c.prompts, c.calls)
	}
}

func TestForServerCoversOnlyNonDestructiveToolsOfThatServer(t *testing.T) {
	f := newApprovalFixture(t, patchbay.ForServer, patchbay.No, patchbay.Once)
	c := f.startConversation()
	f.send(c, buildTurn("a.add"), buildTurn("a.tag"), buildTurn("a.drop"), buildTurn("b.add", "a.tag"))
	f.assertHistory("a.add a.drop b.add", "a.add a.tag b.add a.tag")
	c.SetPermissions(nil)
	f.send(c, buildTurn("a.tag"))
	f.assertHistory("a.add a.drop b.add a.tag", "a.add a.tag b.add a.tag")
}

func TestAlternativeDeclinesTurnAndBecomesUserMessage(t *testing.T) {
	f := newApprovalFixture(t, patchbay.ForServer, patchbay.Alternative("use a draft"))
	model, events := f.send(f.startConversation(), buildTurn("a.add"), buildTurn("b.drop", "a.tag"))
	f.assertHistory("a.add b.drop", "a.add")
	last, restored := model.Requests()[2].Last(), agent.Restore(events)
	if last.Role != llm.RoleUser || last.Text != "use a draft" || restored[len(restored)-2].Text != last.Text {
		t.Errorf("last message %+v, restored %+v", last, restored)
	}
}

func TestPrivateLabelSurvivesSummaryAndResume(t *testing.T) {
	f := newApprovalFixture(t, patchbay.No, patchbay.Once, patchbay.No)
	host := patchbay.New(f.hub, nil, &patchbay.Options{StateDir: t.TempDir()})
	c := host.Start()
	f.send(c, buildTurn("a.fetch"), buildTurn("db.read"))
	c.SetModel(modeltest.NewModel(t, modeltest.TextTurn("a summary")))
	requireNoError(t, c.Compact(t.Context(), patchbay.Callbacks{}, ""))
	requireNoError(t, c.Close())
	c, err := host.Resume(c.ID())
	requireNoError(t, err)
	defer c.Close()
	model, _ := f.send(c, buildTurn("a.fetch"), buildTurn("a.read"), buildTurn("a.fetch"), buildTurn("a.fetch"),
		buildTurn("b.fetch"))
	f.assertHistory("a.fetch a.fetch b.fetch", "a.fetch db.read a.read a.fetch a.fetch")
	messages := model.Requests()[0].Messages
	if len(messages) != 2 || !strings.Contains(messages[0].Text, "a summary") {
		t.Errorf("messages after the summary: %+v", messages)
	}
	if !slices.Equal(f.received[0].PrivateSources, []string{"db"}) {
		t.Errorf("approval: %+v", f.received[0])
	}
}

func TestApprovalPreviewsFileChange(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	requireNoError(t, os.WriteFile(path, []byte("one\nthw\n"+strings.Repeat("old\n", 100)), 0o600))
	for _, c := range []struct {
		tool, arguments string
		kind            patchbay.ChangeKind
		diff            string
	}{
		{"write_file", `"content":"one\nnew\n","mode":7`, patchbay.ChangeOverwrite, "\\ 61 more removed lines\n+new\n"},
		{"edit_file", `"edits":[{"oldText":"thw","newText":"the"}]`, patchbay.ChangeEdit, " one\n-thw\n+the\n old\n"},
		{"edit_file", `"edits":[{"oldText":"none","newText":"x\ny"}]`, patchbay.ChangeEdit, "@@\n-none\n+x\n+y\n"},
		{"edit_file", `"edits":[{"oldText":"thw","newText":"the","all":true}]`, "", ""},
		{"write_file", `"content":"a","Content":"b"`, "", ""},
	} {
		f := newApprovalFixture(t)
		arguments := `{"path":` + string(rawjson.Quote(path)) + "," + c.arguments + "}"
		f.send(f.startConversation(), modeltest.CallTurn("a__"+c.tool, arguments))
		change := f.received[0].Change
		if (change == nil) != (c.kind == "") || change != nil && change.Kind != c.kind {
			t.Fatalf("%s: %+v", c.arguments, change)
		}
		if change != nil {
			testutil.AssertContains(t, change.Diff, c.diff)
			if strings.Contains(c.arguments, "mode") && string(change.OtherArguments) != `{"mode":7}` {
				t.Errorf("other arguments: %s", change.OtherArguments)
			}
		}
	}
}
