package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

func newCallCommand(c *CLI) *cobra.Command {
	var argsFlag string
	cmd := &cobra.Command{
		Use:   "call [SERVER.]TOOL [NAME=VALUE]...",
		Short: "Call one tool",
		Long: `Call one tool, and print its text. Each value takes the type that the tool's
schema gives it. Write a list or an object as JSON, or repeat a name for a list
and use a.b=1 for a nested field. --json prints the result as the server sent it.`,
		Example: `  patchbay call --with demo add a=2 b=3
  patchbay call --with demo query_user user_id=001
  patchbay call --with demo add --args '{"a": 2, "b": 3}'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: c.completeCall,
		RunE: func(cmd *cobra.Command, args []string) error {
			base, err := c.readArguments(argsFlag)
			if err != nil {
				return usageErrorf("--args must be a JSON object: %w", err)
			}
			return c.runWithHub(func(h *hub.Hub) error { return c.runCall(cmd.Context(), h, args[0], base, args[1:]) })
		},
	}
	cmd.Flags().StringVar(&argsFlag, "args", "{}", "the arguments as a `JSON` object, or - to read that from stdin")
	return cmd
}

func (c *CLI) readArguments(argsFlag string) (data []byte, err error) {
	data = []byte(argsFlag)
	if argsFlag == "-" {
		if err := c.claimStdin("--args"); err != nil {
			return nil, err
		}
		data, err = io.ReadAll(io.LimitReader(c.In, transport.MaxMessage+1))
		if len(data) > transport.MaxMessage {
			return nil, transport.ErrTooLarge
		} else if err == nil {
			data, err = text.Decode(data)
		}
	}
	if err == nil {
		_, err = rawjson.Parse(data, nil)
	}
	return data, err
}

func (c *CLI) runCall(ctx context.Context, h *hub.Hub, name string, base []byte, pairs []string) error {
	tool, err := findByName(c, h, "tool", name,
		func(servers ...string) ([]hub.Tool, error) { return h.Tools(ctx, servers...) },
		func(t hub.Tool) qualifiedName { return qualifiedName{t.Server, t.Name} })
	if err != nil {
		if c.isDeniedByRule(h.Servers(), name) {
			return fmt.Errorf("%s: %w", name, hub.ErrDenied)
		}
		return err
	}
	values, err := arguments.Build(tool.Schema, base, pairs)
	if err != nil {
		return usageErrorf("%w\n  %s", err, formatToolSignature(tool))
	}
	stderr := doctor.CaptureStderr(h, tool.Server)
	defer stderr.Stop()
	result, err := h.Call(ctx, hub.Call{
		Server:    tool.Server,
		Tool:      tool.Name,
		Arguments: values,
		Origin:    hub.OriginUser,
		Callbacks: c.newUserCallbacks(),
	})
	if errors.Is(err, hub.ErrDryRun) {
		c.logf("%v\n  %s", err, values)
		return nil
	}
	c.logCallProblems(tool, result, err, stderr)
	if err == nil {
		output := string(result)
		if !c.jsonOutput {
			data, notes := result.SplitNotes()
			output = data.Text()
			for _, note := range notes {
				c.logf("%s", note)
			}
		}
		err = c.printText(output)
		if err == nil && result.IsError() {
			err = &exitError{status: statusFailed}
		}
	}
	if missingNames := arguments.Missing(tool.Schema, values); err != nil && missingNames != nil {
		c.logf("missing: %s\n  %s", strings.Join(missingNames, ", "), formatToolSignature(tool))
	}
	return err
}

// isDeniedByRule reports whether rules hide name, a [SERVER.]TOOL, on every server that it could refer to.
func (c *CLI) isDeniedByRule(servers []string, name string) bool {
	isHidden := func(server, tool string) bool {
		return slices.ContainsFunc(c.runtime.Config().Rules, func(rule policy.Rule) bool {
			return rule.Hides(server, tool)
		})
	}
	hiddenOnAllServers := true
	for _, server := range servers {
		if tool, qualified := toolname.CutServer(name, server); qualified {
			return isHidden(server, tool)
		}
		hiddenOnAllServers = hiddenOnAllServers && isHidden(server, name)
	}
	return hiddenOnAllServers
}
