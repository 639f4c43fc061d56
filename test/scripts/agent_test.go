package scripts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func newScriptTurn(code string) modeltest.Turn {
	return modeltest.CallTurn("run_script", string(rawjson.Marshal(map[string]string{"code": code})))
}

func TestRunScriptStoresLargeOutputUnderHandle(t *testing.T) {
	t.Parallel()
	model := modeltest.NewServerFunc(t, func(request *modeltest.Request) modeltest.Turn {
		switch _, rest, _ := strings.Cut(request.Last().Text, "res_"); request.Step {
		case 0:
			return newScriptTurn(`Array.from({length: 20000}, (_, i) => i)`)
		case 1:
			return newScriptTurn(fmt.Sprintf(`readResult("res_%.13s").at(-1)`, rest))
		}
		return modeltest.TextTurn(request.Last().Text)
	})
	output := testutil.NewUser(t).RunOK(append([]string{"run", "--with", "demo", "Count."}, model.Flags()...)...)
	testutil.AssertContains(t, "^"+output, "^19999\n")
}

func TestRunScriptCallsAreNestedAndReplayed(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	model := modeltest.NewServer(t, newScriptTurn(`tools.demo.add({a: 2, b: 3})`), modeltest.TextTurn("5"),
		modeltest.TextTurn("again"))
	var results []agent.Event
	var conversationID string
	for line := range strings.Lines(user.RunOK(append([]string{"run", "--with", "demo", "--json", "Add."},
		model.Flags()...)...)) {
		var event agent.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		switch event.Type {
		case agent.EventStart:
			conversationID = event.Conversation
		case agent.EventResult:
			results = append(results, event)
		}
	}
	if len(results) != 2 || results[0].Tool != "add" || results[0].Parent != results[1].ID {
		t.Fatalf("result events: %+v", results)
	}
	testutil.AssertContains(t, user.RunOK("replay", "--with", "demo", conversationID), "demo.add")
	user.RunOK(append([]string{"run", "--with", "demo", "--continue", "Again."}, model.Flags()...)...)
	if messages := model.Requests()[2].Messages; len(messages) != 5 {
		t.Errorf("the resumed conversation has the messages %+v", messages)
	}
}

func TestRunScriptIsWithheldByConfig(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	config := user.WriteFile("c.json", `{"mcpServers":{"demo":{"builtin":"demo"}},"scripts":false}`)
	model := modeltest.NewServer(t, newScriptTurn("1"), modeltest.TextTurn("Done."))
	user.RunOK(append([]string{"run", "--config", config, "Go."}, model.Flags()...)...)
	if request := model.Requests()[1]; slices.Contains(request.ToolNames(), "run_script") {
		t.Errorf("the tools are %q", request.ToolNames())
	}
	testutil.AssertContains(t, model.Requests()[1].Last().Text, `no tool named "run_script"`)
	for _, tool := range testutil.ListTools(t, connectToGateway(t, user, "", nil, "--compact", "--config", config)) {
		testutil.AssertNotContains(t, tool.Name, "run_script")
	}
}
