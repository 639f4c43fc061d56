package agent_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

const textCall = `{"name": "s__add", "arguments": {"n":1}}`

func TestRunNeverAnswersWithCallWrittenAsText(t *testing.T) {
	const example = "Send " + textCall + " to add one."
	newTextTurn := modeltest.TextTurn
	for name, test := range map[string]struct {
		turns          []modeltest.Turn
		expectedAnswer string
		expectedCalls  int
		expectedErr    error
	}{
		"call alone": {[]modeltest.Turn{newTextTurn(textCall), newTextTurn("done")}, "done", 1, nil},
		"prose, then call": {[]modeltest.Turn{newTextTurn("Now: " + textCall), modeltest.CallTurn("s__add", "{}"),
			newTextTurn("done")},
			"done", 1, nil},
		"example": {[]modeltest.Turn{newTextTurn(example), newTextTurn(example)}, example, 0, nil},
		"persistent": {[]modeltest.Turn{newTextTurn("1 " + textCall), newTextTurn("2 " + textCall),
			newTextTurn("3 " + textCall)}, "", 0,
			agent.ErrTextCall},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(modeltest.NewModel(t, test.turns...), echoCall)
			answer, err := a.runPrompt(t.Context(), "go")
			callCount := len(a.filterEvents(agent.EventResult))
			if answer != test.expectedAnswer || !errors.Is(err, test.expectedErr) || callCount != test.expectedCalls {
				t.Errorf("got %q and error %v after %d calls", answer, err, callCount)
			}
			if !reflect.DeepEqual(agent.Restore(a.events), a.Messages) {
				t.Error("the events do not restore the conversation")
			}
		})
	}
}

func TestRunDecodesArgumentsEncodedAsString(t *testing.T) {
	model := modeltest.NewModel(t, modeltest.CallTurn("s__add", `"{\"n\":1}"`), modeltest.TextTurn("done"))
	if _, err := newAgent(model, echoCall).runPrompt(t.Context(), "go"); err != nil {
		t.Fatal(err)
	}
	testutil.AssertContains(t, model.Requests()[1].Last().Text, `add{"n":1}`)
}

func TestRunStopsAtTokenBudgetOfEachTask(t *testing.T) {
	model := modeltest.NewModelFunc(t, func(*modeltest.Request) modeltest.Turn {
		turn := modeltest.CallTurn("s__add", "{}")
		turn.Usage = llm.Usage{Input: 300, Output: 100}
		return turn
	})
	a := newAgent(model, echoCall)
	a.MaxTokens = 1000
	for _, expectedRequests := range []int{3, 6} {
		_, err := a.runPrompt(t.Context(), "go")
		if !errors.Is(err, agent.ErrTokenLimit) || len(model.Requests()) != expectedRequests {
			t.Errorf("got %v after %d requests, expected %d", err, len(model.Requests()), expectedRequests)
		}
	}
}
