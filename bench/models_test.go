//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// BenchmarkModelStep measures, at the model server, the time from the end of a reply to the next request. It includes
// the agent's overhead, the demo tool, saving the conversation, and two loopback transfers.
func BenchmarkModelStep(b *testing.B) {
	for _, model := range []string{"deepseek", "openai", "anthropic", "gemini", "ollama"} {
		first := interleave(15, func() float64 { return measureStepGaps(b, model, 0, 0, 1)[0] })
		printMeasurement("step 1, "+model, "ms", first[0], 2)
		printMeasurement("step with 1 MB of history, "+model, "ms",
			computeMedian(measureStepGaps(b, model, 125, 8_000, 21)),
			20)
		printMeasurement("step with 10 MB of history, "+model, "ms",
			computeMedian(measureStepGaps(b, model, 5, 2_000_000, 5)),
			0)
	}
}

// measureStepGaps runs turns steps of size bytes each, and returns the gaps of the measured steps that follow.
func measureStepGaps(b *testing.B, model string, turns, size, measuredCount int) []float64 {
	const line = "2027-01-02 12:00:01 ERROR \"checkout\" 支付超时 <order id=4711> after 30 s\n"
	text := strings.Repeat(line, size/len(line)+1)
	server := modeltest.NewServerFunc(b, func(r *modeltest.Request) modeltest.Turn {
		if r.Step == turns+measuredCount {
			return modeltest.TextTurn("done")
		}
		turn := modeltest.Turn{Reasoning: "One more sum."}
		if r.Step < turns {
			turn.Text = text
		}
		for i := range 1 + min(turns, 2) {
			turn = turn.WithCall("demo__add", fmt.Sprintf(`{"a":%d,"b":%d}`, r.Step, i))
		}
		return turn
	})
	u := testutil.NewUser(b)
	u.Env = append(u.Env, strings.ToUpper(model)+"_API_KEY=sk-made-up", "PATCHBAY_CONTEXT=16000000")
	u.RunOK("run", "--model", model, "--base-url", server.URL, "--with", "demo", "--max-steps", "500", "Add things up.")

	requests := server.Requests()
	if last := requests[len(requests)-1]; len(last.Raw) < turns*size {
		b.Fatalf("the last request has only %d bytes", len(last.Raw))
	}
	var gaps []float64
	for i := turns; i < turns+measuredCount; i++ {
		gaps = append(gaps, toMilliseconds(requests[i+1].Arrived.Sub(requests[i].Replied)))
	}
	return gaps
}
