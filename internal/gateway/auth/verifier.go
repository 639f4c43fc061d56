package auth

import (
	"context"
	"encoding/json/v2"
	"log/slog"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const (
	maxCacheEntries = 10_000
	// notBeforeLeeway tolerates an issuer whose clock is ahead. Expiry has no leeway.
	notBeforeLeeway = time.Minute
)

// IssuerConfig describes the authorization server whose access tokens the gateway accepts.
type IssuerConfig struct {
	Issuer, Audience string
	// Resource is the gateway's public URL.
	Resource string
	// JWKSURL, if set, replaces the discovery of the issuer's keys.
	JWKSURL string
	// Scopes are the scopes that clients are told to request.
	Scopes []string
	Roles  []Role
	// ValidateURL returns an error if keys must not be fetched from url.
	ValidateURL func(ctx context.Context, url string) error
}

// A Verifier validates JWT access tokens. It is safe for concurrent use.
type Verifier struct {
	IssuerConfig
	keys *keySource

	mu       sync.RWMutex
	tokens   map[string]verifiedToken // by the token's text, so that its signature is verified once
	admitted map[string]*Principal    // the latest principal of each user, by name
}

type verifiedToken struct {
	principal *Principal
	keys      *keySet // the keys with which it was verified
}

// NewVerifier returns a verifier for config. It fetches nothing until the first token arrives.
func NewVerifier(config IssuerConfig, logger *slog.Logger) *Verifier {
	keys := &keySource{
		issuer: config.Issuer, jwksURL: config.JWKSURL, validateURL: config.ValidateURL,
		onError: func(err error) { logger.Error("cannot fetch the issuer's keys", "error", err) },
		client: &http.Client{CheckRedirect: func(req *http.Request, _ []*http.Request) error {
			return config.ValidateURL(req.Context(), req.URL.String())
		}},
	}
	return &Verifier{
		IssuerConfig: config, keys: keys, tokens: map[string]verifiedToken{}, admitted: map[string]*Principal{},
	}
}

// Inherit takes over the keys and the admitted users of previous, before v is used. It returns the names of the users
// who lose access or whose rules change. Either verifier may be nil.
func (v *Verifier) Inherit(previous *Verifier) (revoked []string) {
	if previous == nil {
		return nil
	}
	hasSameIssuer := v != nil &&
		v.Issuer == previous.Issuer && v.JWKSURL == previous.JWKSURL && v.Audience == previous.Audience
	if hasSameIssuer {
		v.keys = previous.keys
	}
	previous.mu.RLock()
	defer previous.mu.RUnlock()
	for name, principal := range previous.admitted {
		if hasSameIssuer {
			rules, roles := matchRoles(v.Roles, principal.Claims)
			if roles != "" && reflect.DeepEqual(rules, principal.Rules) {
				v.admitted[name] = principal
				continue
			}
		}
		revoked = append(revoked, name)
	}
	return revoked
}

// Verify returns the principal of token.
func (v *Verifier) Verify(ctx context.Context, token string) (*Principal, *Error) {
	now := time.Now()
	v.mu.RLock()
	cached, ok := v.tokens[token]
	v.mu.RUnlock()
	keys := v.keys.getKeys(now)
	if ok && cached.keys == keys && now.Before(cached.principal.Expiry) {
		return cached.principal, nil
	}

	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
		jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	})
	if err != nil {
		return nil, newInvalidTokenError("the token is not a JWT with a public-key signature")
	}
	// The claims are checked first, so that a token for another service causes no request to the issuer.
	principal, rejection := v.validateClaims(signed.UnsafePayloadWithoutVerification(), now)
	if rejection != nil {
		return nil, rejection
	}
	// An unknown key may be a new one. A new user is admitted only with keys that the issuer still publishes.
	if !keys.verify(signed) || !v.isAdmitted(principal.Name) {
		keys, err = v.keys.refresh(ctx)
		if err != nil {
			return nil, &Error{Status: http.StatusServiceUnavailable, Message: "the issuer is unreachable"}
		}
		if !keys.verify(signed) {
			return nil, newInvalidTokenError("the token's signature is not the issuer's")
		}
	}
	principal.Rules, principal.Roles = matchRoles(v.Roles, principal.Claims)
	if principal.Roles == "" {
		return nil, &Error{http.StatusForbidden, "the token's claims match no role", principal.Name}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	putBounded(v.tokens, token, verifiedToken{principal, keys})
	putBounded(v.admitted, principal.Name, principal)
	return principal, nil
}

func (v *Verifier) isAdmitted(name string) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.admitted[name] != nil
}

// validateClaims returns the principal that payload describes, without its rules.
func (v *Verifier) validateClaims(payload []byte, now time.Time) (*Principal, *Error) {
	var claims jwt.Claims
	switch err := json.Unmarshal(payload, &claims); {
	case err != nil:
		return nil, newInvalidTokenError("the token's claims are malformed")
	case !isSameIssuer(claims.Issuer, v.Issuer):
		return nil, newInvalidTokenError("the token is from another issuer")
	case !claims.Audience.Contains(v.Audience):
		return nil, newInvalidTokenError("the token is for another audience")
	case claims.Subject == "" || claims.Expiry == nil:
		return nil, newInvalidTokenError("the token has no sub claim or no exp claim")
	case !now.Before(claims.Expiry.Time()):
		return nil, newInvalidTokenError("the token has expired")
	case claims.NotBefore.Time().After(now.Add(notBeforeLeeway)):
		return nil, newInvalidTokenError("the token is not valid yet")
	}
	return &Principal{
		Name: UserPrefix + claims.Subject, Confined: true, Claims: payload, Expiry: claims.Expiry.Time(),
	}, nil
}

func newInvalidTokenError(message string) *Error {
	return &Error{Status: http.StatusUnauthorized, Message: message}
}

// putBounded sets cache[key], and evicts an arbitrary entry if that would exceed maxCacheEntries.
func putBounded[V any](cache map[string]V, key string, value V) {
	if _, exists := cache[key]; !exists && len(cache) >= maxCacheEntries {
		for evicted := range cache {
			delete(cache, evicted)
			break
		}
	}
	cache[key] = value
}
