package agent_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func isSummaryRequest(r *modeltest.Request) bool { return r.System != "system" }

// For any result sizes, and with or without a known context size, the task completes, every request contains
// the user's prompt, and the events restore the conversation.
func TestRunSummarisesHistoryThatExceedsContext(t *testing.T) {
	const limit, steps = 12_000, 30
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		step, overflowCount := 0, 0
		model := modeltest.NewModelFunc(t, func(r *modeltest.Request) modeltest.Turn {
			var transcript strings.Builder
			for _, message := range r.Messages {
				transcript.WriteString(message.Text)
			}
			switch {
			case !utf8.ValidString(transcript.String()):
				t.Errorf("seed %d: the request contains a split UTF-8 sequence", seed)
			case transcript.Len() > limit:
				overflowCount++
				return modeltest.OverflowTurn()
			case isSummaryRequest(r):
				return modeltest.TextTurn("so far so good")
			}
			testutil.AssertContains(t, transcript.String(), "the task itself")
			step++
			if step == steps {
				return modeltest.TextTurn("done")
			}
			var turn modeltest.Turn
			for i := range 1 + random.IntN(3) {
				size := random.IntN(300)
				if seed%4 == 3 && random.IntN(10) == 0 {
					size = limit // exceeds the context
				}
				turn = turn.WithCall("s__read", fmt.Sprintf(`{"id":"%d.%d","size":%d}`, step, i, size))
			}
			return turn
		})
		if seed%2 == 0 {
			model.Context = limit / 4
		}
		a := newAgent(model, func(_ context.Context, call agent.Event) agent.Result {
			var size int
			_, after, _ := strings.Cut(string(call.Arguments), `"size":`)
			_, _ = fmt.Sscanf(after, "%d", &size)
			return agent.Result{Text: strings.Repeat("日", size)}
		})
		if answer, err := a.runPrompt(t.Context(), "the task itself"); answer != "done" || err != nil {
			t.Fatalf("seed %d: got %q, %v", seed, answer, err)
		}
		if n := len(a.filterEvents(agent.EventSummary)); n == 0 || n > steps/2 {
			t.Errorf("seed %d: %d summaries", seed, n)
		}
		if model.Context > 0 && overflowCount > 0 {
			t.Errorf("seed %d: %d requests overflowed a known limit", seed, overflowCount)
		}
		if !reflect.DeepEqual(agent.Restore(a.events), a.Messages) {
			t.Errorf("seed %d: the events do not restore the conversation", seed)
		}
	}
}

func TestRunKeepsMessagesWhenSummaryFails(t *testing.T) {
	model := modeltest.NewModel(t, modeltest.TextTurn("one"), modeltest.OverflowTurn(), modeltest.ErrorTurn(500, "down"))
	a := newAgent(model, nil)
	if _, err := a.runPrompt(t.Context(), strings.Repeat("long ", 100)); err != nil {
		t.Fatal(err)
	}
	_, err := a.runPrompt(t.Context(), "more")
	testutil.AssertContains(t, fmt.Sprint(err), "too long", "down")
	if len(a.Messages) != 3 {
		t.Errorf("messages: %+v", a.Messages)
	}
}
