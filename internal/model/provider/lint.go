package provider

import (
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// Lint describes what model APIs would reject in tool's name and schema, and how Patchbay repairs it. Other hosts may
// send the tool unchanged and fail.
func Lint(tool llm.Tool) []string {
	apis := []struct {
		name  string
		rules normalize.Rules
	}{
		{"OpenAI, DeepSeek", normalize.OpenAI()},
		{"Anthropic", normalize.Anthropic()},
		{"Gemini", normalize.Gemini()},
		{"Kimi", normalize.Kimi()},
	}

	var findings []string
	apisByFinding := map[string][]string{}
	for _, api := range apis {
		repairs := api.rules.Repair(tool.Schema).Repairs
		if !api.rules.IsValidName(tool.Name) {
			repairs = append([]string{"the name is too long or has invalid characters: the tool is renamed"},
				repairs...)
		}
		for _, finding := range repairs {
			if apisByFinding[finding] == nil {
				findings = append(findings, finding)
			}
			apisByFinding[finding] = append(apisByFinding[finding], api.name)
		}
	}
	for i, finding := range findings {
		if len(apisByFinding[finding]) < len(apis) {
			findings[i] = fmt.Sprintf("%s (%s)", finding, strings.Join(apisByFinding[finding], ", "))
		}
	}
	return findings
}
