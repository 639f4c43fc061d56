package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

func newServersCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:   "servers",
		Short: "List the configured servers",
		Long: `List the servers by source file. No server is started and no credential is printed.
--json prints [{name, transport, disabled, source}].`,
		Example: `  patchbay servers
  patchbay servers --config .vscode/mcp.json --json`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			cfg, err := c.getConfig()
			if err != nil {
				return err
			}
			servers := slices.Concat(cfg.Servers, cfg.DescribeScripts())
			if c.jsonOutput {
				return c.printText(string(encodeServersJSON(servers)))
			}
			if len(servers) == 0 {
				c.logf("%v", newNoServersError())
			}
			return c.printSanitized(formatServersTable(servers))
		},
	}
}

func encodeServersJSON(servers []config.Server) []byte {
	type row struct {
		Name      string `json:"name"`
		Transport string `json:"transport"`
		Disabled  bool   `json:"disabled"`
		Source    string `json:"source"`
	}
	rows := make([]row, len(servers))
	for i, s := range servers {
		rows[i] = row{s.Name, s.Kind(), s.Disabled, s.Source}
	}
	return rawjson.Marshal(rows)
}

func formatServersTable(servers []config.Server) string {
	names, width := make([]string, len(servers)), 0
	for i, s := range servers {
		names[i] = text.FormatLine(s.Name, 200)
		width = max(width, ansi.StringWidth(names[i]))
	}
	var out strings.Builder
	for i, s := range servers {
		if i == 0 || s.Source != servers[i-1].Source {
			out.WriteString(s.Source + "\n")
		}
		padding := strings.Repeat(" ", width-ansi.StringWidth(names[i]))
		fmt.Fprintf(&out, "  %s%s  %-7s  %s", names[i], padding, s.Kind(), text.FormatLine(s.Summary(), 200))
		if s.Disabled {
			out.WriteString("  (disabled)")
		} else if s.Err != nil {
			out.WriteString("\n    cannot start: " + text.FormatLine(s.Err.Error(), 1000))
		}
		out.WriteString("\n")
	}
	return out.String()
}
