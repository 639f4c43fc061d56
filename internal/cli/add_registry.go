package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/registry"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// registryOptions are the flags of add for a server from a registry.
type registryOptions struct {
	url, source string
	assignments []string
}

func (options *registryOptions) registerFlags(flags *pflag.FlagSet) {
	addRegistryFlag(flags, &options.url)
	flags.StringVar(&options.source, "source", "",
		"for a registry's server, use this `TYPE`: npm, pypi, oci, nuget or remote")
	flags.StringArrayVar(&options.assignments, "set", nil,
		"for a registry's server, set an input: `NAME=VALUE` (repeatable)")
}

// isRegistryName reports whether spec names a server in a registry rather than a local file.
func isRegistryName(spec string) bool {
	if !registry.IsServerName(spec) {
		return false
	}
	_, err := os.Stat(spec)
	return err != nil
}

// runAddFromRegistry adds the server that spec.Command names. spec.Name is empty if the user chose no name.
func (c *CLI) runAddFromRegistry(ctx context.Context, spec config.Server, options *addOptions) error {
	client, err := c.newRegistryClient(ctx, options.registry.url)
	if err != nil {
		return err
	}
	record, err := client.Get(ctx, spec.Command)
	if errors.Is(err, registry.ErrNotFound) {
		return usageErrorf("%w; `patchbay search` lists the names", err)
	}
	if err != nil {
		return err
	}
	if record.Status() == registry.StatusDeprecated {
		c.logf("patchbay: %s %s is deprecated. %s", record.Server.Name, record.Server.Version,
			text.FormatLine(record.Meta.Official.StatusMessage, 500))
	}
	installation, err := c.buildInstallation(ctx, record.Server, cmp.Or(spec.Name, record.Server.DefaultName()),
		options)
	if err != nil {
		return wrapUsageError(err)
	}
	installation.Entry.Args = append(installation.Entry.Args, spec.Args...)
	server, err := options.applyFlags(installation.Entry)
	if err != nil {
		return wrapUsageError(err)
	}
	server.Transport = cmp.Or(server.Transport, installation.Entry.Transport)
	server.Timeout, server.Protocol = c.options.Timeout, c.options.Protocol
	if err := c.offerSandbox(ctx, server); err != nil {
		return err
	}
	if err := c.runAdd(server, options); err != nil {
		return err
	}
	return c.finishInstallation(ctx, installation)
}

// buildInstallation resolves the inputs of server from the flags and the terminal. It removes the --env and --header
// values that it used from options, because those may be secrets.
func (c *CLI) buildInstallation(
	ctx context.Context, server registry.Server, name string, options *addOptions,
) (*registry.Installation, error) {
	values := map[string]string{}
	parseName := func(assignment, separator string) (name, value string, hasValue bool) {
		name, value, hasValue = strings.Cut(assignment, separator)
		return strings.TrimSpace(name), strings.TrimSpace(value), hasValue
	}
	for _, assignment := range slices.Concat(options.env, options.registry.assignments) {
		name, value, hasValue := parseName(assignment, "=")
		values[name] = value
		if !hasValue {
			values[name] = "${" + name + "}"
		}
	}
	for _, header := range options.headers {
		name, value, _ := parseName(header, ":")
		values[name] = value
	}
	installOptions := registry.InstallOptions{
		Name: name, Source: options.registry.source, Values: values, Getenv: c.runtime.Config().Getenv,
	}
	if terminal := console.Open(); terminal != nil {
		defer terminal.Close()
		if console.IsTerminal(c.In) {
			installOptions.Prompt = func(input registry.Input) (string, error) {
				return terminal.ReadValue(ctx, formatInputPrompt(input), input.IsSecret)
			}
		}
	}
	installation, err := registry.BuildInstallation(server, installOptions)
	if err != nil {
		return nil, err
	}
	isUsed := func(separator string) func(string) bool {
		return func(assignment string) bool {
			name, _, _ := parseName(assignment, separator)
			return !slices.Contains(installation.UnusedValues, name)
		}
	}
	options.env = slices.DeleteFunc(options.env, isUsed("="))
	options.headers = slices.DeleteFunc(options.headers, isUsed(":"))
	if unusedAssignments := slices.DeleteFunc(options.registry.assignments, isUsed("=")); len(unusedAssignments) > 0 {
		name, _, _ := parseName(unusedAssignments[0], "=")
		return nil, fmt.Errorf("--set: %s has no input %q", server.Name, name)
	}
	return installation, nil
}

func formatInputPrompt(input registry.Input) string {
	prompt := input.Name
	if input.Description != "" {
		prompt += " (" + input.Description + ")"
	}
	if len(input.Choices) > 0 {
		prompt += ", one of " + strings.Join(input.Choices, ", ")
	}
	if input.IsSecret {
		prompt += " [hidden]"
	} else if input.Default != "" {
		prompt += " [" + input.Default + "]"
	}
	return text.FormatLine(prompt, 500) + ": "
}

// finishInstallation stores the secrets of installation, and reports its command line and variables.
func (c *CLI) finishInstallation(ctx context.Context, installation *registry.Installation) error {
	entry := installation.Entry
	if entry.Command != "" {
		c.logf("%s runs: %s", entry.Name, config.JoinCommandLine(append([]string{entry.Command}, entry.Args...)...))
	}
	for _, name := range installation.ExistingVariables {
		c.logf("%s will receive your %s", entry.Name, name)
	}
	for _, name := range installation.UnsetVariables {
		c.logf("before you use %s, set %s in the environment or in %s", entry.Name, name, config.UserDotenv())
	}
	if len(installation.Secrets) == 0 || c.options.DryRun {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(installation.Secrets)), ", ")
	if err := config.StoreSecrets(ctx, installation.Secrets); err != nil {
		return fmt.Errorf("storing %s: %w", names, err)
	}
	c.logf("stored %s in %s", names, config.UserDotenv())
	return nil
}
