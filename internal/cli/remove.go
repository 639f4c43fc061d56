package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/config"
)

func newRemoveCommand(c *CLI) *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Aliases: []string{"rm"},
		Short:   "Remove a server from your config",
		Long: `Remove a server from your patchbay.json, keeping its comments.
--project removes it from the project's file that defines it, and --config from any client's file.`,
		Example: `  patchbay remove docs
  patchbay remove --project users`,
		Args:              requireOneArg("a server's name; `patchbay servers` lists them"),
		ValidArgsFunction: c.completeServers,
		RunE: func(_ *cobra.Command, args []string) error {
			name := args[0]
			project, _, err := findProject()
			if err != nil {
				return err
			}
			path, err := c.selectFileToEdit(project, inProject)
			if err != nil {
				return err
			}
			var projectFile string
			for _, file := range slices.Backward(project.Files) {
				if projectFile == "" && file.Server(name) != nil {
					projectFile = file.Path
				}
			}
			if inProject && projectFile != "" {
				path = projectFile
			}
			if c.options.DryRun {
				return c.printSanitized(fmt.Sprintf("would remove %s from %s", name, path))
			}
			if err := config.RemoveServer(path, name); errors.Is(err, config.ErrNotFound) && projectFile != "" {
				return usageErrorf("%w; it is in %s, so add --project", err, projectFile)
			} else if err != nil {
				return wrapUsageError(err)
			}
			return c.printSanitized(fmt.Sprintf("removed %s from %s", name, path))
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "remove it from the project's config")
	return cmd
}
