package anthropic_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/anthropic"
)

func ExampleNew() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"Hello."}}

data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}`)
	}))
	defer service.Close()

	// Omit BaseURL to use Anthropic's service.
	model := anthropic.New(llm.Options{Model: "claude-sonnet-5-6", APIKey: "your key", BaseURL: service.URL})
	request := &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Say hello."}}}
	if _, err := model.Generate(context.Background(), request, func(d llm.Delta) { fmt.Print(d.Text) }); err != nil {
		fmt.Println(err)
	}
	// Output: Hello.
}
