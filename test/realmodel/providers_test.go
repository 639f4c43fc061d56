//go:build realmodel

package realmodel

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// The model calls a tool, and then answers from its result.
const twoStepPrompt = "Use the tool to find the email address of user 001."

func runTwoStepTask(t *testing.T, user *testutil.User, modelFlags ...string) {
	result := user.Run(append([]string{"run", "--with", "demo", "--temperature", "0", twoStepPrompt}, modelFlags...)...)
	t.Logf("status %d\n%s%s", result.Status, result.Stderr, result.Stdout)
	testutil.AssertContains(t, result.Stderr, "✓ demo.query_user")
	testutil.AssertContains(t, result.Stdout, "alice@example.com")
}

func TestProvidersCompleteTaskOnLlamaServer(t *testing.T) {
	modelURL := startModelServer(t)
	for provider, baseURL := range map[string]string{
		"anthropic": modelURL, "openai": modelURL + "/v1", "compat": modelURL + "/v1",
	} {
		t.Run(provider, func(t *testing.T) {
			user := testutil.NewUser(t)
			user.Env = append(user.Env, "ANTHROPIC_API_KEY=made-up", "OPENAI_API_KEY=made-up", "PATCHBAY_MAX_OUTPUT_TOKENS=200")
			runTwoStepTask(t, user, "--model", provider+"/smollm3", "--base-url", baseURL)
		})
	}
}

// Ollama does not use the template in a GGUF file. This one has no tools, so the run falls back to constrained steps.
const ollamaTemplate = `
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ if eq .Role "assistant" }}<think>

</think>
{{ end }}{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
<think>

</think>
"""
PARAMETER stop <|im_end|>
`

func TestOllamaProviderCompletesTask(t *testing.T) {
	ollama, address := testutil.ToolPath(t, "ollama", "bin", "ollama"), testutil.FreeAddr(t)
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "OLLAMA_HOST="+address, "OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH=4096")
	testutil.StartListener(t, user.NewProcess(ollama, "serve"), address)
	modelfile := user.WriteFile("Modelfile", "FROM "+getModelFile()+ollamaTemplate)
	if result := user.RunCommand(user.NewProcess(ollama, "create", "smollm3", "--file", modelfile)); result.Status != 0 {
		t.Fatalf("ollama create: %+v", result)
	}
	runTwoStepTask(t, user, "--model", "ollama/smollm3")
}
