package app

import (
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
)

// buildVariants returns the definition of entry for each token whose env it uses, by the token's name.
func (r *Runtime) buildVariants(cfg *config.Config, entry config.Server) map[string]hub.Server {
	variants := map[string]hub.Server{}
	for _, token := range cfg.Tokens {
		if len(token.Env) == 0 {
			continue
		}
		builtinNames := listBuiltinVariables(entry)
		variant, usedNames := cfg.ResolveForToken(entry, token, builtinNames)
		if len(usedNames) == 0 {
			continue
		}
		// A built-in that accepts several credentials must not prefer a shared one to the token's own.
		if slices.ContainsFunc(usedNames, isCredentialVariable) && entry.Builtin != "openapi" {
			for _, name := range builtinNames {
				if isCredentialVariable(name) && !slices.Contains(usedNames, name) {
					variant.Env[name] = ""
				}
			}
		}
		variants[token.Name] = r.buildServer(cfg, variant)
	}
	return variants
}

func isCredentialVariable(name string) bool {
	return config.IsSecretName(name) || strings.Contains(name, "WEBHOOK") || name == "MYSQL_PWD"
}

// ListUnusedTokenVariables returns the names in the env of token that no server of cfg uses.
func ListUnusedTokenVariables(cfg *config.Config, token config.Token) []string {
	unused := maps.Clone(token.Env)
	for _, entry := range cfg.Servers {
		if len(unused) > 0 {
			_, usedNames := cfg.ResolveForToken(entry, token, listBuiltinVariables(entry))
			maps.DeleteFunc(unused, func(name, _ string) bool { return slices.Contains(usedNames, name) })
		}
	}
	return slices.Sorted(maps.Keys(unused))
}
