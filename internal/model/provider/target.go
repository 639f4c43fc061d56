package provider

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A target is a model and its connection settings.
type target struct {
	service
	llm.Options
	reason      string
	keyVariable string // the variable that is set, or else the service's first
	file        string // path of a user-supplied GGUF file
	isFallback  bool   // local was selected because no other model is available

	toolCalls       string // one of ToolCallModes
	maxOutputTokens int    // for requests that set no limit; 0 for none
}

func (s service) getAPIKey(opts Options) (variable, key string) {
	for _, variable := range s.keys {
		if key := opts.getenv(variable); key != "" {
			return variable, key
		}
	}
	return cmp.Or(s.keys...), ""
}

func (s service) newTarget(opts Options) (*target, error) {
	t := &target{
		service: s, Provider: s.name, Context: s.contextWindow,
		Temperature: opts.Temperature, Thinking: llm.Thinking(opts.Thinking),
	}
	for _, variable := range []string{"PATCHBAY_CONTEXT", "OLLAMA_CONTEXT_LENGTH"} {
		if value := opts.getenv(variable); value != "" && (s.api == ollamaAPI || variable == "PATCHBAY_CONTEXT") {
			var err error
			t.Context, err = strconv.Atoi(value)
			if err != nil || t.Context < 0 {
				return nil, newUsageError("%s is %q; expected a number of tokens", variable, value)
			}
			break
		}
	}
	if err := t.resolveGenerationSettings(opts); err != nil {
		return nil, err
	}
	if s.api == llamaServer {
		if opts.BaseURL != "" {
			return nil, newUsageError("local starts its own llama-server; " +
				"for a running one, use --model compat/NAME with --base-url")
		}
		return t, nil
	}

	t.keyVariable, t.APIKey = s.getAPIKey(opts)
	if t.APIKey == "" && s.isHosted() {
		return nil, newUsageError("%s requires an API key: set %s, in the environment or in a trusted .env",
			s.name, strings.Join(s.keys, " or "))
	}
	if strings.ContainsFunc(t.APIKey, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, newUsageError("%s contains an invalid character, such as a line break or a curly quote",
			t.keyVariable)
	}
	if t.keyVariable == zaiKey {
		s.url = zaiURL
	}
	baseURL, source := strings.TrimSpace(opts.BaseURL), "--base-url"
	if baseURL == "" {
		baseURL, source = cmp.Or(opts.getenv(s.urlVariable), s.url), s.urlVariable
	}
	if baseURL == "" {
		return nil, newUsageError("%s requires a base URL: pass --base-url or set %s", s.name, s.urlVariable)
	}
	if s.api == ollamaAPI && !strings.Contains(baseURL, "://") {
		baseURL = parseOllamaHost(baseURL)
	}
	parsed, err := url.Parse(baseURL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, newUsageError("%s must be a URL that starts with http:// or https://", source)
	}
	if t.APIKey != "" || parsed.User != nil {
		if err := plainhttp.Check(context.Background(), parsed, opts.getenv); err != nil {
			return nil, newUsageError("%s: %v", source, err)
		}
		t.AllowPlainHTTP = true
	}
	// Users often supply the endpoint's URL instead of the base URL.
	for _, endpoint := range []string{"/", "/chat/completions", "/responses", "/messages", "/api/chat"} {
		parsed.Path = strings.TrimSuffix(parsed.Path, endpoint)
	}
	t.BaseURL = parsed.String()
	return t, nil
}

// parseOllamaHost converts a value of OLLAMA_HOST to a URL. Ollama also uses that value as its listen address.
func parseOllamaHost(baseURL string) string {
	baseURL = strings.TrimSuffix(baseURL, "/")
	host, port, err := net.SplitHostPort(baseURL)
	if err != nil {
		host, port = strings.Trim(baseURL, "[]"), "11434"
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}
