// Package auth authenticates the gateway's HTTP clients.
package auth

import (
	"slices"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/httpserver"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Token is a static bearer token. The gateway's default token has an empty Name.
type Token struct {
	Name, Secret string
	Rules        []hub.Rule
	// Confined limits the token to what its allow and ask rules name.
	Confined bool
}

// A TokenSet contains the accepted tokens. Its zero value is empty, and it is safe for concurrent use.
type TokenSet struct {
	tokens atomic.Pointer[[]installedToken]
}

type installedToken struct {
	Token
	principal *Principal
}

func installToken(token Token) installedToken {
	principal := &Principal{Name: token.Name, Rules: token.Rules, Confined: token.Confined}
	if token.Name != "" {
		principal.Claims = rawjson.Set(nil, "sub", rawjson.Quote(token.Name))
	}
	return installedToken{token, principal}
}

// Replace installs tokens, and returns the names of the previous tokens that were removed or have a new secret.
func (s *TokenSet) Replace(tokens []Token) (revoked []string) {
	var installed []installedToken
	for _, token := range tokens {
		installed = append(installed, installToken(token))
	}
	previous := s.tokens.Swap(&installed)
	if previous == nil {
		return nil
	}
	for _, previousToken := range *previous {
		isSame := func(t Token) bool { return t.Name == previousToken.Name && t.Secret == previousToken.Secret }
		if !slices.ContainsFunc(tokens, isSame) {
			revoked = append(revoked, previousToken.Name)
		}
	}
	return revoked
}

// Find returns the principal of the token bearer, or nil. It compares every token, in constant time.
func (s *TokenSet) Find(bearer string) (found *Principal) {
	tokens := s.load()
	for i := range tokens {
		if httpserver.TokensEqual(bearer, tokens[i].Secret) {
			found = tokens[i].principal
		}
	}
	return found
}

// HasNamed reports whether the set contains a token other than the default one.
func (s *TokenSet) HasNamed() bool {
	return slices.ContainsFunc(s.load(), func(t installedToken) bool { return t.Name != "" })
}

func (s *TokenSet) load() []installedToken {
	if tokens := s.tokens.Load(); tokens != nil {
		return *tokens
	}
	return nil
}
