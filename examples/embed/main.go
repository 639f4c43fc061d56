// Embed has DeepSeek answer a question with the tools of an MCP server.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/openai"
)

func main() {
	servers, err := hub.New([]hub.Server{{Name: "demo", Command: "patchbay", Args: []string{"serve", "--with", "demo"}}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	url := cmp.Or(os.Getenv("DEEPSEEK_BASE_URL"), "https://api.deepseek.com")
	model := openai.NewChat(llm.Options{Provider: "deepseek", Model: "deepseek-v4-pro", BaseURL: url, APIKey: os.Getenv("DEEPSEEK_API_KEY")})
	answer, err := patchbay.New(servers, model, nil).Run(context.Background(), "What is 1234 plus 4321?")
	servers.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)
}
