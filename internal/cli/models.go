package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

func newModelsCommand(c *CLI) *cobra.Command {
	var opts provider.Options
	cmd := &cobra.Command{
		Use:   "models [PROVIDER]",
		Short: "Show which models are usable now",
		Long: `Show which providers are usable now, and mark with * the model that is used
when --model is not given. Nothing is sent to a hosted service.

With PROVIDER, ask that service for the models that it offers.`,
		Example: `  patchbay models
  patchbay models deepseek
  patchbay models compat --base-url http://127.0.0.1:8080/v1`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: provider.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := c.getConfig()
			if err != nil {
				return err
			}
			opts.ConfigModel, opts.Getenv = cfg.Model, cfg.Getenv
			switch {
			case len(args) == 1:
				err = c.listModels(cmd.Context(), args[0], opts)
			case opts.BaseURL != "":
				err = usageErrorf("--base-url needs a provider, as in `patchbay models compat --base-url URL`")
			default:
				err = c.listProviders(cmd.Context(), opts)
			}
			return wrapUsageErrorIf(err, provider.ErrUsage)
		},
	}
	cmd.Flags().StringVar(&opts.BaseURL, "base-url", "", "the base `URL` of the provider's API")
	return cmd
}

func (c *CLI) listModels(ctx context.Context, name string, opts provider.Options) error {
	names, err := provider.ListModels(ctx, name, opts)
	if err != nil {
		return err
	}
	if c.jsonOutput {
		data, _ := json.Marshal(append([]string{}, names...)) // strings always encode
		return c.printText(string(data))
	}
	return printEntries(c, names, func(name string) (string, string) { return name, "" })
}

func (c *CLI) listProviders(ctx context.Context, opts provider.Options) error {
	statuses, defaultErr := provider.ListStatuses(ctx, opts)
	if c.jsonOutput {
		data, _ := json.Marshal(statuses) // strings and booleans always encode
		return errors.Join(c.printText(string(data)), defaultErr)
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, usable := range []bool{true, false} {
		rows := slices.DeleteFunc(slices.Clone(statuses), func(s provider.Status) bool { return s.Usable != usable })
		if len(rows) > 0 {
			fmt.Fprintln(table, map[bool]string{true: "Usable now:", false: "Not set up:"}[usable])
		}
		for _, s := range rows {
			marker := " "
			if s.Default {
				marker = "*"
			}
			fmt.Fprintf(table, "%s %s\t%s\n", marker, text.FormatLine(s.Model, 200), text.FormatLine(s.Detail, 200))
		}
	}
	return errors.Join(table.Flush(), c.printText(out.String()), defaultErr)
}
