// Package issuertest provides a fake OpenID Connect issuer that publishes keys and signs access tokens.
package issuertest

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Audience is the default audience of tokens.
const Audience = "https://mcp.example.com/mcp"

// Claims are the members of a token's payload.
type Claims = map[string]any

// An Issuer is a running fake issuer.
type Issuer struct {
	URL string
	// IsDown makes every request fail.
	IsDown atomic.Bool
	// KeyRequests counts the requests for the keys.
	KeyRequests atomic.Int64

	t   testing.TB
	key atomic.Pointer[jose.JSONWebKey]
}

// New starts an issuer that stops when the test ends.
func New(t testing.TB) *Issuer {
	issuer := &Issuer{t: t}
	issuer.RotateKey()
	server := httptest.NewServer(issuer)
	t.Cleanup(server.Close)
	issuer.URL = server.URL
	return issuer
}

func (i *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case i.IsDown.Load():
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/.well-known/openid-configuration":
		_ = json.NewEncoder(w).Encode(Claims{"issuer": "http://" + r.Host, "jwks_uri": "http://" + r.Host + "/keys"})
	case r.URL.Path == "/keys":
		i.KeyRequests.Add(1)
		_ = json.NewEncoder(w).Encode(Claims{"keys": []any{Claims{"kty": "unknown"}, i.key.Load().Public()}})
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// RotateKey replaces the signing key, and withdraws the previous one.
func (i *Issuer) RotateKey() {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		i.t.Fatal(err)
	}
	i.key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.RS256), Use: "sig"})
}

// Sign returns a token for subject that is valid for an hour. overrides replaces claims, and a nil value deletes one.
func (i *Issuer) Sign(subject string, overrides Claims) string {
	claims := Claims{
		"iss": i.URL, "aud": Audience, "sub": subject, "exp": time.Now().Add(time.Hour).Unix(), "jti": rand.Text(),
	}
	maps.Copy(claims, overrides)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: i.key.Load()}, nil)
	if err != nil {
		i.t.Fatal(err)
	}
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	if err != nil {
		i.t.Fatal(err)
	}
	return token
}
