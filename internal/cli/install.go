package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

type installOptions struct {
	name, file      string
	inProject, undo bool
}

func newInstallCommand(c *CLI) *cobra.Command {
	var options installOptions
	cmd := &cobra.Command{
		Use:   "install CLIENT [-- SERVE-FLAGS…]",
		Short: "Add `patchbay serve` to another client's config",
		Long: `Add ` + "`patchbay serve`" + ` to a client's own config. The rest of the file is preserved, and a
backup is written next to it. --with, --header, --config, --server, --allow, --timeout,
--protocol and any arguments after -- are forwarded to serve.

Clients: ` + strings.Join(listClientNames(), ", "),
		Example: `  patchbay install claude-desktop
  patchbay install vscode --project --with "logs ./logs"
  patchbay install cursor -- --compact
  patchbay install cursor --undo`,
		Args:              requireArgs("a client: " + strings.Join(listClientNames(), ", ")),
		ValidArgsFunction: cobra.FixedCompletions(listClientNames(), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, isKnown := clients.Find(args[0])
			if !isKnown {
				return usageErrorf("unknown client %q; the clients are: %s", args[0],
					strings.Join(listClientNames(), ", "))
			}
			if len(args) > 1 && cmd.ArgsLenAtDash() != 1 {
				return usageErrorf("name one client; flags for serve go after --")
			}
			target, err := options.selectTarget(client)
			if err != nil {
				return wrapUsageError(err)
			}
			if options.undo {
				return c.runUninstall(target.path, options.name)
			}
			return c.runInstall(target.client, target.path, &options, args[1:])
		},
	}
	cmd.Flags().BoolVar(&options.undo, "undo", false, "remove the entry")
	cmd.Flags().BoolVar(&options.inProject, "project", false, "change the client's file for this project")
	cmd.Flags().StringVar(&options.file, "file", "", "edit this `FILE` instead of the client's default config")
	cmd.Flags().StringVar(&options.name, "name", "patchbay", "the entry's `NAME`")
	cmd.MarkFlagsMutuallyExclusive("project", "file")
	return cmd
}

// An installTarget is a config file and the client whose dialect it has.
type installTarget struct {
	client clients.Client
	path   string
}

// selectTarget returns the file to edit: the successor's if that is in use, else the first that exists, else the
// default. With --undo, a file that has the entry comes first.
func (options *installOptions) selectTarget(client clients.Client) (installTarget, error) {
	if options.file != "" {
		path, err := filepath.Abs(options.file)
		return installTarget{client, path}, err
	}
	paths := client.UserFiles()
	var targets []installTarget
	if options.inProject {
		project, _, err := findProject()
		if err != nil {
			return installTarget{}, err
		}
		paths = client.ProjectFiles(project.Root)
	} else if successor, ok := client.FindActiveSuccessor(); ok {
		targets = append(targets, installTarget{successor, successor.UserFiles()[0]})
	}
	for _, path := range append(filterExisting(paths), paths...) {
		targets = append(targets, installTarget{client, path})
	}
	if len(targets) == 0 {
		return installTarget{}, fmt.Errorf(
			"%s has no such file: write one with --file, and paste its JSON into the app", client.Title)
	}
	for _, target := range targets {
		file, err := config.ReadFile(target.path, "")
		if options.undo && err == nil && file.Server(options.name) != nil {
			return target, nil
		}
	}
	return targets[0], nil
}

func (c *CLI) runInstall(client clients.Client, path string, options *installOptions, serveFlags []string) error {
	gateway, err := c.buildGatewayEntry(client, options, serveFlags)
	if err != nil {
		return err
	}
	command := config.JoinCommandLine(append([]string{gateway.Command}, gateway.Args...)...)
	if c.options.DryRun {
		return c.printSanitized(fmt.Sprintf("would add %s to %s: %s", options.name, path, command))
	}
	backedUp, err := config.Install(client, path, gateway)
	if err != nil {
		return wrapUsageError(err)
	}
	message := fmt.Sprintf("added %s to %s: %s\n", options.name, path, command)
	if options.inProject {
		c.warnAboutSecrets(path, gateway)
	}
	if backedUp {
		message += "the backup is at " + config.BackupFile(path) + "\n"
	}
	if c.runtime != nil && len(serveFlags) == 0 {
		if cfg := c.runtime.Config(); len(cfg.Servers) == 0 && !cfg.Project.HasConfig() {
			message += "it has no servers yet: set some up with `patchbay add` or `patchbay import`\n"
		}
	}
	return c.printSanitized(message + "restart " + client.Title + " to use it; --undo removes it")
}

func (c *CLI) runUninstall(path, name string) error {
	if c.options.DryRun {
		return c.printSanitized(fmt.Sprintf("would remove %s from %s", name, path))
	}
	if err := config.Uninstall(path, name); errors.Is(err, config.ErrNotFound) {
		return c.printSanitized(fmt.Sprintf("%s is not in %s", name, path))
	} else if err != nil {
		return wrapUsageError(err)
	}
	return c.printSanitized(fmt.Sprintf("removed %s from %s", name, path))
}
