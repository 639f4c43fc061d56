package config

import (
	"fmt"
	"maps"
	"slices"
)

// expandTokenEnv returns env with its variables replaced. A value with an unset variable becomes empty.
func expandTokenEnv(env map[string]string, lookup lookupFunc) map[string]string {
	expanded := maps.Clone(env)
	for name, value := range env {
		expanded[name], _ = expandVariables(value, lookup)
	}
	return expanded
}

// ResolveForToken returns entry as token sees it, and the names of the variables of token.Env that it uses. An entry
// uses the variables that it references, those in its env, and implicitNames, which a built-in reads by itself.
func (c *Config) ResolveForToken(entry Server, token Token, implicitNames []string) (_ Server, usedNames []string) {
	template := entry.Unexpanded()
	template.Env = maps.Clone(template.Env)
	env := &environment{dotenvValues: c.env.dotenvValues, ignoredSources: c.env.ignoredSources,
		projectDotenv: c.env.projectDotenv}
	env.override = func(name string) (string, bool) {
		value, ok := token.Env[name]
		if ok {
			usedNames = append(usedNames, name)
		}
		return value, ok
	}
	for name, value := range token.Env {
		if _, isSet := entry.Env[name]; isSet || slices.Contains(implicitNames, name) {
			template.Env = mergeMaps(template.Env, map[string]string{name: EscapeReferences(value)})
			usedNames = append(usedNames, name)
		}
	}
	resolved := template.resolve(env, c.dir)

	// entry may have been modified since it was resolved, so only the fields that contain variables are replaced.
	entry.Principal = token.Name
	entry.Command, entry.Args, entry.Dir = resolved.Command, resolved.Args, resolved.Dir
	entry.Sandbox = resolved.Sandbox
	entry.URL, entry.OAuth, entry.Err = resolved.URL, resolved.OAuth, resolved.Err
	entry.Env, entry.Headers = mergeMaps(entry.Env, resolved.Env), mergeMaps(entry.Headers, resolved.Headers)
	for _, name := range usedNames {
		if token.Env[name] == "" { // the server must not fall back to the shared credential
			entry.Err = fmt.Errorf("%s is empty in the env of the token %q; is its variable set?", name, token.Name)
		}
	}
	return entry, usedNames
}

func mergeMaps(base, overrides map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, base)
	maps.Copy(merged, overrides)
	return merged
}
