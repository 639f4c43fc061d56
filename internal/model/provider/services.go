// Package provider selects a model and defines the defaults of each service.
package provider

import "slices"

type api int

const (
	chatAPI api = iota
	responsesAPI
	anthropicAPI
	geminiAPI
	ollamaAPI
	llamaServer
)

type service struct {
	name string
	api  api
	url  string
	// urlVariable is the environment variable that overrides url, so that a proxy's key is sent to that proxy.
	urlVariable string
	keys        []string // environment variables; the first that is set is used
	// model is the default model. A service without one is queried for its models and requires no key.
	model string
	// contextWindow is a conservative estimate for a model that package capability does not know.
	contextWindow int
}

// listServices returns the services in order of preference.
func listServices() []service {
	return []service{
		{
			name: "deepseek", api: chatAPI, model: "deepseek-v4-pro", contextWindow: 1_000_000,
			url: "https://api.deepseek.com", urlVariable: "DEEPSEEK_BASE_URL",
			keys: []string{"DEEPSEEK_API_KEY"},
		},
		{
			name: "anthropic", api: anthropicAPI, model: "claude-sonnet-5-6", contextWindow: 200_000,
			url: "https://api.anthropic.com", urlVariable: "ANTHROPIC_BASE_URL",
			keys: []string{"ANTHROPIC_API_KEY"},
		},
		{
			name: "openai", api: responsesAPI, model: "gpt-6.2-sol", contextWindow: 272_000,
			url: "https://api.openai.com/v1", urlVariable: "OPENAI_BASE_URL",
			keys: []string{"OPENAI_API_KEY"},
		},
		{
			name: "gemini", api: geminiAPI, model: "gemini-3.8-flash", contextWindow: 1_000_000,
			url: "https://generativelanguage.googleapis.com", urlVariable: "GOOGLE_GEMINI_BASE_URL",
			keys: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		},
		{
			name: "qwen", api: chatAPI, model: "qwen3.7-plus", contextWindow: 256_000,
			url: "https://dashscope.aliyuncs.com/compatible-mode/v1", urlVariable: "DASHSCOPE_BASE_URL",
			keys: []string{"DASHSCOPE_API_KEY"},
		},
		{
			name: "kimi", api: chatAPI, model: "kimi-k3.1-pro", contextWindow: 256_000,
			url: "https://api.moonshot.ai/v1", urlVariable: "MOONSHOT_BASE_URL",
			keys: []string{"MOONSHOT_API_KEY"},
		},
		{
			name: "glm", api: chatAPI, model: "glm-5.4", contextWindow: 200_000,
			url: "https://open.bigmodel.cn/api/paas/v4", urlVariable: "ZHIPU_BASE_URL",
			keys: []string{"ZHIPU_API_KEY", zaiKey},
		},
		{
			name: "openrouter", api: chatAPI, model: "anthropic/claude-sonnet-5.6",
			url: "https://openrouter.ai/api/v1", urlVariable: "OPENROUTER_BASE_URL",
			keys: []string{"OPENROUTER_API_KEY"},
		},
		{
			name: "ollama", api: ollamaAPI,
			url: "http://127.0.0.1:11434", urlVariable: "OLLAMA_HOST",
			keys: []string{"OLLAMA_API_KEY"},
		},
		{
			name: "vllm", api: chatAPI,
			url: "http://127.0.0.1:8000/v1", urlVariable: "VLLM_BASE_URL",
			keys: []string{"VLLM_API_KEY"},
		},
		{
			name: "lmstudio", api: chatAPI,
			url: "http://127.0.0.1:1234/v1", urlVariable: "LMSTUDIO_BASE_URL",
			keys: []string{"LM_API_TOKEN"},
		},
		{
			name: "compat", api: chatAPI,
			urlVariable: "PATCHBAY_BASE_URL",
			keys:        []string{"PATCHBAY_API_KEY"},
		},
		{name: "local", api: llamaServer},
	}
}

// GLM has two brands with different hosts. The key's variable selects one.
const (
	zaiKey = "ZAI_API_KEY"
	zaiURL = "https://api.z.ai/api/paas/v4"
)

func (s service) isHosted() bool { return s.model != "" }

func findService(name string) (service, bool) {
	services := listServices()
	if i := slices.IndexFunc(services, func(s service) bool { return s.name == name }); i >= 0 {
		return services[i], true
	}
	return service{}, false
}

// Names returns every provider's name.
func Names() []string {
	var names []string
	for _, s := range listServices() {
		names = append(names, s.name)
	}
	return names
}

// DefaultModels returns PROVIDER/NAME for each provider with a default model, and PROVIDER for the rest.
func DefaultModels() []string {
	names := Names()
	for i, s := range listServices() {
		if s.isHosted() {
			names[i] += "/" + s.model
		}
	}
	return names
}

// KeyVariables returns the names of all environment variables that contain API keys.
func KeyVariables() []string {
	var names []string
	for _, s := range listServices() {
		names = append(names, s.keys...)
	}
	return names
}

// ThinkingLevels returns the valid values of Options.Thinking.
func ThinkingLevels() []string {
	return []string{"off", "on", "minimal", "low", "medium", "high", "xhigh", "max"}
}
