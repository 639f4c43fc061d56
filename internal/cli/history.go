package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

func openHistory() history.Store { return history.NewStore(appdir.State()) }

func newHistoryCommand(c *CLI) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [ID]",
		Short: "List, show and delete saved conversations",
		Long: `List the saved conversations, the latest first, or show one. A prefix of an id is enough.
To resume one, pass --resume ID or --continue to run or chat.`,
		Example: `  patchbay history
  patchbay history show k3x9
  patchbay history show k3x9 --json > tests/refund.jsonl
  patchbay history delete k3x9`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeConversations,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return c.showConversation(args[0])
			}
			return c.listConversations()
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use: "list", Aliases: []string{"ls"},
		Short:   "List the saved conversations",
		Long:    "List the saved conversations, the latest first. --json adds their directories, sizes and files.",
		Example: "  patchbay history list --json",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error { return c.listConversations() },
	}, &cobra.Command{
		Use:               "show ID|FILE",
		Short:             "Show a conversation",
		Long:              "Show a conversation with its calls and their results. --json prints its file, which replay takes.",
		Example:           "  patchbay history show k3x9",
		Args:              requireOneArg("a conversation's id or file; `patchbay history` lists them"),
		ValidArgsFunction: completeConversations,
		RunE:              func(_ *cobra.Command, args []string) error { return c.showConversation(args[0]) },
	}, newHistoryDeleteCommand(c))
	return cmd
}

func newHistoryDeleteCommand(c *CLI) *cobra.Command {
	var includeAll bool
	cmd := &cobra.Command{
		Use: "delete ID…", Aliases: []string{"rm"},
		Short:             "Delete conversations",
		Long:              "Delete conversations, including their stored large results.",
		Example:           "  patchbay history delete k3x9\n  patchbay history delete --all",
		ValidArgsFunction: completeConversations,
		RunE: func(_ *cobra.Command, ids []string) error {
			if includeAll == (len(ids) > 0) {
				return usageErrorf("specify the ids to delete, or --all")
			}
			if includeAll {
				entries, err := openHistory().List()
				if err != nil {
					return err
				}
				for _, entry := range entries {
					ids = append(ids, entry.ID)
				}
			}
			var errs []error
			for _, id := range ids {
				errs = append(errs, c.deleteConversation(id))
			}
			return wrapUsageErrorIf(errors.Join(errs...), history.ErrNotFound)
		},
	}
	cmd.Flags().BoolVar(&includeAll, "all", false, "delete every conversation")
	return cmd
}

func (c *CLI) deleteConversation(id string) error {
	id, err := openHistory().Find(id)
	if err != nil {
		return err
	}
	if c.options.DryRun {
		c.logf("would delete %s", id)
	} else if _, err = patchbay.Delete(appdir.State(), id); err == nil {
		c.logf("deleted %s", id)
	}
	return err
}

func (c *CLI) listConversations() error {
	entries, err := openHistory().List()
	switch {
	case err != nil:
		return err
	case c.jsonOutput:
		return c.printText(string(rawjson.Marshal(entries)))
	case len(entries) == 0:
		c.logf("there are no saved conversations")
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, entry := range entries {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", text.FormatLine(entry.ID, 100), entry.Updated.Format("2006-01-02 15:04"),
			text.FormatLine(entry.Model, 60), text.FormatLine(entry.Title+entry.Error, 80))
	}
	return errors.Join(table.Flush(), c.printText(out.String()))
}

func (c *CLI) showConversation(name string) error {
	saved, path, err := loadConversation(name)
	if err != nil {
		return err
	}
	if c.jsonOutput {
		return c.printText(string(saved.Content))
	}
	header := fmt.Sprintf("%s, %s, %s\n%s\n", saved.ID, saved.Time.Local().Format(time.DateTime), saved.Model, path)
	return c.printText(text.EscapeControlChars(header) + console.FormatTranscript(saved.Events))
}

// loadConversation loads name, a file path or a prefix of an id, and returns the conversation and its path.
func loadConversation(name string) (*history.Conversation, string, error) {
	path := name
	if info, err := os.Stat(name); (err != nil || info.IsDir()) && !strings.ContainsAny(name, `./\`) {
		id, err := openHistory().Find(name)
		if err != nil {
			return nil, "", wrapUsageErrorIf(err, history.ErrNotFound)
		}
		path = openHistory().Path(id)
	}
	saved, err := history.Load(path)
	if err != nil {
		return nil, "", &exitError{statusUsage, err}
	}
	return saved, path, nil
}

func completeConversations(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
	entries, _ := openHistory().List()
	for _, entry := range entries {
		ids = append(ids, cobra.CompletionWithDesc(text.FormatLine(entry.ID, 100), text.FormatLine(entry.Title, 60)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
