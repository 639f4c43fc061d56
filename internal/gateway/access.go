package gateway

import (
	"context"
	"net/http"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/httpserver"
)

// SetTokens replaces the accepted static tokens, and revokes those that were removed or have a new secret.
func (g *Gateway) SetTokens(tokens []auth.Token) { g.revokePrincipals(g.tokens.Replace(tokens)) }

// SetIssuer replaces the issuer of the accepted access tokens, which may be nil, and revokes the users whose roles
// have changed.
func (g *Gateway) SetIssuer(config *auth.IssuerConfig) {
	var verifier *auth.Verifier
	if config != nil {
		verifier = auth.NewVerifier(*config, g.opts.Logger)
	}
	revoked := verifier.Inherit(g.verifier.Load())
	g.verifier.Store(verifier)
	g.revokePrincipals(revoked)
}

// revokePrincipals ends the sessions, subscriptions and server instances of names.
func (g *Gateway) revokePrincipals(names []string) {
	for _, name := range names {
		g.hub.DisconnectPrincipal(name)
	}
	for _, s := range g.sessions.Select(func(s *session.Session) bool { return slices.Contains(names, s.Principal) }) {
		_ = g.deleteSession(context.Background(), s) // the principal can no longer use a record that remains
	}
	g.subscribers.RemoveFunc(func(s *session.Subscriber) bool { return slices.Contains(names, s.Principal) })
	g.toolsets.clear()
}

// hasMultiplePrincipals reports whether clients can authenticate as different principals.
func (g *Gateway) hasMultiplePrincipals() bool {
	return g.tokens.HasNamed() || g.verifier.Load() != nil
}

// authenticate returns the principal of r. Otherwise it writes and records the rejection, and returns nil.
func (h *httpHandler) authenticate(w http.ResponseWriter, r *http.Request) *auth.Principal {
	bearer, verifier := httpserver.GetBearerToken(r), h.verifier.Load()
	if principal := h.tokens.Find(bearer); principal != nil {
		return principal
	}
	rejection := &auth.Error{
		Status: http.StatusUnauthorized, Message: "send the gateway's token as Authorization: Bearer TOKEN",
	}
	challenge := `Bearer realm="patchbay"`
	switch {
	case verifier != nil && bearer != "":
		var principal *auth.Principal
		principal, rejection = verifier.Verify(r.Context(), bearer)
		if rejection == nil {
			return principal
		}
		challenge = verifier.FormatChallenge(rejection.Message)
	case h.noAuth:
		return &auth.Principal{}
	case verifier != nil:
		rejection.Message = "sign in with " + verifier.Issuer +
			", and send the access token as Authorization: Bearer TOKEN"
		challenge = verifier.FormatChallenge("")
	}
	if rejection.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", challenge)
	}
	h.recordRejection(r, rejection)
	writeError(w, rejection.Status, rejection.Message)
	return nil
}

// bindHTTP sets the fields of r that the HTTP request and its principal determine.
func (r *request) bindHTTP(out *httpResponse, principal *auth.Principal) {
	r.out, r.principal = out, principal
	r.header, r.remoteAddr = out.httpRequest.Header, out.httpRequest.RemoteAddr
	r.caller.Principal, r.caller.Rules, r.caller.Confined = principal.Name, principal.Rules, principal.Confined
	r.caller.Claims, r.caller.Header, r.caller.IsSignedIn = principal.Claims, r.header, !principal.Expiry.IsZero()
	if sharedStore := out.gateway.opts.Store; sharedStore != nil {
		r.caller.RateCounter = sharedStore
	}
}

// withTokenExpiry returns a context that is cancelled when the access token of r expires.
func (r *request) withTokenExpiry(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.principal == nil || r.principal.Expiry.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, r.principal.Expiry)
}
