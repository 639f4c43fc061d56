// Package capability records which request settings each model accepts.
package capability

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/llm"
)

// A Model describes the models of one row of the table. The zero value describes an unknown model.
type Model struct {
	Family string
	// Levels lists the accepted thinking levels, separated by spaces. "off on" means that the model has no effort
	// setting. If it is empty, every level is sent unchanged.
	Levels string
	// ContextWindow is the input limit at the model's own service, in tokens; 0 if unknown.
	ContextWindow int
	// DefaultOutputTokens is the output limit for an API that requires one; 0 if unknown.
	DefaultOutputTokens int
	Features            Feature

	variant    string // a substring of the name, or ""
	minVersion int    // 10*major + minor
}

// A Feature is a set of differences from the default behaviour of an API.
type Feature uint

// The features.
const (
	// ThinkingBudget means that effort is expressed as a number of tokens.
	ThinkingBudget Feature = 1 << iota
	// HiddenThinking means that thinking text is empty unless a summary is requested.
	HiddenThinking
	// BoundThinking means that a change to the tools or the history invalidates earlier thinking blocks.
	BoundThinking
	// BetweenToolsThinking means that the thinking type "between_tools" replaces "disabled".
	BetweenToolsThinking
	// RequiredReasoning means that every assistant turn must contain reasoning_content.
	RequiredReasoning
	// ExplicitCaching means that prompts are cached only if the request has cache_control.
	ExplicitCaching
	// ToolStreaming means that tool arguments are buffered unless the request has tool_stream.
	ToolStreaming
	// TextOnly means that images are rejected.
	TextOnly
)

// Has reports whether m has feature.
func (m Model) Has(feature Feature) bool { return m.Features&feature != 0 }

// Lookup returns the first row that matches modelName, which may have a prefix such as "anthropic/".
func Lookup(modelName string) Model {
	name := strings.ToLower(path.Base(modelName))
	for _, row := range listModels() {
		_, suffix, hasFamily := strings.Cut(name, row.Family)
		if hasFamily && strings.Contains(suffix, row.variant) && parseVersion(suffix) >= row.minVersion {
			return row
		}
	}
	return Model{}
}

// latestVersion is the version of an alias, such as gemini-flash-latest.
const latestVersion = 999

// The version is the first number that is not a parameter count (20b), with a minor version that is not a date.
var getVersionRegexp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\D*(\d{1,2})(?:[.-](\d))?(?:[^\db]|$)`)
})

// parseVersion returns 45 for "-haiku-4-5-20251001", and latestVersion for a name without a version.
func parseVersion(suffix string) int {
	match := getVersionRegexp().FindStringSubmatch(suffix)
	if match == nil {
		return latestVersion
	}
	version, _ := strconv.Atoi(match[1] + cmp.Or(match[2], "0"))
	return version
}

// CanDisableThinking reports whether m accepts llm.ThinkingOff.
func (m Model) CanDisableThinking() bool { return m.ClampThinking(llm.ThinkingOff) == llm.ThinkingOff }

// ClampThinking returns the accepted level that is nearest to requested. A tie resolves toward "high". "off" becomes
// the lowest effort if thinking cannot be disabled.
func (m Model) ClampThinking(requested llm.Thinking) llm.Thinking {
	scale := []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}
	accepted := strings.Fields(m.Levels)
	requestedIndex := slices.Index(scale, string(requested))
	if len(accepted) == 0 || requestedIndex < 0 || slices.Contains(accepted, string(requested)) {
		return requested
	}
	efforts := slices.DeleteFunc(accepted, func(level string) bool { return slices.Index(scale, level) <= 0 })
	if len(efforts) == 0 {
		return llm.ThinkingOn
	}
	measureDistance := func(level string, index int) int {
		difference := slices.Index(scale, level) - index
		return max(difference, -difference)
	}
	highIndex := slices.Index(scale, "high")
	return llm.Thinking(slices.MinFunc(efforts, func(a, b string) int {
		return cmp.Or(
			measureDistance(a, requestedIndex)-measureDistance(b, requestedIndex),
			measureDistance(a, highIndex)-measureDistance(b, highIndex))
	}))
}

// GetThinkingBudget returns the number of thinking tokens for level, for a model with ThinkingBudget.
func GetThinkingBudget(level llm.Thinking) int {
	budgets := map[llm.Thinking]int{"minimal": 1024, "low": 2048, "high": 16000, "xhigh": 24000, "max": 30000}
	return cmp.Or(budgets[level], 8000)
}
