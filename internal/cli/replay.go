package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/testrunner"
)

func newReplayCommand(c *CLI) *cobra.Command {
	var ignore testrunner.Ignore
	var patterns []string
	cmd := &cobra.Command{
		Use:   "replay FILE|ID",
		Short: "Run a saved conversation's calls again, as a test",
		Long: `Send a saved conversation's calls to the current servers, with no model and no key, and
show what differs in the results and in the tools' definitions. The exit status is 1
if anything differs.

The servers are chosen as for any command: nothing in the file is started. Calls
that may change something need approval, as they do under run.`,
		Example: `  patchbay replay k3x9 --with demo
  patchbay replay tests/refund.jsonl --yes --ignore created_at --ignore-text '\d+ ms'`,
		Args: requireOneArg("a conversation's id or file; `patchbay history` lists them"),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			ids, _ := completeConversations(cmd, args, prefix)
			return ids, cobra.ShellCompDirectiveKeepOrder // falls back to file names if no id matches
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, pattern := range patterns {
				compiled, err := regexp.Compile(pattern)
				if err != nil {
					return usageErrorf("--ignore-text: %w", err)
				}
				ignore.Text = append(ignore.Text, compiled)
			}
			saved, path, err := loadConversation(args[0])
			if err != nil {
				return err
			}
			if saved.Truncated {
				c.logf("warning: %s ends in the middle of a line, which is ignored", path)
			}
			return c.runReplay(cmd.Context(), saved.Events, ignore)
		},
	}
	cmd.Flags().StringSliceVar(&ignore.Fields, "ignore", nil,
		"do not compare this `FIELD`: a key, or the end of a dotted path, where * is a wildcard (repeatable)")
	cmd.Flags().StringArrayVar(&patterns, "ignore-text", nil,
		"do not compare the text that matches this `REGEXP` (repeatable)")
	return cmd
}

func (c *CLI) runReplay(ctx context.Context, events []agent.Event, ignore testrunner.Ignore) error {
	// Some servers offer a tool only to a client with these capabilities, which `patchbay run` declares.
	h, err := c.openHub(hub.Options{DisableListWatch: true, Elicitation: true, Sampling: true})
	if err != nil {
		return err
	}
	defer h.Close()
	c.logServerWarnings(h)
	for _, call := range testrunner.CollectCalls(events) {
		if call.Result != nil && !slices.Contains(h.Servers(), call.Server) {
			return &exitError{statusFailed,
				fmt.Errorf("the conversation used a server named %q, and there is none; add it with --with "+
					"NAME=SPEC or --config", call.Server)}
		}
	}
	terminal := console.Open()
	defer terminal.Close()
	replayer := testrunner.Replayer{Hub: h, Callbacks: c.newReplayCallbacks(terminal), Ignore: ignore,
		Redact: c.redactor.String}
	counts := map[testrunner.Verdict]int{}
	var unapprovedTools []string
	for report := range replayer.Run(ctx, events) {
		counts[report.Verdict]++
		if report.Verdict == testrunner.Unapproved {
			unapprovedTools = append(unapprovedTools, console.FormatToolName(report.Server, report.Tool))
		}
		output := console.FormatReplayReport(report)
		if c.jsonOutput {
			output = string(rawjson.Marshal(report))
		}
		if err := c.printText(output); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return c.summarizeReplay(counts, unapprovedTools)
}

func (c *CLI) summarizeReplay(counts map[testrunner.Verdict]int, unapprovedTools []string) error {
	var parts []string
	for _, verdict := range []testrunner.Verdict{testrunner.Same, testrunner.Differs, testrunner.Failed,
		testrunner.Unapproved, testrunner.Skipped} {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprint(counts[verdict], " ", verdict))
		}
	}
	if parts == nil {
		parts = []string{"the conversation has no calls"}
	}
	c.logf("%s", strings.Join(parts, ", "))
	switch {
	case counts[testrunner.Differs]+counts[testrunner.Failed] > 0:
		return &exitError{status: statusFailed}
	case unapprovedTools != nil:
		return newUnapprovedError(unapprovedTools...)
	}
	return nil
}

// newReplayCallbacks returns callbacks that prompt on terminal for approvals and elicitations. They reject sampling.
func (c *CLI) newReplayCallbacks(terminal *console.Terminal) hub.Callbacks {
	var granted sync.Map
	return hub.Callbacks{
		Approve: func(ctx context.Context, approval hub.Approval) (bool, error) {
			grantKey := fmt.Sprintf("%q %q %t", approval.Server, approval.Tool, approval.ByRule)
			if _, isGranted := granted.Load(grantKey); isGranted {
				return true, nil
			}
			if terminal == nil {
				return false, hub.ErrUnapproved
			}
			answer, err := terminal.Approve(ctx, approval.Server, approval.Tool, c.redactor.JSON(approval.Arguments))
			if answer == console.YesToAll {
				granted.Store(grantKey, true)
			}
			return answer != console.No, err
		},
		Ask: func(ctx context.Context, request hub.InputRequest) (json.RawMessage, error) {
			switch {
			case request.Method != "elicitation/create":
				return nil, errors.New("a replay has no model")
			case terminal == nil:
				return json.RawMessage(console.CancelResult), nil
			}
			return terminal.Elicit(ctx, request.Server, request.Params)
		},
	}
}
