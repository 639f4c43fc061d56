package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A toolbox resolves any name of the form SERVER__TOOL. Tools whose names start with "read" are read-only.
type toolbox func(ctx context.Context, call agent.Event) agent.Result

func (toolbox) ListTools(context.Context) (string, []llm.Tool, error) {
	return "system", []llm.Tool{{Name: "s__add"}}, nil
}

func (run toolbox) Resolve(name string, arguments json.RawMessage) (agent.Job, error) {
	server, tool, ok := strings.Cut(name, "__")
	if !ok {
		return agent.Job{}, errors.New("no such tool")
	}
	readOnly := func(context.Context) bool { return strings.HasPrefix(tool, "read") }
	return agent.Job{Server: server, Tool: tool, Arguments: arguments, ReadOnly: readOnly, Run: run}, nil
}

func echoCall(_ context.Context, call agent.Event) agent.Result {
	return agent.Result{Text: call.Tool + string(call.Arguments)}
}

type recordingAgent struct {
	agent.Agent
	events []agent.Event
}

func newAgent(model llm.Model, tools toolbox) *recordingAgent {
	a := &recordingAgent{Model: model, Tools: tools}
	a.Emit = func(event agent.Event) { a.events = append(a.events, event) }
	return a
}

func (a *recordingAgent) runPrompt(ctx context.Context, text string) (string, error) {
	return a.Run(ctx, llm.Message{Role: llm.RoleUser, Text: text})
}

func (a *recordingAgent) filterEvents(kind agent.EventType) []agent.Event {
	return slices.DeleteFunc(slices.Clone(a.events), func(e agent.Event) bool { return e.Type != kind })
}

func TestRunSendsCallResultsToModel(t *testing.T) {
	model := modeltest.NewModel(t, modeltest.CallTurn("s__add", `{"n":9007199254740993}`), modeltest.TextTurn("done"))
	a := newAgent(model, echoCall)
	if answer, err := a.runPrompt(t.Context(), "go"); answer != "done" || err != nil {
		t.Fatalf("got %q, %v", answer, err)
	}
	if got := model.Requests()[1].Last().Text; got != `add{"n":9007199254740993}` {
		t.Errorf("the model got %s", got)
	}
	var eventTypes []agent.EventType
	for _, event := range a.events {
		eventTypes = append(eventTypes, event.Type)
	}
	if got := fmt.Sprint(slices.Compact(eventTypes)); got != "[prompt request reply call result request text reply]" {
		t.Errorf("events: %s", got)
	}
	call, step := a.filterEvents(agent.EventCall)[0], a.filterEvents(agent.EventRequest)[0]
	if call.ID != step.ID+".1" {
		t.Errorf("call %s is not under step %s", call.ID, step.ID)
	}
}

func TestRunOrdersWritesPerServerAndRunsOtherCallsConcurrently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turn := modeltest.CallTurn("a__write1", "").WithCall("a__read2", "").WithCall("a__write3", "").
			WithCall("b__write4", "").WithCall("a__read5", "").WithCall("a__write6", "")
		model := modeltest.NewModel(t, turn, modeltest.TextTurn("done"))
		start := time.Now()
		a := newAgent(model, func(_ context.Context, call agent.Event) agent.Result {
			startOffset := time.Since(start)
			time.Sleep(map[bool]time.Duration{true: time.Minute, false: time.Second}[call.Tool == "read2"])
			return agent.Result{Text: fmt.Sprint(call.Tool, "@", startOffset)}
		})
		if _, err := a.runPrompt(t.Context(), "go"); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, result := range model.Requests()[1].Results() {
			got = append(got, result.Text)
		}
		if expected := "write1@0s read2@0s write3@1s write4@0s read5@0s write6@2s"; strings.Join(got, " ") != expected {
			t.Errorf("got %v, expected %s", got, expected)
		}
	})
}

func TestRunReturnsErrorResultsForInvalidCalls(t *testing.T) {
	turn := modeltest.CallTurn("nothing", "{}").WithCall("s__t", `{"a":`).WithCall("s__t", `[1]`).WithCall("s__t", `{}{}`).
		WithCall("s__t", `{"a":`+strings.Repeat("[", 9999)+strings.Repeat("]", 9999)+"}").WithCall("s__t", `{"whole":true}`)
	turn.Stop = llm.StopLength
	model := modeltest.NewModel(t, turn, modeltest.TextTurn("sorry"))
	a := newAgent(model, func(_ context.Context, call agent.Event) agent.Result {
		t.Errorf("%s ran", call.Arguments)
		return agent.Result{}
	})
	if _, err := a.runPrompt(t.Context(), "go"); err != nil {
		t.Fatal(err)
	}
	for i, expected := range []string{"no such tool", "not valid JSON", "one JSON object", "not valid JSON", "nested",
		"token limit"} {
		if result := model.Requests()[1].Results()[i]; !result.IsError || !strings.Contains(result.Text, expected) {
			t.Errorf("result %d: %+v", i, result)
		}
	}
}

func TestRunReturnsErrorWhenTaskHasNoAnswer(t *testing.T) {
	var pollCount atomic.Int32
	runChangingTool := func(context.Context, agent.Event) agent.Result {
		return agent.Result{Text: fmt.Sprint(pollCount.Add(1))}
	}
	runConstantTool := func(context.Context, agent.Event) agent.Result { return agent.Result{Text: "same"} }
	for name, test := range map[string]struct {
		turns    []modeltest.Turn // repeated cyclically
		tools    toolbox
		expected error
		requests int
	}{
		"polling": {[]modeltest.Turn{modeltest.CallTurn("s__t", "{}")}, runChangingTool, agent.ErrStepLimit, 50},
		"one call": {
			[]modeltest.Turn{modeltest.CallTurn("s__t", `{"a":1,"b":2}`), modeltest.CallTurn("s__t", `{"b": 2, "a": 1}`)},
			runConstantTool, agent.ErrCircling, 5,
		},
		"alternating": {[]modeltest.Turn{modeltest.CallTurn("s__a", ""), modeltest.CallTurn("s__b", "")},
			runConstantTool,
			agent.ErrCircling, 6},
		"truncated": {[]modeltest.Turn{{Text: "half", Stop: llm.StopLength}}, nil, agent.ErrCutOff, 1},
		"refusal":   {[]modeltest.Turn{{Stop: llm.StopRefusal}}, nil, agent.ErrRefusal, 1},
		"empty":     {[]modeltest.Turn{{Text: "\n"}}, nil, agent.ErrEmpty, 1},
		"overflow":  {[]modeltest.Turn{modeltest.OverflowTurn()}, nil, llm.ErrContextOverflow, 1},
	} {
		t.Run(name, func(t *testing.T) {
			model := modeltest.NewModelFunc(t, func(r *modeltest.Request) modeltest.Turn {
				return test.turns[r.Step%len(test.turns)]
			})
			_, err := newAgent(model, test.tools).runPrompt(t.Context(), "go")
			requests := model.Requests()
			if !errors.Is(err, test.expected) || len(requests) != test.requests {
				t.Errorf("got %v after %d requests", err, len(requests))
			}
			if errors.Is(err, agent.ErrCircling) {
				testutil.AssertContains(t, requests[len(requests)-1].Last().Text, "Do not repeat it")
			}
		})
	}
}

func TestRunContinuesAfterCancellation(t *testing.T) {
	model := modeltest.NewModel(t, modeltest.CallTurn("s__write1", "").WithCall("s__write2", ""), modeltest.TextTurn("fine"))
	ctx, interrupt := context.WithCancel(t.Context())
	a := newAgent(model, func(context.Context, agent.Event) agent.Result {
		interrupt()
		return agent.Result{Outcome: agent.OutcomeUnknown, Text: agent.UnknownOutcome}
	})
	if _, err := a.runPrompt(ctx, "go"); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if _, err := a.runPrompt(t.Context(), "and now?"); err != nil {
		t.Fatal(err)
	}
	results := model.Requests()[1].Results()
	if results[0].Text != agent.UnknownOutcome || results[1].Text != agent.NotRun {
		t.Errorf("results: %+v", results)
	}
}

func TestRestoreAcceptsEveryEventPrefix(t *testing.T) {
	model := modeltest.NewModel(t, modeltest.CallTurn("s__write1", "").WithCall("s__write2", ""), modeltest.TextTurn("done"))
	a := newAgent(model, echoCall)
	if _, err := a.runPrompt(t.Context(), "go"); err != nil {
		t.Fatal(err)
	}
	if got := agent.Restore(a.events); !reflect.DeepEqual(got, a.Messages) {
		t.Errorf("got %+v\nexpected %+v", got, a.Messages)
	}
	var states []string
	for end := range a.events {
		if messages := agent.Restore(a.events[:end]); len(messages) == 4 {
			states = append(states, messages[2].Text+"|"+messages[3].Text)
		}
	}
	expected := []string{
		agent.NotRun + "|" + agent.NotRun, agent.UnknownOutcome + "|" + agent.NotRun,
		"write1{}|" + agent.NotRun, "write1{}|" + agent.UnknownOutcome, "write1{}|write2{}",
	}
	if !slices.Equal(slices.Compact(states), expected) {
		t.Errorf("got %q", states)
	}
}
