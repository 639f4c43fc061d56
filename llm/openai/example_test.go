package openai_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/openai"
)

func ExampleNewChat() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"你好"},"finish_reason":"stop"}]}`)
	}))
	defer service.Close()

	model := openai.NewChat(llm.Options{
		Provider: "deepseek",
		Model:    "deepseek-v4-pro",
		BaseURL:  service.URL, // https://api.deepseek.com
		APIKey:   "your key",
	})
	request := &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Say hello in Chinese."}}}
	reply, err := model.Generate(context.Background(), request, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(reply.Message.Text)
	// Output: 你好
}
