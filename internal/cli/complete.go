package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// completionTimeout limits how long shell completion waits for a server whose tools are not cached.
const completionTimeout = 2 * time.Second

// registerFlagChoices makes shell completion offer choices for flag.
func registerFlagChoices(cmd *cobra.Command, flag string, choices []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func completeBuiltins(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return app.BuiltinNames(), cobra.ShellCompDirectiveNoFileComp
}

func (c *CLI) completeServers(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if err := c.loadRuntimeSilently(); err == nil && len(args) == 0 {
		for _, server := range c.runtime.Config().Servers {
			names = append(names, text.FormatLine(server.Name, 200))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (c *CLI) completeTools(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var completions []string
	for _, tool := range c.listToolsForCompletion(cmd.Context()) {
		name := tool.Server + "." + tool.Name
		if !strings.HasPrefix(name, prefix) {
			name = tool.Name
		}
		if strings.HasPrefix(name, prefix) {
			description := text.FormatLine(tool.Description, 60)
			completions = append(completions, cobra.CompletionWithDesc(text.FormatLine(name, 200), description))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}

// completeCall completes the tool's name, and after it the NAME= of each argument that args lacks.
func (c *CLI) completeCall(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return c.completeTools(cmd, args, prefix)
	}
	var completions []string
	for _, tool := range c.listToolsForCompletion(cmd.Context()) {
		if args[0] != tool.Name && args[0] != tool.Server+"."+tool.Name {
			continue
		}
		for _, name := range arguments.Names(tool.Schema) {
			if !slices.ContainsFunc(args[1:], func(arg string) bool { return strings.HasPrefix(arg, name+"=") }) {
				completions = append(completions, text.FormatLine(name, 200)+"=")
			}
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// loadRuntimeSilently loads the runtime for shell completion, which must not print or prompt.
func (c *CLI) loadRuntimeSilently() error {
	c.Err = io.Discard
	c.options.ServerNames = nil // the name that is being completed may be partial
	// cobra parses the flags twice during completion, which duplicates the values of repeatable flags.
	c.options.With = sortUnique(c.options.With)
	c.options.ConfigFiles = sortUnique(c.options.ConfigFiles)
	return c.loadRuntime()
}

func sortUnique(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// listToolsForCompletion returns the tools, from the cache where possible. It never runs a --with command.
func (c *CLI) listToolsForCompletion(ctx context.Context) []hub.Tool {
	if err := c.loadRuntimeSilently(); err != nil {
		return nil
	}
	_, err := c.runtime.AddHook(func(cfg *config.Config) (func(), error) {
		cfg.Servers = slices.DeleteFunc(cfg.Servers, func(s config.Server) bool {
			return s.Required && s.Builtin == ""
		})
		for i := range cfg.Servers {
			cfg.Servers[i].Lazy = true
		}
		return nil, nil
	})
	if err != nil {
		return nil
	}
	h, err := c.openHub(hub.Options{DisableListWatch: true, Elicitation: true})
	if err != nil {
		return nil
	}
	defer h.Close()
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	return h.Catalog(ctx).Tools
}
