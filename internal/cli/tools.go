package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

func newToolsCommand(c *CLI) *cobra.Command {
	var search string
	var limit int
	var printsTypes bool
	cmd := &cobra.Command{
		Use:   "tools [SERVER]",
		Short: "List the servers' tools",
		Long: `List tools as short signatures, where ? marks an optional argument.
--json prints the definitions as they were sent, each with "server" added.`,
		Example: `  patchbay tools --with demo
  patchbay tools --search "open an issue"`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 1 {
				return usageErrorf("--limit must be at least 1")
			}
			return c.runWithHub(func(h *hub.Hub) error {
				servers, err := validateServerArg(h, args)
				if err != nil {
					return err
				}
				tools, err := h.Tools(cmd.Context(), servers...)
				if cmd.Flags().Changed("search") {
					instructions := map[string]string{}
					for _, status := range h.Status() {
						instructions[status.Name] = status.Instructions
					}
					tools = toolset.Search(tools, instructions, search, limit)
				}
				if printsTypes {
					return cmp.Or(c.printText(script.FormatDeclarations(tools)), err)
				}
				return cmp.Or(c.printTools(tools), err)
			})
		},
	}
	cmd.Flags().StringVar(&search, "search", "", "list the tools that match `TEXT`, ranked by relevance")
	cmd.Flags().IntVar(&limit, "limit", 5, "maximum number of results for --search")
	cmd.Flags().BoolVar(&printsTypes, "types", false, "print TypeScript declarations for scripts")
	return cmd
}

func (c *CLI) printTools(tools []hub.Tool) error {
	if c.jsonOutput {
		return printJSONList(c, tools, func(t hub.Tool) (string, []byte) { return t.Server, t.Raw })
	}
	return printEntries(c, tools, func(t hub.Tool) (string, string) { return formatToolSignature(t), t.Description })
}

func formatToolSignature(t hub.Tool) string {
	return t.Server + "." + t.Name + "(" + arguments.Signature(t.Schema) + ")"
}
