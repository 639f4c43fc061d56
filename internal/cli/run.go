package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/llm"
)

func newRunCommand(c *CLI) *cobra.Command {
	flags := modelFlags{session: app.SessionOptions{RequireServers: true}}
	var requiredCalls []string
	cmd := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Give a model one task",
		Long: `Give a model one task, with the servers' tools. Piped input is added to the prompt.

On a terminal the answer streams. Otherwise stdout gets only the final answer.
Progress goes to stderr, and --json prints every event as a line of JSON.

A call that may change something needs approval on the terminal. With no terminal
it is rejected, unless --yes, --allow or a rule covers it, and the exit status is 3.
The status is 4 if a server's last write failed, or --require matched no successful call.`,
		Example: `  patchbay run --with demo "Who is user 001, and what is 17 + 25?"
  git diff | patchbay run "Write a commit message for this"
  patchbay run --with "files ." --allow "files.write_*" "Fix the typos in README.md"
  patchbay run --continue "Now do the same for docs/"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.runTask(cmd.Context(), &flags, requiredCalls, strings.Join(args, " "))
		},
	}
	flags.registerAll(cmd)
	cmd.Flags().StringArrayVar(&requiredCalls, "require", nil,
		"exit with status 4 unless a call that matches `PATTERN` succeeded (repeatable)")
	return cmd
}

func (c *CLI) runTask(ctx context.Context, flags *modelFlags, requiredCalls []string, prompt string) error {
	piped, err := c.readPiped(ctx, strings.TrimSpace(prompt) == "")
	if err != nil {
		return err
	}
	if strings.TrimSpace(prompt+piped) == "" {
		return usageErrorf("there is no prompt: give it as an argument, or on stdin")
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
	defer conversation.Close()
	c.logf("model: %s (%s)", conversation.Model().Info().Name, session.choice.Reason)
	if flags.isResuming() {
		c.logf("resuming conversation %s", conversation.ID())
	}
	if len(session.Hub.Servers()) == 0 {
		c.logf("the model has no tools, since %v", newNoServersError())
	}
	if len(piped) > getMaxWholeInput(conversation.Model()) && len(session.Hub.Servers()) > 0 {
		c.logf("the input (%s) is too large to send whole; the model gets a preview, and can search and read the rest",
			console.FormatSize(len(piped)))
		piped = conversation.Attach(piped)
	}
	if prompt != "" && piped != "" {
		prompt += "\n\n"
	}

	view := c.newRunView(session.Hub)
	telemetry := c.runtime.StartTelemetry(session.Hub)
	defer telemetry.Shutdown()
	callbacks := view.newCallbacks()
	ctx, callbacks.Event = app.TraceTask(ctx, telemetry, conversation.ID(), callbacks.Event)
	answer, err := conversation.Send(ctx, callbacks, llm.Message{Role: llm.RoleUser, Text: prompt + piped})
	view.close()
	if !view.isStreaming && !c.jsonOutput {
		err = errors.Join(err, c.printText(answer))
	}
	switch {
	case errors.Is(err, agent.ErrStepLimit) && !flags.session.Host.NoSave:
		return fmt.Errorf("%w; raise --max-steps, or continue with --resume %s", err, conversation.ID())
	case errors.Is(err, agent.ErrTokenLimit) && !flags.session.Host.NoSave:
		return fmt.Errorf("%w; raise --max-tokens, or continue with --resume %s", err, conversation.ID())
	case err != nil || view.writeErr != nil:
		return errors.Join(err, view.writeErr)
	}
	return view.calls.checkCompletion(requiredCalls)
}
