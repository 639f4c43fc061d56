package patchbay_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A streamingModel streams its deltas, and then answers.
type streamingModel []llm.Delta

func (streamingModel) Info() llm.Info { return llm.Info{Name: "streamer"} }

func (s streamingModel) Generate(_ context.Context, _ *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	for _, delta := range s {
		stream(delta)
	}
	return &llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Text: "done"}, Stop: llm.StopEnd}, nil
}

func collectDeltas(t *testing.T, h *hub.Hub, model streamingModel, secrets ...string) (reasoning, text []string) {
	t.Helper()
	host := patchbay.New(h, model, &patchbay.Options{Secrets: func() []string { return secrets }})
	for _, event := range sendPrompt(t, host.Start(), patchbay.Callbacks{}, "go") {
		switch event.Type {
		case agent.EventReasoning:
			reasoning = append(reasoning, event.Text)
		case agent.EventText:
			text = append(text, event.Text)
		}
	}
	return reasoning, text
}

func TestStreamBuffersOnlyCredentialPrefixes(t *testing.T) {
	model := streamingModel{
		{Text: "sk-12"}, {Retry: "it broke off"},
		{Reasoning: "use sk-1"}, {Reasoning: "2345 or sk"},
		{Text: "你好"}, {Text: "a task"}, {Text: "-12"}, {Text: "345, sk-1"},
	}
	reasoning, text := collectDeltas(t, newHub(t, hub.Options{}), model, "sk-12345")
	got := strings.Join(reasoning, "|") + " / " + strings.Join(text, "|")
	if got != "use |[redacted:credential] or |sk / 你好|a ta|[redacted:credential], |sk-1" {
		t.Errorf("got %q", got)
	}
}

func TestStreamRedactsCredentialSplitAtAnyOffset(t *testing.T) {
	secrets, parts := []string{"a1a1a1-long", "xa1a1a1", "a1a1a1"}, []string{"a1a1a1", "a1", "a", "x", "-long", " "}
	h, random := newHub(t, hub.Options{}), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		fullText := ""
		for range 8 {
			fullText += parts[random.IntN(len(parts))]
		}
		var model streamingModel
		for rest := fullText; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 5))
			model, rest = append(model, llm.Delta{Text: rest[:n]}), rest[n:]
		}
		expected := fullText
		for _, secret := range secrets {
			expected = strings.ReplaceAll(expected, secret, "[redacted:credential]")
		}
		if _, text := collectDeltas(t, h, model, secrets...); strings.Join(text, "") != expected {
			t.Fatalf("%q became %q, expected %q", fullText, text, expected)
		}
	}
}
