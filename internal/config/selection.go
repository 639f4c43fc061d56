package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// selectServers removes every server that names does not list. If names is empty, it removes none.
// A missing or disabled server is an error, except on a reload, where an error would keep that server running.
func (c *Config) selectServers(names []string, isReload bool) error {
	if len(names) == 0 {
		return nil
	}
	for _, name := range names {
		switch server := c.Server(name); {
		case isReload:
		case server == nil:
			causes := append([]string{"`patchbay servers` lists the configured ones"}, c.Notices...)
			return fmt.Errorf("--server: there is no server %q; %s", name, strings.Join(causes, "\n"))
		case server.Disabled:
			return fmt.Errorf("--server: %s is disabled in %s", name, server.Source)
		}
	}
	c.Servers = slices.DeleteFunc(c.Servers, func(s Server) bool { return !slices.Contains(names, s.Name) })
	return nil
}

// ParseHeader splits a --header value into its name and value.
func ParseHeader(header string) (name, value string, err error) {
	name, value, found := strings.Cut(header, ":")
	name = strings.TrimSpace(name)
	if !found || name == "" || strings.ContainsAny(name, " =") {
		return "", "", errors.New("--header takes 'NAME: VALUE'")
	}
	return name, strings.TrimSpace(value), nil
}

// applyHeaders adds the --header values to the only URL among servers, and expands their variables.
// With several URLs it fails, because a credential for one server must not reach another.
func (c *Config) applyHeaders(servers []Server, headers []string) error {
	if len(headers) == 0 {
		return nil
	}
	remotes := slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return s.URL == "" })
	if len(remotes) != 1 {
		return errors.New("--header needs exactly one --with URL; for several, use `patchbay add --header`")
	}
	for _, header := range headers {
		name, value, err := ParseHeader(header)
		if err != nil {
			return err
		}
		expanded, unset := expandVariables(value, c.newLookup(origin{baseDir: c.dir, workspace: c.Project.Root}))
		if err := new(Server).newUnsetVariablesError(unset, c.env); err != nil {
			return fmt.Errorf("--header %s: %w", name, err)
		}
		remotes[0].Headers[name] = expanded
	}
	return nil
}

// ListReferencedVariables returns the names of the environment variables that the servers of c reference.
func (c *Config) ListReferencedVariables() []string {
	names := map[string]bool{}
	for _, server := range c.Servers {
		entry := server.Unexpanded()
		entry.mapStrings(func(text string) string {
			expandVariables(text, func(name string) (string, bool) {
				_, isPredefined := entry.lookupPredefined(name)
				if !isPredefined && variableNamePattern().MatchString(name) {
					names[name] = true
				}
				return "", true
			})
			return text
		})
	}
	return slices.Sorted(maps.Keys(names))
}
