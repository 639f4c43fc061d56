// Package oauth logs in to remote servers, and stores, renews and sends their tokens.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/config"
)

// ErrLoginNeeded is wrapped by the error of a request that requires an interactive login.
var ErrLoginNeeded = errors.New("a login is needed")

// Options configure a Transport for one server.
type Options struct {
	URL string
	config.OAuth

	// Command is the login command to suggest in errors, such as "patchbay login docs".
	Command string
	// Prompter, if set, is used to log in interactively whenever a request requires it.
	Prompter *Prompter
	// Keyring stores the encryption key of the token file. If it is nil, the file is not encrypted.
	Keyring Keyring
	// OnSecret is called with every token, so that it can be redacted.
	OnSecret func(secret string)
	// Base sends the requests; nil means http.DefaultTransport.
	Base http.RoundTripper
	// RefreshGuard, if set, tracks this transport's token refreshes.
	RefreshGuard *RefreshGuard
}

// A Transport adds the access token to one server's requests. It performs no I/O before the first request.
type Transport struct {
	opts   Options
	server *url.URL
	store  store

	current    atomic.Pointer[credentials] // nil until the store has been read
	updateLock chan struct{}               // a cancellable mutex that serializes updateCredentials
	// unsavedSuccessorOf is the stored refresh token, if current replaces it and could not be stored.
	unsavedSuccessorOf string
}

// NewTransport returns the transport for one server.
func NewTransport(opts Options) (*Transport, error) {
	server, err := url.Parse(opts.URL)
	if err != nil || server.Host == "" {
		return nil, errors.New("the server's URL is not valid")
	}
	if opts.Base == nil {
		opts.Base = http.DefaultTransport
	}
	server.User, server.Fragment = nil, ""
	t := &Transport{opts: opts, server: server, store: newStore(server, opts), updateLock: make(chan struct{}, 1)}
	return t, nil
}

// maxRetries allows a request one renewal, one scope upgrade, and one retry in case the first token was stale.
const maxRetries = 3

// RoundTrip sends req. After an authorization challenge it obtains a token and retries, which is safe because a
// rejected request was not executed.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !isSameOrigin(req.URL, t.server) || req.Header.Get("Authorization") != "" {
		return t.opts.Base.RoundTrip(req)
	}
	creds, err := t.getCredentials(req.Context())
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	for attempt, body := 0, req.Body; ; attempt++ {
		resp, err := t.opts.Base.RoundTrip(withToken(req, body, creds.AccessToken))
		if err != nil {
			return nil, err
		}
		authChallenge, rejected := parseChallenge(resp)
		replayable := req.Body == nil || req.GetBody != nil
		if !rejected || !replayable || attempt == maxRetries || req.Method == http.MethodDelete {
			return resp, nil
		}
		next, err := t.handleChallenge(req.Context(), creds, authChallenge, attempt > 0)
		if errors.Is(err, errNoOAuth) {
			return resp, nil // the server's own error message is more specific
		}
		resp.Body.Close()
		if err != nil {
			return nil, err
		}
		creds = next
		if req.Body != nil {
			body, err = req.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
}

func withToken(req *http.Request, body io.ReadCloser, token string) *http.Request {
	if token == "" && body == req.Body {
		return req
	}
	req = req.Clone(req.Context())
	req.Body = body
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return req
}

// getCredentials returns the current credentials, renewing a token that is about to expire.
func (t *Transport) getCredentials(ctx context.Context) (*credentials, error) {
	cached := t.current.Load()
	if cached == nil {
		stored, err := t.store.load()
		if err != nil {
			return nil, err
		}
		t.registerSecrets(stored)
		t.current.CompareAndSwap(nil, stored)
		cached = t.current.Load()
	}
	if !cached.needsRenewal() {
		return cached, nil
	}
	renewed, err := t.updateCredentials(ctx, func(stored *credentials) (*credentials, error) {
		if !stored.needsRenewal() {
			return stored, nil
		}
		return t.renewToken(ctx, stored)
	})
	if err != nil && !cached.isExpired() {
		return cached, nil
	}
	return renewed, err
}

// handleChallenge returns the credentials for retrying a request. justIssued reports that rejected are new.
func (t *Transport) handleChallenge(
	ctx context.Context, rejected *credentials, c challenge, justIssued bool,
) (*credentials, error) {
	return t.updateCredentials(ctx, func(stored *credentials) (*credentials, error) {
		if stored.AccessToken != "" && stored.AccessToken != rejected.AccessToken {
			return stored, nil // another request or process has already renewed the token
		}
		isMissing := func(scope string) bool { return !slices.Contains(stored.Scopes, scope) }
		if c.needsScope && stored.AccessToken != "" && !slices.ContainsFunc(c.scopes, isMissing) {
			return nil, fmt.Errorf("the issuer did not grant the scope %q, which the server requires",
				strings.Join(c.scopes, " "))
		}
		discovered, err := t.discover(ctx, c)
		if err != nil {
			return nil, err
		}
		issuerUnchanged := !discovered.published || isSameIssuer(discovered.issuer, stored.Issuer)
		if !c.needsScope && stored.AccessToken != "" && issuerUnchanged {
			if justIssued {
				return nil, fmt.Errorf("%w, since the server rejects a token that was just issued: run `%s`",
					ErrLoginNeeded, t.getLoginCommand())
			}
			stored, err = t.renewToken(ctx, stored)
			if err != nil || stored.AccessToken != "" {
				return stored, err
			}
		}
		if t.opts.Prompter != nil || t.opts.Grant == grantClientCredentials {
			// Other requests wait for this login, so cancelling this request must not abort it.
			return t.authorize(context.WithoutCancel(ctx), discovered, stored)
		}
		return nil, t.requireLogin(stored, discovered, c)
	})
}

// requireLogin returns the error for a missing login, and stores any missing scopes for the next login to request.
func (t *Transport) requireLogin(stored *credentials, discovered discovery, c challenge) error {
	if !c.needsScope {
		if !discovered.published && stored.Issuer == "" {
			return errNoOAuth
		}
		return fmt.Errorf("%w: run `%s`", ErrLoginNeeded, t.getLoginCommand())
	}
	updated := *stored
	updated.Issuer = cmp.Or(stored.Issuer, discovered.issuer)
	updated.RequiredScopes = mergeUnique(stored.RequiredScopes, c.scopes)
	err := fmt.Errorf("%w for the scope %q: run `%s`", ErrLoginNeeded, strings.Join(c.scopes, " "), t.getLoginCommand())
	return errors.Join(err, t.store.save(&updated))
}

func (t *Transport) getLoginCommand() string { return cmp.Or(t.opts.Command, "patchbay login") }

// updateCredentials replaces the stored credentials with the result of next, excluding other goroutines and
// processes. A refresh token is single-use, and reusing it may revoke the whole grant.
func (t *Transport) updateCredentials(
	ctx context.Context, next func(stored *credentials) (*credentials, error),
) (*credentials, error) {
	select {
	case t.updateLock <- struct{}{}:
		defer func() { <-t.updateLock }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	unlock, err := t.store.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	stored, err := t.store.load()
	if err != nil {
		return nil, err
	}
	// Credentials that could not be stored are newer than the file, unless another process has logged in since.
	hasUnsaved := t.unsavedSuccessorOf != "" && t.unsavedSuccessorOf == stored.RefreshToken
	storedRefreshToken := stored.RefreshToken
	if hasUnsaved {
		stored = t.current.Load()
	}
	updated, err := next(stored)
	if err != nil {
		return nil, err
	}
	t.registerSecrets(updated)
	t.current.Store(updated)
	t.unsavedSuccessorOf = ""
	if updated != stored || hasUnsaved {
		if err = t.store.save(updated); err != nil {
			t.unsavedSuccessorOf = storedRefreshToken
		}
	}
	return updated, err
}

func (t *Transport) registerSecrets(creds *credentials) {
	for _, secret := range []string{creds.AccessToken, creds.RefreshToken, creds.ClientSecret} {
		if secret != "" && t.opts.OnSecret != nil {
			t.opts.OnSecret(secret)
		}
	}
}

func mergeUnique(lists ...[]string) []string {
	var merged []string
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(merged, item) {
			merged = append(merged, item)
		}
	}
	return merged
}
