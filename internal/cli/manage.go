package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/config/clients"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// requireArgs requires at least one argument. Unlike cobra's validators, its error includes description.
func requireArgs(description string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("expected " + description)
		}
		return nil
	}
}

func requireOneArg(description string) cobra.PositionalArgs {
	return cobra.MatchAll(requireArgs(description), cobra.MaximumNArgs(1))
}

func findProject() (project *config.Project, dir string, err error) {
	dir, err = os.Getwd()
	if err != nil {
		return nil, "", err
	}
	return config.FindProject(dir), dir, nil
}

// selectFileToEdit returns the file named by --config, the project's config if inProject is set, or else the user's.
func (c *CLI) selectFileToEdit(project *config.Project, inProject bool) (string, error) {
	switch {
	case len(c.options.ConfigFiles) > 1 || len(c.options.ConfigFiles) == 1 && inProject:
		return "", usageErrorf("name one file to change: --project, or a single --config")
	case len(c.options.ConfigFiles) == 1:
		return filepath.Abs(c.options.ConfigFiles[0])
	case inProject:
		return filepath.Join(project.Root, config.FileName), nil
	}
	return config.UserFile(), nil
}

// findConfiguredServer returns the named entry of cfg, or a usage error that suggests other names.
func findConfiguredServer(cfg *config.Config, name string) (config.Server, error) {
	if entry := cfg.Server(name); entry != nil {
		return *entry, nil
	}
	var names []string
	for _, s := range cfg.Servers {
		names = append(names, s.Name)
		if text.IsLikelyTypo(name, s.Name) {
			return config.Server{}, usageErrorf("there is no server %q; did you mean %s?", name, s.Name)
		}
	}
	if names == nil {
		return config.Server{}, usageErrorf("there is no server %q; no servers are configured", name)
	}
	return config.Server{}, usageErrorf("there is no server %q; there are: %s", name, strings.Join(names, ", "))
}

func listClientNames() (names []string) {
	for _, client := range clients.List() {
		if len(client.ProjectFiles(""))+len(client.UserFiles()) > 0 {
			names = append(names, client.Name)
		}
	}
	return names
}
