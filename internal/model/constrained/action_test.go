package constrained

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/llm"
)

func TestActionStreamEmitsAnswerForAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		thought, answer := rapid.String().Draw(t, "thought"), rapid.String().Draw(t, "answer")
		encoded, _ := json.Marshal(struct {
			Thought string `json:"thought"`
			Answer  string `json:"answer"`
		}{thought, answer + "😀"})
		remaining := string(encoded[:len(encoded)-len(`😀"}`)]) + `\ud83d\ude00"}`
		var streamed llm.Delta
		stream := actionStream{emit: func(delta llm.Delta) {
			if !utf8.ValidString(delta.Text) {
				t.Fatalf("the delta %q splits a character", delta.Text)
			}
			streamed.Text += delta.Text
			streamed.Reasoning += delta.Reasoning
		}}
		for remaining != "" {
			length := rapid.IntRange(1, min(len(remaining), 7)).Draw(t, "length")
			stream.write(llm.Delta{Text: remaining[:length]})
			remaining = remaining[length:]
		}
		if streamed.Text != answer+"😀" || streamed.Reasoning != thought {
			t.Fatalf("streamed %+v", streamed)
		}
	})
}

func TestActionStreamEmitsAnswerBeforeItsEnd(t *testing.T) {
	for _, prefix := range []string{`{"thought": "x", `, `{"thought": "x", "tool": "final_answer", "arguments": {`} {
		var streamed string
		stream := actionStream{emit: func(delta llm.Delta) { streamed += delta.Text }}
		stream.write(llm.Delta{Text: prefix + `"answer": "你好\u4e`})
		if streamed != "你好" {
			t.Errorf("%s: streamed %q", prefix, streamed)
		}
	}
}

func TestParseActionMarksTruncatedCall(t *testing.T) {
	reply := &llm.Reply{Stop: llm.StopLength,
		Message: llm.Message{Text: `{"thought":"x","tool":"write","arguments":{"text":"ab`}}
	parseAction(reply)
	if calls := reply.Message.Calls; len(calls) != 1 || !calls[0].Truncated || reply.Message.Text != "" {
		t.Errorf("got %+v", reply.Message)
	}
}

func FuzzScanAction(f *testing.F) {
	f.Add(`{"thought":"a","tool":"b","arguments":{"c":1},"answer":"\ud83d`)
	f.Fuzz(func(t *testing.T, text string) {
		if parsed := scanAction([]byte(text)); !parsed.hasAnswer && parsed.answer != "" {
			t.Errorf("got %+v", parsed)
		}
	})
}
