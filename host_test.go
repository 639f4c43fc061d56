package patchbay_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHub(t *testing.T, opts hub.Options, extraServers ...hub.Server) *hub.Hub {
	t.Helper()
	opts.Sampling, opts.Elicitation = true, true
	h, err := hub.New(append(extraServers, newInProcessServer("shop", newShop(t.TempDir()))), &opts)
	requireNoError(t, err)
	t.Cleanup(h.Close)
	return h
}

type eventList []agent.Event

func (events eventList) filterByType(eventType agent.EventType) eventList {
	return slices.DeleteFunc(slices.Clone(events), func(e agent.Event) bool { return e.Type != eventType })
}

func (events eventList) formatOutcomes() string {
	var outcomes []string
	for _, event := range events {
		outcomes = append(outcomes, string(event.Outcome))
	}
	return strings.Join(outcomes, " ")
}

func newUserMessage(text string) llm.Message { return llm.Message{Role: llm.RoleUser, Text: text} }

func sendPrompt(
	t *testing.T, c *patchbay.Conversation, callbacks patchbay.Callbacks, prompt string,
) (events eventList) {
	t.Helper()
	callbacks.Event = func(event agent.Event) { events = append(events, event) }
	_, err := c.Send(t.Context(), callbacks, newUserMessage(prompt))
	requireNoError(t, err)
	return events
}

func readAllFiles(t *testing.T, dir string) string {
	t.Helper()
	var encoded []byte
	requireNoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(filepath.Join(dir, path))
			encoded = append(encoded, data...)
		}
		return nil
	}))
	return string(encoded)
}

func TestSendPassesEveryResultTypeToModel(t *testing.T) {
	turn := modeltest.CallTurn("shop__stock", "").WithCall("shop__photo", "").WithCall("shop__price", "").WithCall("shop__fail",
		"").WithCall("shop__prize", "").WithCall("ghost__boo", "")
	model := modeltest.NewModel(t, turn, modeltest.TextTurn("done"))
	events := sendPrompt(t, patchbay.New(newHub(t, hub.Options{}, newFailedServer("ghost")), model,
		&patchbay.Options{System: "Rhyme."}).Start(), patchbay.Callbacks{}, "go")
	first, second := model.Requests()[0], model.Requests()[1]
	testutil.AssertContains(t, first.System, "Prices are in yuan.", "Rhyme.", `"ghost" is unavailable`, "no licence")
	if first.System != second.System || !slices.Equal(first.ToolNames(), second.ToolNames()) {
		t.Error("the offer changed between steps")
	}
	results := second.Results()
	for i, expected := range []string{`{"left":9007199254740993}`, "image/png", "(no output)", "out of order",
		"no tool named", "no licence"} {
		if !strings.Contains(results[i].Text, expected) || results[i].IsError != (i > 2) {
			t.Errorf("result %d: %+v", i, results[i])
		}
	}
	if images := results[1].Images; len(images) != 1 || string(images[0].Data) != "picture" {
		t.Errorf("images: %+v", images)
	}
	if warnings := events.filterByType(agent.EventWarning); len(warnings) != 1 || warnings[0].Server != "ghost" {
		t.Errorf("warnings: %+v", warnings)
	}
}

func TestSendEmitsCorrelatedEvents(t *testing.T) {
	var labels sync.Map
	h := newHub(t, hub.Options{Trace: func(frame hub.Frame) { labels.Store(frame.Label, true) }})
	model := modeltest.NewModel(t, modeltest.CallTurn("shop__echo", `{"a":1}`), modeltest.TextTurn("done"))
	c := patchbay.New(h, model, nil).Start()
	events := sendPrompt(t, c, patchbay.Callbacks{}, "go")
	result, done := events.filterByType(agent.EventResult)[0], events[len(events)-1]
	_, labelled := labels.Load(result.ID)
	if !labelled || result.Server != "shop" || result.Tool != "echo" || result.Definition == nil {
		t.Errorf("result: %+v", result)
	}
	progress := events.filterByType(agent.EventProgress)
	if len(progress) != 1 || progress[0].ID != result.ID || progress[0].Total != 2 {
		t.Errorf("progress: %+v", progress)
	}
	replies := events.filterByType(agent.EventReply)
	expected := replies[0].Usage.Add(*replies[1].Usage)
	if done.Text != "done" || *done.Usage != expected || c.Usage() != expected {
		t.Errorf("done: %+v, usage %+v", done, c.Usage())
	}
}

func TestSendAppliesEachConsent(t *testing.T) {
	newOrderTurn := func(item string) modeltest.Turn { return modeltest.CallTurn("shop__order", `{"item":"`+item+`"}`) }
	model := modeltest.NewModel(t, newOrderTurn("a"), newOrderTurn("b"), newOrderTurn("c"), newOrderTurn("d"),
		newOrderTurn("gold"), modeltest.TextTurn("done"))
	rule := hub.Rule{Ask: "shop.order", When: map[string]json.RawMessage{"item": json.RawMessage(`"gold"`)}}
	answers := []patchbay.Consent{patchbay.No, patchbay.Once, patchbay.ForConversation, patchbay.No}
	events := sendPrompt(t, patchbay.New(newHub(t, hub.Options{Rules: []hub.Rule{rule}}), model, nil).Start(),
		patchbay.Callbacks{
			Approve: func(_ context.Context, approval patchbay.Approval) (answer patchbay.Consent, _ error) {
				answer, answers = answers[0], answers[1:]
				if approval.ByRule != (len(answers) == 0) {
					t.Errorf("approval: %+v", approval)
				}
				return answer, nil
			},
		}, "go")
	if got := events.filterByType(agent.EventResult).formatOutcomes(); got != "declined ok ok ok declined" {
		t.Errorf("outcomes: %s", got)
	}
}

func TestSendRunsNoCallWhenCancelledDuringApproval(t *testing.T) {
	model := modeltest.NewModel(t, modeltest.CallTurn("shop__order", "").WithCall("shop__order", `{"n":2}`))
	c := patchbay.New(newHub(t, hub.Options{}), model, nil).Start()
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := c.Send(ctx,
		patchbay.Callbacks{Approve: func(ctx context.Context, _ patchbay.Approval) (patchbay.Consent, error) {
			if _, err := c.Send(ctx, patchbay.Callbacks{}); !errors.Is(err, patchbay.ErrBusy) {
				t.Errorf("a second Send: %v", err)
			}
			interrupt()
			return patchbay.No, ctx.Err()
		}}, newUserMessage("go"))
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	other := modeltest.NewModel(t, modeltest.TextTurn("fine"))
	c.SetModel(other)
	sendPrompt(t, c, patchbay.Callbacks{}, "never mind")
	if results := other.Requests()[0].Results(); results[0].Text != agent.NotRun || results[1].Text != agent.NotRun {
		t.Errorf("results: %+v", results)
	}
}

func TestSamplingIsIsolatedAndLimited(t *testing.T) {
	for reply, expected := range map[string]string{"Buy it": "Buy it / endTurn",
		strings.Repeat("Buy it now! ", 9): "Buy it now! Buy it n… / maxTokens"} {
		model := modeltest.NewModel(t, modeltest.CallTurn("shop__slogan", ""), modeltest.TextTurn(reply), modeltest.TextTurn("done"))
		sendPrompt(t, patchbay.New(newHub(t, hub.Options{}), model, nil).Start(), patchbay.Callbacks{
			Approve: func(_ context.Context, approval patchbay.Approval) (patchbay.Consent, error) {
				if approval.Sampling {
					return patchbay.Once, nil
				}
				return patchbay.No, nil
			},
		}, "a private matter")
		r := model.Requests()[1]
		if r.System != "Be brief." || len(r.Messages) != 1 || r.Last().Text != "A slogan, please" || r.Tools != nil {
			t.Errorf("the server's request: %+v", r.Request)
		}
		testutil.AssertContains(t, model.Requests()[2].Last().Text, expected)
	}
}

func TestWrappedCallsAreApprovedAsTheRealTool(t *testing.T) {
	manyToolServer := builtin.NewServer("many", "")
	for i := range 200 {
		manyToolServer.AddTool(&mcp.Tool{Name: fmt.Sprint("tool", i),
			InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	}
	model := modeltest.NewModel(t, modeltest.CallTurn("search_tools", `{"query":"order"}`),
		modeltest.CallTurn("call_tool", `{"name":"shop__order","arguments":{"n":1}}`), modeltest.TextTurn("done"))
	events := sendPrompt(t, patchbay.New(newHub(t, hub.Options{}, newInProcessServer("many", manyToolServer)), model,
		nil).Start(), patchbay.Callbacks{}, "go")
	testutil.AssertContains(t, model.Requests()[1].Last().Text, "shop__order")
	call := events.filterByType(agent.EventResult)[1]
	if call.Tool != "order" || string(call.Arguments) != `{"n":1}` || call.Outcome != agent.OutcomeUnapproved {
		t.Errorf("call: %+v", call)
	}
}

func TestResumeKeepsHandlesAndInstructions(t *testing.T) {
	state, h := t.TempDir(), newHub(t, hub.Options{})
	model := modeltest.NewModelFunc(t, func(r *modeltest.Request) modeltest.Turn {
		switch r.Step {
		case 0:
			return modeltest.CallTurn("shop__log", "")
		case 2:
			handle := regexp.MustCompile(`handle\W+(\w+)`).FindStringSubmatch(r.Messages[2].Text)
			return modeltest.CallTurn("read_result", `{"handle":"`+handle[1]+`","grep":"needle"}`)
		}
		return modeltest.TextTurn("done")
	})
	first := patchbay.New(h, model, &patchbay.Options{StateDir: state, System: "Rhyme."}).Start()
	sendPrompt(t, first, patchbay.Callbacks{}, "read the log")
	host := patchbay.New(h, model, &patchbay.Options{StateDir: state})
	if _, err := host.Resume(first.ID()); !errors.Is(err, patchbay.ErrInUse) {
		t.Errorf("resuming an open conversation: %v", err)
	}
	requireNoError(t, first.Close())
	second, err := host.Resume("")
	requireNoError(t, err)
	sendPrompt(t, second, patchbay.Callbacks{}, "find the needle")
	requireNoError(t, second.Close())
	last := model.Requests()[3]
	testutil.AssertContains(t, last.System+last.Last().Text, "Rhyme.", "the needle")
	if size := len(last.Messages[2].Text); size > 8000 {
		t.Errorf("the log took %d bytes", size)
	}
	_, err = patchbay.Delete(state, first.ID())
	if remaining := readAllFiles(t, state); err != nil || remaining != "" {
		t.Errorf("%d bytes are left, %v", len(remaining), err)
	}
}

func TestSendRedactsCredentialsInSavedFiles(t *testing.T) {
	const secret = `pa"ss-密码-word`
	call := modeltest.CallTurn("shop__order", `{"key":"pa\"ss-\u5bc6\u7801-word"}`)
	call.Text, call.Reasoning = secret, secret
	model, state := modeltest.NewModel(t, call, modeltest.TextTurn(secret)), t.TempDir()
	opts := &patchbay.Options{StateDir: state, System: secret, Secrets: func() []string { return []string{secret} }}
	c := patchbay.New(newHub(t, hub.Options{Yes: true}), model, opts).Start()
	sendPrompt(t, c, patchbay.Callbacks{}, "use "+secret)
	requireNoError(t, c.Close())
	testutil.AssertNotContains(t, readAllFiles(t, state), "-word")
	testutil.AssertContains(t, model.Requests()[1].Messages[0].Text, "use [redacted:credential]")
}

func TestSendWarnsAndContinuesWhenSaveFails(t *testing.T) {
	state := filepath.Join(t.TempDir(), "a file")
	requireNoError(t, os.WriteFile(state, nil, 0o600))
	c := patchbay.New(newHub(t, hub.Options{}), modeltest.NewModel(t, modeltest.TextTurn("done")),
		&patchbay.Options{StateDir: state}).Start()
	warnings := sendPrompt(t, c, patchbay.Callbacks{}, "go").filterByType(agent.EventWarning)
	if len(warnings) != 1 || !strings.Contains(warnings[0].Text, "not being saved") {
		t.Errorf("warnings: %+v", warnings)
	}
}
