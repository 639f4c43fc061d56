package constrained_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/catalogtest"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// These replies have the form that SmolLM3-3B writes.
const (
	lookupAction = `{"thought": "I need the user.", "tool": "demo__query_user", "arguments": {"user_id": "001"}}`
	answerAction = `{"thought": "I have it.", "answer": "Alice lives in \"London\".\n"}`
	lookupAsText = `{"name": "demo__query_user", "arguments": {"user_id": "002"}}`
)

func runConstrained(t *testing.T, model *modeltest.Server, args ...string) string {
	return testutil.NewUser(t).RunOK(model.Flags(append([]string{"run", "--tool-calls", "constrained"}, args...)...)...)
}

func TestRunTakesConstrainedSteps(t *testing.T) {
	model := modeltest.NewServer(t, modeltest.TextTurn(lookupAction), modeltest.TextTurn(answerAction))
	if answer := runConstrained(t, model, "--with", "demo", "Where is 001?"); answer != "Alice lives in \"London\".\n" {
		t.Errorf("got the answer %q", answer)
	}
	first, second := model.Requests()[0], model.Requests()[1]
	if first.Tools != nil || first.MaxOutputTokens == 0 || second.System != first.System {
		t.Errorf("got the requests %s and %s", first.Raw, second.Raw)
	}
	testutil.AssertContains(t, first.System, "demo__query_user(user_id: string)")
	testutil.AssertContains(t, string(first.ResponseSchema), `"demo__query_user"`, `"required":["user_id"]`)
	testutil.AssertNotContains(t, string(first.Raw), "read_result")
	testutil.AssertContains(t, second.Messages[1].Text, lookupAction)
	testutil.AssertContains(t, second.Last().Text, "London", "Where is 001?")
}

func TestFoundToolBecomesCallableWithoutChangingPromptPrefix(t *testing.T) {
	_, config := catalogtest.Serve(t, catalogtest.Generate(240), nil)
	model := modeltest.NewServer(t,
		modeltest.TextTurn(`{"thought": "", "tool": "search_tools", "arguments": {"query": "get webhook"}}`),
		modeltest.TextTurn(`{"thought": "", "tool": "team5__get_webhook", "arguments": {"id": "7"}}`),
		modeltest.TextTurn(answerAction))
	runConstrained(t, model, "--config", testutil.NewUser(t).WriteFile("c.json", config), "Get invoice 7.")
	requests := model.Requests()
	testutil.AssertContains(t, requests[0].System, "__get_invoice(id: string")
	testutil.AssertNotContains(t, string(requests[0].Raw), "get_webhook", "call_tool")
	testutil.AssertContains(t, string(requests[1].ResponseSchema), `"team5__get_webhook"`)
	testutil.AssertContains(t, requests[2].Last().Text, `ran team5.get_webhook`)
	if requests[2].System != requests[0].System || !reflect.DeepEqual(requests[2].Messages[:3], requests[1].Messages) {
		t.Error("the prefix of the prompt changed between steps")
	}
}

func TestRepeatedCallIsGeneratedAgainAndThenExcluded(t *testing.T) {
	lookup := modeltest.TextTurn(lookupAction)
	model := modeltest.NewServer(t, lookup, lookup, lookup, modeltest.TextTurn(answerAction))
	events := runConstrained(t, model, "--with", "demo", "--json", "go")
	if callCount := strings.Count(events, `"type":"call"`); callCount != 1 {
		t.Errorf("the call ran %d times", callCount)
	}
	testutil.AssertContains(t, model.Requests()[2].Last().Text, "already made exactly this call")
	testutil.AssertNotContains(t, string(model.Requests()[3].ResponseSchema), "demo__query_user")
}

func TestDoubtfulAnswerIsGeneratedAgainOnce(t *testing.T) {
	const guess = `{"thought": "", "answer": "The number is 555-1234."}`
	for action, expected := range map[string]string{
		lookupAction: "555 is in no result",
		strings.Replace(lookupAction, "001", "009", 1): "that call failed",
	} {
		model := modeltest.NewServer(t, modeltest.TextTurn(action), modeltest.TextTurn(guess), modeltest.TextTurn(guess))
		testutil.AssertContains(t, runConstrained(t, model, "--with", "demo", "go"), "555-1234")
		testutil.AssertContains(t, model.Requests()[2].Last().Text, expected)
	}
}

func TestRepetitiveReplyIsCancelledAndSampledAgain(t *testing.T) {
	runaway := modeltest.HangingTurn(`{"thought": "", "answer": "` + strings.Repeat("AND status != 'refunded' ", 40))
	model := modeltest.NewServer(t, runaway, modeltest.TextTurn(answerAction))
	testutil.AssertContains(t, runConstrained(t, model, "--with", "demo", "go"), "London")
	if temperature := model.Requests()[1].Temperature; temperature == nil || *temperature == 0 {
		t.Errorf("the second request has the temperature %v", temperature)
	}
}

func TestChinesePromptGetsLanguageNote(t *testing.T) {
	model := modeltest.NewServer(t, modeltest.TextTurn(answerAction))
	runConstrained(t, model, "--with", "demo", "谁住在成都？")
	testutil.AssertContains(t, model.Requests()[0].Last().Text, "成都", "without translating")
}

func TestGuessedAddressIsGeneratedAgainBeforeWrite(t *testing.T) {
	const write = `{"thought":"","tool":"files__write_file","arguments":{"path":"a","content":"to:\nuser1@example.com"}}`
	model := modeltest.NewServer(t, modeltest.TextTurn(write), modeltest.TextTurn("```json\n"+answerAction+"\n```"))
	testutil.AssertNotContains(t, runConstrained(t, model, "--with", "files .", "go"), "thought")
	testutil.AssertContains(t, model.Requests()[1].Last().Text, "because user1@example.com is a guess")
}

func TestInventedLinkIsGeneratedAgainBeforeWrite(t *testing.T) {
	user := testutil.NewUser(t)
	user.WriteFile("link.txt", "See https://example.com/issues/7.")
	writeLink := func(link string) modeltest.Turn {
		return modeltest.TextTurn(`{"thought":"","tool":"files__write_file","arguments":{"path":"out.txt","content":"` +
			link + `"}}`)
	}
	model := modeltest.NewServer(t,
		modeltest.TextTurn(`{"thought":"","tool":"files__read_text_file","arguments":{"path":"link.txt"}}`),
		writeLink("https://example.com/issues/123"), writeLink("https://example.com/issues/7"), modeltest.TextTurn(answerAction))
	events := user.RunOK(model.Flags("run", "--tool-calls", "constrained", "--with", "files .", "--yes", "--json",
		"go")...)
	testutil.AssertContains(t, model.Requests()[2].Last().Text, "is in no result", "https://example.com/issues/7")
	testutil.AssertNotContains(t, events, "issues/123")
}

func TestFallbackSwitchesWhenNativeCallsFail(t *testing.T) {
	for name, test := range map[string]struct {
		turns               []modeltest.Turn
		expectedConstrained []bool
	}{
		"call as text": {[]modeltest.Turn{modeltest.TextTurn(lookupAsText), modeltest.TextTurn(answerAction)},
			[]bool{false, true}},
		"tools rejected": {[]modeltest.Turn{modeltest.ErrorTurn(400, "smol does not support tools"),
			modeltest.TextTurn(answerAction)}, []bool{false, true}},
		"schema rejected": {
			[]modeltest.Turn{modeltest.TextTurn(lookupAsText), modeltest.ErrorTurn(400, "response_format is unavailable"),
				modeltest.TextTurn("Alice")},
			[]bool{false, true, false},
		},
		"native calls": {[]modeltest.Turn{modeltest.CallTurn("demo__add", `{"a":"1","b":2}`), modeltest.TextTurn("Alice")},
			[]bool{false, false}},
	} {
		t.Run(name, func(t *testing.T) {
			model := modeltest.NewServer(t, test.turns...)
			testutil.AssertContains(t, testutil.NewUser(t).RunOK(model.Flags("run", "--with", "demo", "go")...),
				"Alice")
			var isConstrained []bool
			for _, request := range model.Requests() {
				isConstrained = append(isConstrained, request.ResponseSchema != nil)
			}
			if !reflect.DeepEqual(isConstrained, test.expectedConstrained) {
				t.Errorf("the constrained requests were %v, expected %v", isConstrained, test.expectedConstrained)
			}
		})
	}
}
