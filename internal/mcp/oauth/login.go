package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/oauth2"

	"github.com/patchbay-mcp/patchbay/internal/config"
)

// ErrNoLogin is returned by Login for a server that requires no authentication.
var ErrNoLogin = errors.New("the server asks for no login")

// LoginCommand returns the command that logs in to the server of entry.
func LoginCommand(entry config.Server) string {
	command := config.JoinCommandLine("patchbay", "login", entry.Name)
	if entry.Required { // a --with server, whose name is not in the config
		command = "patchbay login URL"
		if entry.Summary() == entry.URL {
			command = config.JoinCommandLine("patchbay", "login", entry.URL)
		}
	}
	return command
}

// Login obtains and stores a new token. headers are those of the server entry, which the server may require.
func (t *Transport) Login(ctx context.Context, headers map[string]string) error {
	if err := t.validateURL(t.server); err != nil {
		return err
	}
	c, rejected, err := t.probeChallenge(ctx, headers)
	if err != nil {
		return err
	}
	// Discovery runs even without a challenge, because some servers require a token only for calls.
	discovered, err := t.discover(ctx, c)
	if err != nil {
		return err
	}
	if !rejected && !discovered.published {
		return ErrNoLogin
	}
	// No lock is held during the interactive login. Unreadable stored credentials are replaced.
	stored, err := t.store.load()
	if errors.Is(err, errUnsupportedVersion) {
		return err
	} else if err != nil {
		stored = &credentials{}
	}
	next, err := t.authorize(ctx, discovered, stored)
	if err != nil && !discovered.published && ctx.Err() == nil {
		return fmt.Errorf(`the server requires a token but publishes no OAuth metadata; `+
			`if you have a key for it, add an "Authorization" header to its entry (%w)`, err)
	} else if err != nil {
		return err
	}
	unlock, err := t.store.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	t.registerSecrets(next)
	t.current.Store(next)
	return t.store.save(next)
}

// probeChallenge sends a request without side effects, and returns its challenge. An SSE server accepts only GET.
func (t *Transport) probeChallenge(ctx context.Context, headers map[string]string) (challenge, bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, probe := range []struct{ method, body string }{
		{http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"ping"}`},
		{http.MethodGet, ""},
	} {
		req, err := http.NewRequestWithContext(ctx, probe.method, t.server.String(), strings.NewReader(probe.body))
		if err != nil {
			return challenge{}, false, err
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Accept", "application/json, text/event-stream")
		for name, value := range headers {
			req.Header.Set(name, value)
		}
		resp, err := t.opts.Base.RoundTrip(req)
		if err != nil {
			return challenge{}, false, err
		}
		resp.Body.Close()
		c, rejected := parseChallenge(resp)
		if rejected || resp.StatusCode != http.StatusNotFound && resp.StatusCode != http.StatusMethodNotAllowed {
			return c, rejected, nil
		}
	}
	return challenge{}, false, nil
}

// Logout deletes the stored credentials, and reports whether they existed and whether the issuer revoked them.
func (t *Transport) Logout(ctx context.Context) (existed, revoked bool, err error) {
	unlock, err := t.store.lock(ctx)
	if err != nil {
		return false, false, err
	}
	defer unlock()
	stored, loadErr := t.store.load()
	existed, err = t.store.remove()
	if err != nil {
		return existed, false, err
	}
	t.current.Store(&credentials{})
	return existed, loadErr == nil && stored.AccessToken != "" && t.revokeToken(ctx, stored), nil
}

// revokeToken revokes the token (RFC 7009), if the issuer has a revocation endpoint.
func (t *Transport) revokeToken(ctx context.Context, creds *credentials) bool {
	metadata, _ := auth.GetAuthServerMetadata(ctx, creds.Issuer, t.newHTTPClient())
	if metadata == nil || metadata.RevocationEndpoint == "" {
		return false
	}
	form := url.Values{"token": {cmp.Or(creds.RefreshToken, creds.AccessToken)}, "client_id": {creds.ClientID}}
	secret := cmp.Or(creds.ClientSecret, t.opts.ClientSecret)
	inForm := secret != "" && creds.AuthStyle == oauth2.AuthStyleInParams
	if inForm {
		form.Set("client_secret", secret)
	}
	body := strings.NewReader(form.Encode())
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, metadata.RevocationEndpoint, body)
	if err != nil {
		return false
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if secret != "" && !inForm {
		req.SetBasicAuth(url.QueryEscape(creds.ClientID), url.QueryEscape(secret))
	}
	resp, err := t.newHTTPClient().Do(req)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
