package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

func newResourcesCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:               "resources [SERVER]",
		Short:             "List the servers' resources and resource templates",
		Example:           `  patchbay resources --with demo`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.runWithHub(func(h *hub.Hub) error {
				servers, err := validateServerArg(h, args)
				if err != nil {
					return err
				}
				items, err := h.Resources(cmd.Context(), servers...)
				if err != nil { // do not wait for the failed servers again
					servers = listReadyServers(h)
					if len(servers) == 0 {
						return err
					}
				}
				templates, templatesErr := h.Templates(cmd.Context(), servers...)
				return cmp.Or(c.printItems(append(items, templates...), func(item hub.Item) string {
					return item.URI + "  (" + item.Server + ": " + item.Name + ")"
				}), err, templatesErr)
			})
		},
	}
}

func listReadyServers(h *hub.Hub) (names []string) {
	for _, status := range h.Status() {
		if status.State == hub.Ready {
			names = append(names, status.Name)
		}
	}
	return names
}

func (c *CLI) printItems(items []hub.Item, title func(hub.Item) string) error {
	if c.jsonOutput {
		return printJSONList(c, items, func(item hub.Item) (string, []byte) { return item.Server, item.Raw })
	}
	return printEntries(c, items, func(item hub.Item) (string, string) { return title(item), item.Description })
}

func newReadCommand(c *CLI) *cobra.Command {
	var server string
	cmd := &cobra.Command{
		Use:   "read URI",
		Short: "Read a resource",
		Long: `Read a resource from the server that offers it. Binary content is written
unchanged to a pipe or a file, and described on a terminal.`,
		Example: `  patchbay read --with demo greeting://世界`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.runWithHub(func(h *hub.Hub) error { return c.runRead(cmd.Context(), h, server, args[0]) })
		},
	}
	cmd.Flags().StringVar(&server, "server", "", "read from this `SERVER`, if several offer the URI")
	_ = cmd.RegisterFlagCompletionFunc("server", c.completeServers)
	return cmd
}

func (c *CLI) runRead(ctx context.Context, h *hub.Hub, server, uri string) error {
	if server == "" {
		servers, err := h.Locate(ctx, nil, uri)
		switch {
		case err != nil:
			return err
		case len(servers) == 0:
			return usageErrorf("no server offers %s; `patchbay resources` lists the resources, and --server sends "+
				"the request regardless", uri)
		case len(servers) > 1:
			return usageErrorf("several servers offer %s; select one with --server: %s", uri,
				strings.Join(servers, ", "))
		}
		server = servers[0]
	}
	result, err := h.Read(ctx, server, uri, c.newUserCallbacks())
	if _, isRPCError := errors.AsType[*hub.RPCError](err); isRPCError && escapeURI(uri) != uri {
		// Most servers match their templates only against a strict URI.
		if escaped, escapedErr := h.Read(ctx, server, escapeURI(uri), c.newUserCallbacks()); escapedErr == nil {
			result, err = escaped, nil
		}
	}
	if err != nil {
		return err
	}
	if c.jsonOutput {
		return c.printText(string(result))
	}
	for _, raw := range rawjson.Items(rawjson.Get(result, "contents")) {
		if content := hub.ParseContent(raw); len(content.Data) > 0 && !console.IsTerminal(c.Out) {
			_, err = c.Out.Write(content.Data)
		} else {
			err = c.printText(content.String())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// escapeURI percent-encodes the spaces, control characters and non-ASCII characters in uri.
func escapeURI(uri string) string {
	var out strings.Builder
	for _, r := range uri {
		if r <= ' ' || r > '~' {
			out.WriteString(url.PathEscape(string(r)))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
