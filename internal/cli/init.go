package cli

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/scaffold"
)

func newInitCommand(c *CLI) *cobra.Command {
	var language string
	var noInstall bool
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Create a new server",
		Long: `Create a server on an official SDK in DIR, with a test file and a VS Code config, and
install its dependencies. No existing file is overwritten.`,
		Example: `  patchbay init shop --language python`,
		Args:    requireOneArg("the directory to create"),
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := scaffold.NewProject(appdir.ExpandHome(args[0]), language)
			if err != nil {
				return usageErrorf("--language: %w", err)
			}
			return c.runInit(cmd.Context(), project, args[0], noInstall)
		},
	}
	cmd.Flags().StringVar(&language, "language", "node",
		"the server's `LANGUAGE`: "+strings.Join(scaffold.ListLanguages(), ", "))
	cmd.Flags().BoolVar(&noInstall, "no-install", false,
		"print the commands that install the dependencies, and skip them")
	registerFlagChoices(cmd, "language", scaffold.ListLanguages())
	return cmd
}

// runInit creates project. dirArg is its directory as the user wrote it.
func (c *CLI) runInit(ctx context.Context, project *scaffold.Project, dirArg string, noInstall bool) error {
	files, err := project.Render()
	if err != nil {
		return wrapUsageError(err)
	}
	names := strings.Join(slices.Sorted(maps.Keys(files)), ", ")
	if c.options.DryRun {
		return c.printSanitized(fmt.Sprintf("would create in %s: %s", dirArg, names))
	}
	err = config.CreateProject(project.Dir, scaffold.EditorConfigName, files[scaffold.EditorConfigName],
		func() error { return project.Write(files) })
	if err != nil {
		return err
	}
	if err := c.printSanitized(fmt.Sprintf("created in %s: %s", dirArg, names)); err != nil {
		return err
	}
	nextCommands := []string{config.JoinCommandLine("cd", dirArg)}
	for _, command := range project.InstallCommands {
		commandLine := config.JoinCommandLine(command...)
		if noInstall || err != nil {
			nextCommands = append(nextCommands, commandLine)
			continue
		}
		c.logf("running %s", commandLine)
		process := exec.CommandContext(ctx, command[0], command[1:]...)
		process.Dir, process.Stdout, process.Stderr = project.Dir, c.Err, c.Err
		err = process.Run()
		if err != nil {
			err = fmt.Errorf("%s: %w; the files are complete, so correct that and continue as shown", commandLine, err)
			nextCommands = append(nextCommands, commandLine)
		}
	}
	nextCommands = append(nextCommands, "patchbay test "+scaffold.TestFileName, "patchbay ui")
	if printErr := c.printSanitized("next:\n  " + strings.Join(nextCommands, "\n  ")); printErr != nil {
		return printErr
	}
	return err
}
