package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

func newImportCommand(c *CLI) *cobra.Command {
	var inProject, force bool
	cmd := &cobra.Command{
		Use:   "import [CLIENT|FILE]…",
		Short: "Copy servers from other clients' configs",
		Long: `Copy servers into your patchbay.json: from every client that is set up here, from the
clients or files that you name, or from stdin with -. Their files are not changed, and
their approvals are not copied. --dry-run shows what would be copied.

Clients: ` + strings.Join(listClientNames(), ", "),
		Example: `  patchbay import
  patchbay import claude-desktop cursor
  patchbay import --project .vscode/mcp.json`,
		ValidArgsFunction: cobra.FixedCompletions(listClientNames(), cobra.ShellCompDirectiveDefault),
		RunE: func(_ *cobra.Command, args []string) error {
			project, dir, err := findProject()
			if err != nil {
				return err
			}
			target := config.UserFile()
			if inProject {
				target = filepath.Join(project.Root, config.FileName)
			}
			args = append(args, c.options.ConfigFiles...)
			files, readErr := c.readImports(args, project.Root, dir)
			if readErr != nil && len(args) > 0 {
				return wrapUsageError(readErr)
			}
			serverCount := 0
			for _, file := range files {
				for _, notice := range file.Notices {
					c.logf("patchbay: %s", notice)
				}
				if len(file.Rules) > 0 {
					c.logf("patchbay: of the rules in %s, only deny and ask rules are copied", file.Path)
				}
				serverCount += len(file.Servers)
			}
			if serverCount == 0 {
				return cmp.Or(wrapUsageError(readErr), c.printSanitized("found no servers to import"))
			}
			results, err := config.Import(target, files,
				config.ImportOptions{Replace: force, DryRun: c.options.DryRun})
			if err != nil {
				return wrapUsageError(err)
			}
			return cmp.Or(c.printImportResults(target, results), wrapUsageError(readErr))
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "write to the project's patchbay.json")
	cmd.Flags().BoolVar(&force, "force", false, "replace servers of the same name")
	return cmd
}

// readImports returns the readable files among names, and an error for the others. It reads a project's file only if
// names includes it, because importing a file trusts it.
func (c *CLI) readImports(names []string, workspace, dir string) (files []*config.File, err error) {
	var paths []string
	if len(names) == 0 {
		for _, client := range clients.List() {
			paths = append(paths, filterExisting(client.UserFiles())...)
		}
	}
	for _, name := range names {
		client, isClient := clients.Find(name)
		userFiles := client.UserFiles()
		if successor, ok := client.FindActiveSuccessor(); ok {
			userFiles = append(successor.UserFiles(), userFiles...)
		}
		switch info, statErr := os.Stat(name); {
		case name == "-":
			file, err := config.ReadStdin(c.In, dir)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		case statErr == nil && !info.IsDir():
			path, _ := filepath.Abs(name)
			paths = append(paths, path)
		case !isClient:
			return nil, fmt.Errorf("%s is neither a file nor one of these clients: %s", name,
				strings.Join(listClientNames(), ", "))
		case len(userFiles) == 0:
			return nil, fmt.Errorf("%s has no file to read: save its JSON and name that file, or pipe it to "+
				"`patchbay import -`", client.Title)
		case len(filterExisting(userFiles)) == 0:
			return nil, fmt.Errorf("%s has no config at %s; to import a project's, name its file", client.Title,
				strings.Join(userFiles, " or "))
		default:
			paths = append(paths, filterExisting(userFiles)...)
		}
	}
	for _, path := range paths {
		file, readErr := config.ReadFile(path, workspace)
		if err = errors.Join(err, readErr); readErr == nil {
			files = append(files, file)
		}
	}
	return files, err
}

func filterExisting(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func (c *CLI) printImportResults(target string, results []config.ImportResult) error {
	var out strings.Builder
	copiedCount := 0
	for i, result := range results {
		if i == 0 || result.Server.Source != results[i-1].Server.Source {
			out.WriteString(result.Server.Source + "\n")
		}
		if result.SkipReason != "" {
			fmt.Fprintf(&out, "  - %s: %s\n", result.Server.Name, result.SkipReason)
			continue
		}
		copiedCount++
		fmt.Fprintf(&out, "  + %s: %s\n", result.Server.Name, result.Server.Summary())
		for _, input := range result.Server.DescribeInputs() {
			fmt.Fprintf(&out, "      set %s\n", input)
		}
		if !c.options.DryRun {
			c.warnAboutSecrets(target, result.Server)
		}
	}
	verb := "imported"
	if c.options.DryRun {
		verb = "would import"
	}
	return c.printSanitized(fmt.Sprintf("%s%s %d of %d into %s", &out, verb, copiedCount, len(results), target))
}
