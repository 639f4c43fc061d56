package cli

import (
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
)

// buildTokens returns the default token and the named tokens of cfg, or nil on stdio. At startup, an empty or
// duplicate token is an error. On a reload it is revoked instead, because an error would keep its old value valid.
func (s *serveCommand) buildTokens(cfg *config.Config) ([]auth.Token, error) {
	if s.listener == nil {
		return nil, nil
	}
	defaultSecret := s.listener.Token
	if secret := cfg.Getenv("PATCHBAY_TOKEN"); secret != s.listenerOptions.Token {
		defaultSecret = secret
	}
	tokens := []auth.Token{{Secret: defaultSecret}}
	for _, entry := range cfg.Tokens {
		tokens = append(tokens, auth.Token{
			Name: entry.Name, Secret: entry.Token, Rules: convertRules(entry.Rules), Confined: entry.Confined,
		})
	}

	countsBySecret := map[string]int{}
	for _, token := range tokens {
		countsBySecret[token.Secret]++
	}
	for _, token := range tokens[1:] {
		var err error
		if token.Secret == "" {
			err = usageErrorf("the token %q is empty; is its variable set?", token.Name)
		} else if countsBySecret[token.Secret] > 1 {
			err = usageErrorf("the token %q has the same value as another", token.Name)
		}
		if err != nil && s.gateway == nil {
			return nil, err
		} else if err != nil {
			s.logger.Error("revoking a token", "error", err)
		}
	}
	return slices.DeleteFunc(tokens, func(token auth.Token) bool {
		return token.Secret == "" || countsBySecret[token.Secret] > 1
	}), nil
}
