package auth

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// IsMetadataPath reports whether path is a location of the protected resource metadata (RFC 9728).
func (c *IssuerConfig) IsMetadataPath(path string) bool {
	suffix, ok := strings.CutPrefix(path, metadataPath)
	return ok && (suffix == "" || suffix == "/mcp" || strings.HasSuffix(c.formatMetadataURL(), path))
}

// formatMetadataURL derives the URL from Resource, and never from a request's Host header, which the client controls.
func (c *IssuerConfig) formatMetadataURL() string {
	resource, _ := url.Parse(c.Resource) // validated with the config
	return resource.Scheme + "://" + resource.Host + metadataPath + strings.TrimSuffix(resource.EscapedPath(), "/")
}

// EncodeMetadata returns the protected resource metadata as JSON.
func (c *IssuerConfig) EncodeMetadata() []byte {
	return rawjson.Marshal(struct {
		Resource      string   `json:"resource"`
		Issuers       []string `json:"authorization_servers"`
		Scopes        []string `json:"scopes_supported,omitempty"`
		BearerMethods []string `json:"bearer_methods_supported"`
	}{c.Resource, []string{c.Issuer}, c.Scopes, []string{"header"}})
}

// FormatChallenge returns a WWW-Authenticate value. reason explains an invalid token, or is empty if none was sent.
func (c *IssuerConfig) FormatChallenge(reason string) string {
	challenge := fmt.Sprintf("Bearer resource_metadata=%q", c.formatMetadataURL())
	if len(c.Scopes) > 0 {
		challenge += fmt.Sprintf(", scope=%q", strings.Join(c.Scopes, " "))
	}
	if reason != "" {
		challenge += fmt.Sprintf(`, error="invalid_token", error_description=%q`, reason)
	}
	return challenge
}
