package llm

import "net/http"

// Options configure a provider's model. Only Model is required. Providers do not read environment variables.
type Options struct {
	Provider string // the prefix of Info.Name
	Model    string
	APIKey   string
	BaseURL  string
	// Context is the context window in tokens; 0 if unknown.
	Context int
	// TextOnly replaces all images with text placeholders. Otherwise only images that the service rejects are replaced.
	TextOnly bool

	// Temperature and Thinking are sent only if set.
	Temperature *float64
	Thinking    Thinking

	// AllowPlainHTTP permits sending APIKey to an http:// URL on a public host. Loopback and private networks, and
	// the hosts in the environment variable PATCHBAY_ALLOW_HTTP, are always permitted.
	AllowPlainHTTP bool

	HTTPClient *http.Client
}

// Thinking enables or disables reasoning, or sets its effort: "low", "medium", "high", "max" or similar.
type Thinking string

// The Thinking values that specify no effort.
const (
	ThinkingOn  Thinking = "on"
	ThinkingOff Thinking = "off"
)

// Effort returns t as an effort level, or "" for ThinkingOn and ThinkingOff.
func (t Thinking) Effort() string {
	if t == ThinkingOn || t == ThinkingOff {
		return ""
	}
	return string(t)
}
