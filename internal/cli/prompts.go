package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

func newPromptsCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:               "prompts [SERVER]",
		Short:             "List the servers' prompts",
		Example:           `  patchbay prompts --with "logs ."`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.runWithHub(func(h *hub.Hub) error {
				servers, err := validateServerArg(h, args)
				if err != nil {
					return err
				}
				prompts, err := h.Prompts(cmd.Context(), servers...)
				return cmp.Or(c.printItems(prompts, formatPromptSignature), err)
			})
		},
	}
}

func formatPromptSignature(prompt hub.Item) string {
	var names []string
	for _, argument := range rawjson.Items(rawjson.Get(prompt.Raw, "arguments")) {
		name := rawjson.String(rawjson.Get(argument, "name"))
		if string(rawjson.Get(argument, "required")) != "true" {
			name += "?"
		}
		names = append(names, name)
	}
	return prompt.Server + "." + prompt.Name + "(" + strings.Join(names, ", ") + ")"
}

func newPromptCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:   "prompt [SERVER.]NAME [NAME=VALUE]...",
		Short: "Print a server's prompt",
		Long:  `Print a prompt's messages. A prompt of one message is printed without its role, for piping into run.`,
		Example: `  patchbay prompt --with "logs ." triage repo=acme/shop
  patchbay prompt triage repo=acme/shop | patchbay run`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			values := map[string]string{}
			for _, pair := range args[1:] {
				name, value, ok := strings.Cut(pair, "=")
				if !ok {
					return usageErrorf("%q is not NAME=VALUE", pair)
				}
				values[name] = value
			}
			return c.runWithHub(func(h *hub.Hub) error { return c.runPrompt(cmd.Context(), h, args[0], values) })
		},
	}
}

func (c *CLI) runPrompt(ctx context.Context, h *hub.Hub, name string, values map[string]string) error {
	prompt, err := findByName(c, h, "prompt", name,
		func(servers ...string) ([]hub.Item, error) { return h.Prompts(ctx, servers...) },
		func(item hub.Item) qualifiedName { return qualifiedName{item.Server, item.Name} })
	if err != nil {
		return err
	}
	result, err := h.Prompt(ctx, prompt.Server, prompt.Name, values, c.newUserCallbacks())
	if err != nil {
		return err
	}
	if c.jsonOutput {
		return c.printText(string(result))
	}
	messages := rawjson.Items(rawjson.Get(result, "messages"))
	parts := make([]string, len(messages))
	for i, message := range messages {
		parts[i] = hub.ParseContent(rawjson.Get(message, "content")).String()
		if len(messages) > 1 {
			parts[i] = rawjson.String(rawjson.Get(message, "role")) + ": " + parts[i]
		}
	}
	return c.printText(strings.Join(parts, "\n\n"))
}
