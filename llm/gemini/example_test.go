package gemini_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/gemini"
)

func ExampleNew() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(
			w, `data: {"candidates":[{"content":{"parts":[{"functionCall":{"name":"weather",`+
				`"args":{"city":"Oslo"}}}]},"finishReason":"STOP"}]}`)
	}))
	defer service.Close()

	// Omit BaseURL to use Google's service.
	model := gemini.New(llm.Options{Model: "gemini-3.8-flash", APIKey: "your key", BaseURL: service.URL})
	reply, err := model.Generate(context.Background(), &llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "Is it raining in Oslo?"}},
		Tools: []llm.Tool{
			{Name: "weather", Schema: []byte(`{"type":"object","properties":{"city":{"type":"string"}}}`)},
		},
	}, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(reply.Message.Calls[0].Name, reply.Message.Calls[0].Arguments)
	// Output: weather {"city":"Oslo"}
}
