package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

func newReviewCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:   "review [SERVER]",
		Short: "Show and accept changes to the servers' tools",
		Long: `Compare the servers' tools with the definitions that were recorded on first use, and accept the changes.

Until then, a change cannot make a call run without approval, and "lock": true hides changed and new tools.
--yes accepts without a prompt. The exit status is 1 if changes remain unaccepted.`,
		Example: `  patchbay review
  patchbay review notes --yes`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeServers,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.runReview(cmd.Context(), args) },
	}
}

func (c *CLI) runReview(ctx context.Context, args []string) error {
	// Every capability is declared, so that the servers list all of their tools.
	h, err := c.openHub(hub.Options{DisableListWatch: true, Elicitation: true, Sampling: true, Apps: true})
	if err != nil {
		return err
	}
	defer h.Close()
	servers, err := validateServerArg(h, args)
	switch {
	case err != nil:
		return err
	case len(h.Servers()) == 0:
		return newNoServersError()
	case len(servers) == 0:
		servers = h.Servers()
	}
	terminal := console.Open()
	defer terminal.Close()
	var errs []error
	for _, server := range servers {
		errs = append(errs, c.reviewServer(ctx, h, terminal, server))
	}
	return errors.Join(errs...)
}

// reviewServer prints the changes of server, and accepts them under --yes or if the user agrees on terminal,
// which may be nil.
func (c *CLI) reviewServer(ctx context.Context, h *hub.Hub, terminal *console.Terminal, server string) error {
	review, err := h.Review(ctx, server)
	if err != nil {
		return err
	}
	if c.jsonOutput {
		err = c.printText(string(c.redactor.JSON(rawjson.Marshal(review))))
	} else {
		err = c.printSanitized(formatReview(review))
	}
	if err != nil || len(review.Changes) == 0 {
		return err
	}
	isAccepted := c.options.Yes
	if !isAccepted && terminal != nil {
		isAccepted, err = terminal.Confirm(ctx, "Accept the changes of "+server+"?")
	}
	if !isAccepted {
		return errors.Join(err,
			fmt.Errorf("%s: the changes were not accepted; --yes accepts them without a prompt", server))
	}
	if err := h.AcceptReview(ctx, server, review.Digest); err != nil {
		return err
	}
	c.logf("%s: accepted", server)
	return nil
}

// formatReview prints values in full, because a truncated description could hide an instruction.
func formatReview(review *hub.Review) string {
	if len(review.Changes) == 0 {
		return review.Server + ": no changes"
	}
	var out strings.Builder
	for _, change := range review.Changes {
		out.WriteString(strings.TrimSuffix(console.FormatToolName(review.Server, change.Name), "."))
		if change.Path != "" {
			out.WriteString(": " + console.FormatToolName("", change.Path))
		}
		if change.Path == "" || change.Before == nil && !strings.HasPrefix(change.Message, "was added:") {
			out.WriteString(" " + change.Message)
		}
		out.WriteString("\n")
		if change.Path != "" && change.Before != nil {
			fmt.Fprintf(&out, "  - %s\n", formatDefinitionValue(change.Before))
		}
		if change.After != nil {
			fmt.Fprintf(&out, "  + %s\n", formatDefinitionValue(change.After))
		}
	}
	return out.String()
}

// formatDefinitionValue returns value on one line. It escapes the characters that a model reads but a terminal does not
// display, and no others.
func formatDefinitionValue(value []byte) string {
	var line strings.Builder
	for _, r := range string(rawjson.MapStrings(value, nil)) {
		switch {
		case r == '\n' || r == '\r': // between two JSON tokens
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
			fmt.Fprintf(&line, `\u{%x}`, r)
		default:
			line.WriteRune(r)
		}
	}
	return line.String()
}
