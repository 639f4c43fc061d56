package app

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/mcp/oauth"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
)

// Login obtains and stores an OAuth token for the remote server entry.
func (r *Runtime) Login(ctx context.Context, entry config.Server, user *oauth.Prompter) error {
	for name := range entry.Headers {
		if strings.EqualFold(name, "Authorization") {
			return &UsageError{errors.New("its entry has an Authorization header, which overrides OAuth; " +
				"remove it first")}
		}
	}
	if entry.OAuth.Disabled {
		return &UsageError{errors.New(`its entry has "oauth": false`)}
	}
	oauthTransport, err := r.NewOAuthTransport(entry, user)
	if err != nil {
		return &UsageError{err}
	}
	return oauthTransport.Login(ctx, entry.Headers)
}

// NewOAuthTransport returns the HTTP transport for entry. If user is nil, it never starts an interactive login.
func (r *Runtime) NewOAuthTransport(entry config.Server, user *oauth.Prompter) (*oauth.Transport, error) {
	loginCommand := oauth.LoginCommand(entry)
	if len(r.options.ConfigFiles) > 0 && !entry.Required {
		loginCommand += " --config " + config.JoinCommandLine(entry.Source)
	}
	return oauth.NewTransport(oauth.Options{
		URL:          entry.URL,
		OAuth:        entry.OAuth,
		Command:      loginCommand,
		Prompter:     user,
		Keyring:      oauth.SystemKeyring(),
		OnSecret:     func(secret string) { r.options.Redactor.AddNamed(entry.Name+".oauth", secret) },
		Base:         r.newHTTPTransport(entry),
		RefreshGuard: &r.refreshGuard,
	})
}

// newHTTPTransport returns the transport to the remote server entry. It applies the plainhttp rule.
func (r *Runtime) newHTTPTransport(entry config.Server) http.RoundTripper {
	return &plainhttp.Transport{
		Base:   transport.NewTransport(),
		Getenv: r.Getenv,
		HasCredential: strings.HasPrefix(strings.ToLower(entry.URL), "http:") &&
			entry.SendsCredential(r.Config().Secrets()),
	}
}
