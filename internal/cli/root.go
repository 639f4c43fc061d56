package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/version"
)

// Run executes the command line args and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := newCLI(stdin, stdout, stderr)
	root := newRootCommand(c)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if found, _, err := root.Find(args); err == nil && found == root && c.shouldDefaultToChat(args) {
		args = append([]string{"chat"}, args...)
	}
	root.SetArgs(args)
	// An error that cobra returns before the command starts is a usage error.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		started = cmd.ValidateRequiredFlags() == nil && cmd.ValidateFlagGroups() == nil
		return nil
	}
	cmd, err := root.ExecuteContextC(ctx)
	if c.runtime != nil {
		c.runtime.Close()
	}
	if err != nil && !started {
		err = usageErrorf("%w\nSee `%s --help`.", err, cmd.CommandPath())
	}
	return c.reportExit(ctx, err)
}

// shouldDefaultToChat reports whether args, which name no command, start the chat.
func (c *CLI) shouldDefaultToChat(args []string) bool {
	requestsInfo := slices.ContainsFunc(args, func(arg string) bool {
		return arg == "-h" || arg == "--help" || arg == "-v" || arg == "--version"
	})
	return !requestsInfo && console.IsTerminal(c.In) && console.IsTerminal(c.Out)
}

func newRootCommand(c *CLI) *cobra.Command {
	root := &cobra.Command{
		Use:   "patchbay",
		Short: "Connect any model to any MCP server",
		Long: `Patchbay connects any model to any MCP server. One binary is the host, the gateway,
the inspector and a set of built-in servers.

Built-in servers, for --with:
` + formatBuiltinHelp(),
		Example: `  patchbay run --with demo "Who is user 001, and what is 17 + 25?"
  patchbay call --with demo add a=2 b=3
  patchbay serve --with "logs /var/log"`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Cobra's version template would link text/template, whose use of reflection stops the linker from
	// removing unused methods.
	printsVersion := root.Flags().BoolP("version", "v", false, "print the version")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *printsVersion {
			return c.printText("patchbay " + version.String())
		}
		return cmd.Help()
	}
	c.registerGlobalFlags(root)
	addCommandGroup(root, "Work with a model:",
		newRunCommand(c),
		newChatCommand(c),
		newHistoryCommand(c),
		newReplayCommand(c),
		newModelsCommand(c),
	)
	addCommandGroup(root, "Use servers directly:",
		newToolsCommand(c),
		newCallCommand(c),
		newScriptCommand(c),
		newResourcesCommand(c),
		newReadCommand(c),
		newPromptsCommand(c),
		newPromptCommand(c),
		newUICommand(c),
		newServeCommand(c),
	)
	addCommandGroup(root, "Write a server:",
		newInitCommand(c),
		newTestCommand(c),
	)
	addCommandGroup(root, "Manage servers:",
		newServersCommand(c),
		newSearchCommand(c),
		newAddCommand(c),
		newRemoveCommand(c),
		newImportCommand(c),
		newTrustCommand(c),
		newReviewCommand(c),
		newLoginCommand(c),
		newLogoutCommand(c),
		newDoctorCommand(c),
		newInstallCommand(c),
	)
	return root
}

func (c *CLI) registerGlobalFlags(root *cobra.Command) {
	flags, options := root.PersistentFlags(), &c.options
	flags.StringArrayVar(&options.With, "with", nil,
		"use this server: `[NAME=]SPEC`, a built-in, a URL or a command line (repeatable)")
	flags.StringArrayVar(&options.ConfigFiles, "config", nil,
		"use the servers in this `FILE`, from any MCP client (repeatable)")
	flags.StringArrayVar(&options.ServerNames, "server", nil,
		"of the configured servers, use only the one with this `NAME` (repeatable)")
	flags.StringArrayVar(&options.Headers, "header", nil,
		"send a header to the --with URL: `'NAME: VALUE'`, where ${VARIABLE} is expanded (repeatable)")
	c.registerSandboxFlags(flags)
	flags.StringVar(&options.Protocol, "protocol", "",
		"pin the MCP `REVISION`, such as 2025-11-25, or modern or legacy")
	flags.DurationVar(&options.Timeout, "timeout", 0,
		"inactivity timeout for a server (default 1m at startup, 5m in a call)")
	flags.BoolVar(&c.jsonOutput, "json", false, "print JSON")
	flags.BoolVar(&c.trace, "trace", false, "print every protocol message on stderr")
	flags.BoolVarP(&options.Yes, "yes", "y", false, "approve every call that matches no deny or ask rule")
	flags.StringArrayVar(&options.Allow, "allow", nil,
		"approve the calls that match `SERVER.TOOL`, where * is a wildcard (repeatable)")
	flags.BoolVar(&options.DryRun, "dry-run", false, "skip every call that is not read-only")
	_ = root.RegisterFlagCompletionFunc("with", completeBuiltins)
	_ = root.RegisterFlagCompletionFunc("server", c.completeServers)
	_ = root.RegisterFlagCompletionFunc("allow", c.completeTools)
}

func addCommandGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

func formatBuiltinHelp() string {
	var lines []string
	for _, builtin := range app.Builtins() {
		lines = append(lines, fmt.Sprintf("  %-14s %s", builtin.Name+" "+builtin.ArgsUsage, builtin.Description))
	}
	return strings.Join(lines, "\n")
}
