package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/registry"
)

type searchOptions struct {
	registryURL string
	limit       int
}

func newSearchCommand(c *CLI) *cobra.Command {
	var options searchOptions
	cmd := &cobra.Command{
		Use:   "search TEXT",
		Short: "Find servers in an MCP registry",
		Long: `List the latest version of each server whose name contains TEXT. With several words, the
longest must be in the name, and the others in the name or the description.
Install a result with "patchbay add NAME".`,
		Example: `  patchbay search weather
  patchbay add io.github.acme/weather`,
		Args: requireArgs("the text to search for"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.runSearch(cmd.Context(), strings.Fields(strings.Join(args, " ")), options)
		},
	}
	addRegistryFlag(cmd.Flags(), &options.registryURL)
	cmd.Flags().IntVar(&options.limit, "limit", 30, "list at most `N` servers")
	return cmd
}

func addRegistryFlag(flags *pflag.FlagSet, registryURL *string) {
	flags.StringVar(registryURL, "registry", "",
		"the `URL` of the MCP registry (default "+registry.URLVariable+", or the official registry)")
}

func (c *CLI) newRegistryClient(ctx context.Context, registryURL string) (*registry.Client, error) {
	if err := c.loadRuntime(); err != nil {
		return nil, wrapUsageError(err)
	}
	client, err := registry.NewClient(ctx, registryURL, c.runtime.Config().Getenv)
	if err != nil {
		return nil, wrapUsageError(err)
	}
	return client, nil
}

func (c *CLI) runSearch(ctx context.Context, words []string, options searchOptions) error {
	if len(words) == 0 || options.limit < 1 {
		return usageErrorf("expected the text to search for, and a --limit of at least 1")
	}
	client, err := c.newRegistryClient(ctx, options.registryURL)
	if err != nil {
		return err
	}
	records, hasMore, err := client.Search(ctx, words, options.limit)
	if errors.Is(err, registry.ErrNotFound) {
		return errors.New("the registry has no endpoint /v0.1/servers: check its URL")
	}
	if err != nil {
		return err
	}
	if hasMore {
		defer c.logf("more servers may match: add a word, or raise --limit")
	} else if len(records) == 0 {
		c.logf("no server's name matches %q", strings.Join(words, " "))
	}
	if c.jsonOutput {
		var items [][]byte
		for _, record := range records {
			items = append(items, record.Raw)
		}
		return c.printText(string(rawjson.Array(items)))
	}
	return printEntries(c, records, func(record registry.Record) (title, description string) {
		labels := record.Server.ListSources()
		if record.Status() == registry.StatusDeprecated {
			labels = append(labels, record.Status())
		}
		server := record.Server
		return fmt.Sprintf("%s %s (%s)", server.Name, server.Version, strings.Join(labels, ", ")), server.Description
	})
}
