package oauth

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/patchbay-mcp/patchbay/internal/httpserver"
)

const requestTimeout = 30 * time.Second

var errNoOAuth = errors.New("the server does not use OAuth")

// A challenge contains the parameters of a WWW-Authenticate: Bearer header.
type challenge struct {
	metadataURL string
	scopes      []string
	needsScope  bool
}

func parseChallenge(resp *http.Response) (c challenge, rejected bool) {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return c, false
	}
	// After a parse error, discovery falls back to the well-known URLs.
	challenges, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	for _, candidate := range challenges {
		if candidate.Scheme == "bearer" {
			c = challenge{
				metadataURL: candidate.Params["resource_metadata"],
				scopes:      strings.Fields(candidate.Params["scope"]),
				needsScope:  candidate.Params["error"] == "insufficient_scope",
			}
		}
	}
	return c, c.needsScope || resp.StatusCode == http.StatusUnauthorized
}

// A discovery identifies the issuer, resource and scopes of a server's tokens.
type discovery struct {
	metadataURL, resource, issuer string
	scopes                        []string
	scopesRequired                bool // scopes come from an insufficient_scope challenge
	published                     bool // false if the server publishes no metadata, so that the fields are defaults
}

// discover fetches the server's protected resource metadata. The SDK's own discovery is not used, because it ignores
// a resource that differs from the server URL by a trailing slash, a query or a path prefix.
func (t *Transport) discover(ctx context.Context, c challenge) (discovery, error) {
	origin := t.server.Scheme + "://" + t.server.Host
	wellKnown := origin + "/.well-known/oauth-protected-resource"
	candidates := []string{c.metadataURL, wellKnown + strings.TrimSuffix(t.server.EscapedPath(), "/"), wellKnown}
	for _, metadataURL := range mergeUnique(candidates) {
		metadata := t.fetchResourceMetadata(ctx, metadataURL)
		if metadata == nil {
			continue
		}
		if !resourceCovers(metadata.Resource, t.server) {
			return discovery{},
				fmt.Errorf("the server requests a token for %q, which is another address", metadata.Resource)
		}
		result := discovery{
			metadataURL: metadataURL, resource: metadata.Resource, issuer: metadata.AuthorizationServers[0],
			scopes: c.scopes, scopesRequired: c.needsScope, published: true,
		}
		if len(result.scopes) == 0 {
			result.scopes = metadata.ScopesSupported
		}
		return result, nil
	}
	// Before 2025-06-18, a server was its own authorization server.
	metadata, _ := auth.GetAuthServerMetadata(ctx, origin, t.newHTTPClient())
	return discovery{
		resource: origin + t.server.EscapedPath(), issuer: origin, scopes: c.scopes,
		scopesRequired: c.needsScope, published: metadata != nil,
	}, ctx.Err()
}

func (t *Transport) fetchResourceMetadata(ctx context.Context, metadataURL string) *oauthex.ProtectedResourceMetadata {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, metadataURL, nil)
	if err != nil || metadataURL == "" {
		return nil
	}
	resp, err := t.newHTTPClient().Do(req)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	var metadata oauthex.ProtectedResourceMetadata
	err = json.UnmarshalRead(io.LimitReader(resp.Body, 1<<20), &metadata)
	if resp.StatusCode != http.StatusOK || err != nil || len(metadata.AuthorizationServers) == 0 {
		return nil
	}
	return &metadata
}

// resourceCovers reports whether a token for resource is valid for server.
func resourceCovers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && isSameOrigin(u, server) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

func isSameOrigin(a, b *url.URL) bool {
	getPort := func(u *url.URL) string {
		if u.Scheme == "https" {
			return cmp.Or(u.Port(), "443")
		}
		return cmp.Or(u.Port(), "80")
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && getPort(a) == getPort(b)
}

func isSameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func isLoopback(u *url.URL) bool { return httpserver.IsLoopback(u.Hostname()) }

// validateURL requires HTTPS for OAuth requests. Only a loopback server may refer to loopback URLs, which may use HTTP.
func (t *Transport) validateURL(u *url.URL) error {
	allowed := u.Scheme == "https"
	if isLoopback(u) {
		allowed = isLoopback(t.server) && (u.Scheme == "http" || u.Scheme == "https")
	}
	if !allowed {
		const rule = "it must be an https URL, and may be on loopback only if the server is"
		return fmt.Errorf("cannot use %s://%s for OAuth: %s", u.Scheme, u.Host, rule)
	}
	return nil
}

// newHTTPClient returns the client for OAuth requests, which do not include the server entry's headers.
func (t *Transport) newHTTPClient() *http.Client {
	return &http.Client{
		Timeout:   requestTimeout,
		Transport: validatingTransport{t},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if via[0].Method != http.MethodGet || len(via) > 5 {
				return http.ErrUseLastResponse // a form contains secrets, so it is never redirected
			}
			return nil
		},
	}
}

type validatingTransport struct{ *Transport }

func (g validatingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := g.validateURL(req.URL); err != nil {
		return nil, err
	}
	return g.opts.Base.RoundTrip(req)
}
