package capability

// listModels returns the table. Within a family, specific variants come first and versions descend, so a model that
// is newer than the table gets the newest row of its family.
func listModels() []Model {
	const (
		toggle     = "off on"
		lowToHigh  = "low medium high"
		lowToMax   = "low medium high xhigh max"
		lowHighMax = "low high max"
		million    = 1_000_000
		// OpenAI's newer models accept more, at twice the price per token.
		gptContext = 272_000
		claude5    = ExplicitCaching | HiddenThinking | BoundThinking
	)
	return []Model{
		// Family, Levels, ContextWindow, DefaultOutputTokens, Features, variant, minVersion
		{"deepseek", "off " + lowHighMax, million, 0, RequiredReasoning, "flash", latestVersion},
		{"deepseek", "off " + lowHighMax, million, 0, RequiredReasoning | TextOnly, "", 40},
		{"deepseek", "", 0, 0, RequiredReasoning | TextOnly, "", 0},

		{"claude", lowToMax, million, 64_000, claude5, "fable", 0},
		{"claude", lowToMax, million, 64_000, claude5, "mythos", 0},
		{"claude", lowToMax, million, 64_000, claude5, "", 56},
		{"claude", lowToMax, million, 64_000, claude5, "opus", 55},
		{"claude", "off " + lowToMax, million, 64_000, claude5 | BetweenToolsThinking, "sonnet", 55},
		{"claude", "off " + lowToMax, million, 64_000, claude5, "", 50},
		{"claude", "off " + lowToMax, million, 64_000, ExplicitCaching | HiddenThinking, "", 47},
		{"claude", "off low medium high max", million, 64_000, ExplicitCaching, "", 46},
		{"claude", "", 200_000, 64_000, ExplicitCaching | ThinkingBudget, "", 45},
		{"claude", "", 200_000, 32_000, ExplicitCaching | ThinkingBudget, "", 0},

		{"gpt", lowToHigh, 0, 0, 0, "oss", 0},
		{"gpt", "medium high xhigh", gptContext, 0, 0, "pro", 52},
		{"gpt", lowToMax, gptContext, 0, 0, "astra", 60},
		{"gpt", lowToMax, gptContext, 0, 0, "sol", 61},
		{"gpt", "off " + lowToMax, gptContext, 0, 0, "", 56},
		{"gpt", "off low medium high xhigh", gptContext, 0, 0, "", 52},
		{"gpt", "off " + lowToHigh, gptContext, 0, 0, "", 51},
		{"gpt", "minimal " + lowToHigh, gptContext, 0, 0, "", 50},

		{"gemini", lowToHigh, million, 0, 0, "", 37},
		{"gemini", lowToHigh, million, 0, 0, "pro", 31},
		{"gemini", "low high", million, 0, 0, "pro", 30},
		{"gemini", "minimal " + lowToHigh, million, 0, 0, "", 30},
		{"gemini", "minimal " + lowToMax, million, 0, ThinkingBudget, "pro", 0},
		{"gemini", "off minimal low medium high xhigh", million, 0, ThinkingBudget, "", 0},

		{"kimi", lowToMax, million, 0, RequiredReasoning, "flash", 32},
		{"kimi", lowHighMax, million, 0, RequiredReasoning, "k3", 30},
		{"kimi", "on", 256_000, 0, RequiredReasoning, "k2.7-code", 0},
		{"kimi", toggle, 256_000, 0, RequiredReasoning, "k2", 0},
		{"kimi", "", 0, 0, RequiredReasoning, "", 0},

		{"glm", lowHighMax, million, 0, ToolStreaming, "", 53},
		{"glm", "off high max", million, 0, ToolStreaming, "", 52},
		{"glm", toggle, 128_000, 0, 0, "4.6v", 0},
		{"glm", toggle, 200_000, 0, ToolStreaming, "", 46},
		{"glm", toggle, 128_000, 0, 0, "", 0},
	}
}
