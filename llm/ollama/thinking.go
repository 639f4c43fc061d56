package ollama

import (
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/capability"
	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/llm"
)

// formatThinkingLevels converts thinking.values of /api/show to the format of capability.Model.Levels. Without
// values, it returns the levels that the API accepts for any model.
func formatThinkingLevels(values []any) string {
	if len(values) == 0 {
		return "low medium high max"
	}
	var levels []string
	for _, value := range values {
		levels = append(levels, fmt.Sprint(value))
	}
	return strings.Join(levels, " ")
}

// encodeThinking returns the value of "think". Ollama maps false to the lowest level of a model that always thinks.
func (c *chatFormat) encodeThinking() any {
	if c.opts.Thinking == llm.ThinkingOff {
		return false
	}
	effort := capability.Model{Levels: c.thinkingLevels}.ClampThinking(c.opts.Thinking).Effort()
	switch {
	case effort == "":
		return true
	case effort == "max" && c.rejectsMaxLevel.Load():
		return "high"
	}
	return effort
}

// Adapt lowers the level "max" for a server that predates it.
func (c *chatFormat) Adapt(rejection *client.Error) bool {
	return c.opts.Thinking == "max" && rejection.ContainsAny("think value") && !c.rejectsMaxLevel.Swap(true)
}
