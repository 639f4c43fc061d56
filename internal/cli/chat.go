package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/terminal/chat"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/wirelog"
)

func newChatCommand(c *CLI) *cobra.Command {
	var flags modelFlags
	cmd := &cobra.Command{
		Use:   "chat",
		Short: "Chat with a model in the terminal",
		Long: `Chat with a model that can call the servers' tools. On a terminal, this is the default command.

Enter sends, Ctrl-J starts a new line, Esc cancels a turn and Ctrl-D exits.
@ attaches a file or a resource, and /help lists the commands.`,
		Example: `  patchbay chat --with demo
  patchbay chat --with "files ." --model deepseek
  patchbay chat --continue`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return c.runChat(cmd.Context(), &flags) },
	}
	flags.registerAll(cmd)
	return cmd
}

func (c *CLI) runChat(ctx context.Context, flags *modelFlags) error {
	if !console.IsTerminal(c.In) || !console.IsTerminal(c.Out) || c.jsonOutput {
		return usageErrorf("chat needs a terminal and prints no JSON; " +
			"in a script use `patchbay run`, and `run --continue` for the next turn")
	}
	logWriter, stderrIsTerminal := chat.NewStderrRedirector(c.Err), console.IsTerminal(c.Err)
	if stderrIsTerminal {
		c.tracePrinter = wirelog.NewPrinter(logWriter, &c.redactor)
	}
	session, err := c.openHost(ctx, flags)
	if err != nil {
		return err
	}
	defer session.Close()
	conversation, err := flags.openConversation(session.host)
	if err != nil {
		return err
	}
	if stderrIsTerminal {
		c.Err = logWriter // set after openHost, whose download progress bar needs the terminal directly
	}
	session.Options.Model.Progress = c.Err // `/model local` may start a download
	c.logServerWarnings(session.Hub)
	c.logf("model: %s (%s)", conversation.Model().Info().Name, session.choice.Reason)
	err = chat.Run(ctx, chat.Options{
		In:           c.In,
		Out:          c.Out,
		Stderr:       logWriter,
		Color:        os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
		Hub:          session.Hub,
		Host:         session.host,
		Conversation: conversation,
		Saved:        openHistory(),
		NoSave:       flags.session.Host.NoSave,
		AssumeYes:    c.options.Yes,
		Models:       provider.DefaultModels(),
		Model:        session.OpenModel,
		Redact:       c.redactor.String,
		SaveRule:     app.SaveRule,
	})
	if errors.Is(err, context.Canceled) {
		return &exitError{status: statusInterrupted}
	}
	return err
}
