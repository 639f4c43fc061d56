package app

import (
	"fmt"
	"os"
	"slices"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/policy"
)

// AddServer adds server to the running hub. If save is set, it also writes the entry to the user's config file.
// Otherwise the server lasts until the process exits.
func (r *Runtime) AddServer(server config.Server, save bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Config().Server(server.Name) != nil {
		return fmt.Errorf("%s: %w", server.Name, config.ErrExists)
	}
	if save {
		if dir, err := os.Getwd(); err == nil && server.URL == "" && server.ReferencesFileIn(dir) {
			server.Dir = dir
		}
		if err := config.AddServer(config.UserFile(), server, false); err != nil {
			return err
		}
		server.Source = config.UserFile()
	}
	if save && !r.options.SelectsServers() {
		return r.reloadLocked(r.addedServers)
	}
	return r.reloadLocked(append(slices.Clone(r.addedServers), server))
}

// RemoveServer removes the named server from the running hub and, unless AddServer added it without
// saving, from the user's config file.
func (r *Runtime) RemoveServer(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	hasName := func(server config.Server) bool { return server.Name == name }
	index := slices.IndexFunc(r.addedServers, hasName)
	if index < 0 || r.addedServers[index].Source == config.UserFile() {
		if err := config.RemoveServer(config.UserFile(), name); err != nil {
			return err
		}
	}
	return r.reloadLocked(slices.DeleteFunc(slices.Clone(r.addedServers), hasName))
}

// SaveRule appends rule to the user's config file and returns the path of that file.
func SaveRule(rule hub.Rule) (path string, err error) {
	return config.UserFile(), config.AddRule(policy.Rule(rule))
}
