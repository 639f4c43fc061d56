package cli

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
	"github.com/patchbay-mcp/patchbay/internal/gateway/store"
	"github.com/patchbay-mcp/patchbay/internal/policy"
)

// storeVariable replaces --store, so that a password does not have to appear on the command line.
const storeVariable = "PATCHBAY_STORE"

// buildIssuer returns the OAuth settings of cfg, or nil if it has none or the gateway is on stdio.
func (s *serveCommand) buildIssuer(cfg *config.Config) (*auth.IssuerConfig, error) {
	if s.listener == nil || cfg.Auth == nil {
		if s.listener != nil && len(cfg.Roles) > 0 {
			s.logger.Warn(`"roles" has no effect without "auth"`)
		}
		return nil, nil
	}
	if problem := cfg.Auth.FindProblem(); problem != "" {
		return nil, usageErrorf("auth: %s", problem)
	}
	issuer := &auth.IssuerConfig{
		Issuer: cfg.Auth.Issuer, Audience: cfg.Auth.Audience, Resource: cfg.Auth.Resource, JWKSURL: cfg.Auth.JWKSURL,
		Scopes: cfg.Auth.Scopes, ValidateURL: s.cli.runtime.ValidateURL,
	}
	if err := issuer.ValidateURL(context.Background(), cmp.Or(issuer.JWKSURL, issuer.Issuer)); err != nil {
		return nil, usageErrorf("auth: %w", err)
	}
	if len(cfg.Roles) == 0 {
		s.logger.Warn(`there are no "roles", so every signed-in user is rejected`)
	}
	for _, role := range cfg.Roles {
		issuer.Roles = append(issuer.Roles, auth.Role{Claims: role.Claims, Rules: convertRules(role.Rules)})
	}
	return issuer, nil
}

func convertRules(rules []policy.Rule) (converted []hub.Rule) {
	for _, rule := range rules {
		converted = append(converted, hub.Rule(rule))
	}
	return converted
}

// warnOfUnusedVariables reports a token's variables that have no effect, since its calls then use shared credentials.
func (s *serveCommand) warnOfUnusedVariables(cfg *config.Config) {
	for _, token := range cfg.Tokens {
		if names := app.ListUnusedTokenVariables(cfg, token); len(names) > 0 {
			s.logger.Warn("no server uses " + strings.Join(names, ", ") + " from the env of the token " + token.Name)
		}
	}
}

// openStore returns the store that replicas share, or nil if there is none.
func (s *serveCommand) openStore(cfg *config.Config) (store.Store, error) {
	address := cmp.Or(s.storeURL, cfg.Getenv(storeVariable))
	if address == "" || s.listener == nil {
		return nil, nil
	}
	if parsed, err := url.Parse(address); err == nil {
		if password, _ := parsed.User.Password(); password != "" {
			s.cli.redactor.Add(password)
		}
	}
	sharedStore, err := store.OpenValkey(address, s.logger)
	if err != nil {
		return nil, usageErrorf("--store: %w", err)
	}
	return sharedStore, nil
}
