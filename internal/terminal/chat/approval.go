package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/terminal/markdown"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

const alwaysWord = "always"

func (c *chat) requestApproval(ctx context.Context, approval patchbay.Approval) (patchbay.Consent, error) {
	return c.requestApprovals(ctx, []patchbay.Approval{approval})
}

// requestApprovals prompts once for one call, or for the calls of one turn.
// It requires Enter, so that typeahead cannot approve a call.
func (c *chat) requestApprovals(ctx context.Context, approvals []patchbay.Approval) (patchbay.Consent, error) {
	c.printApprovals(approvals)
	first := approvals[0]
	subject := console.FormatToolName(first.Server, first.Tool)
	if len(approvals) > 1 {
		subject = fmt.Sprintf("these %d calls", len(approvals))
	} else if first.Sampling {
		subject = console.FormatToolName("", first.Server) + " to use your model"
	}
	rule := hub.Rule{Allow: toolname.JoinDotted(first.Server, first.Tool)}
	// A name that would be interpreted as a broader pattern cannot be saved as a rule.
	canSave := len(approvals) == 1 && !first.ByRule && !first.Unreviewed &&
		!strings.Contains(rule.Allow, "*") && !slices.Contains(c.Hub.Servers(), rule.Allow)
	choices := listApprovalChoices(approvals, canSave)
	question := append(console.FormatApprovalNotes(approvals), "Allow "+subject+"? A letter, then Enter:")
	prompt := strings.Join(append(question, wrapChoices(choices, c.screen.Width())...), "\n")
	choice, err := console.ReadApprovalChoice(prompt, choices,
		func(prompt string) (string, error) { return c.screen.Prompt(ctx, prompt) })
	switch {
	case choice.Word == alwaysWord:
		c.saveAllowRule(rule)
	case choice.Consent == patchbay.ForConversation:
		c.transcript.printNote(screen.Faint, "Allowed for this conversation.")
	case choice.Consent == patchbay.ForFileChanges:
		c.transcript.printNote(screen.Faint, "Allowed for this conversation: "+
			formatPermission(patchbay.Permission{Server: first.Server, FileChanges: true})+".")
	case choice.Consent == patchbay.ForServer:
		c.transcript.printNote(screen.Faint, "Allowed for this conversation: "+console.FormatServerScope(approvals)+
			", except destructive tools.")
	}
	if alternative, ok := err.(patchbay.Alternative); ok && alternative != "" { //nolint:errorlint // it is not wrapped
		c.transcript.printUserMessage(string(alternative))
	}
	return choice.Consent, err
}

func (c *chat) printApprovals(approvals []patchbay.Approval) {
	var lines []string
	for i, approval := range approvals {
		heading := console.FormatToolName(approval.Server, approval.Tool) + " requires approval"
		if approval.Sampling {
			heading = console.FormatToolName("", approval.Server) + " requests to use your model"
		} else if len(approvals) > 1 {
			heading = fmt.Sprintf("%d. %s", i+1, console.FormatToolName(approval.Server, approval.Tool))
		}
		lines = append(lines, c.transcript.wrapText(screen.Bold, c.screen.ApplyStyle(screen.Yellow, "? "), heading)...)
		for _, line := range console.FormatApprovalDetails(approval) {
			for _, row := range hardWrap(c.Redact(line.Text), c.screen.Width()) {
				lines = append(lines, c.screen.ApplyStyle(screen.Style(line.Style), row))
			}
		}
	}
	c.screen.Print(lines...)
}

func listApprovalChoices(approvals []patchbay.Approval, canSave bool) (choices []console.ApprovalChoice) {
	addChoice := func(word, label string, consent patchbay.Consent) {
		choices = append(choices,
			console.ApprovalChoice{Word: word, Label: "[" + word[:1] + "] " + label, Consent: consent})
	}
	switch first := approvals[0]; {
	case len(approvals) > 1:
		addChoice("yes", "all", patchbay.Once)
		addChoice("each", "each separately", patchbay.Individually)
		addChoice("conversation", "these tools, this conversation", patchbay.ForConversation)
	case len(first.PrivateSources) > 0:
		addChoice("yes", "yes", patchbay.Once)
	default:
		addChoice("yes", "once", patchbay.Once)
		if first.InScript {
			addChoice("this", "this script", patchbay.ForScript)
		}
		addChoice("conversation", "this conversation", patchbay.ForConversation)
		if first.AcceptsForFileChanges() {
			addChoice("file", "file edits and overwrites, this conversation", patchbay.ForFileChanges)
		}
	}
	if servers := console.FormatServerScope(approvals); servers != "" {
		addChoice("server", "yes and server "+servers+", this conversation", patchbay.ForServer)
	}
	if canSave {
		addChoice(alwaysWord, "always", patchbay.ForConversation)
	}
	addChoice("no", "no", patchbay.No)
	addChoice(console.AlternativeWord, "no, do this instead", patchbay.No)
	return choices
}

// wrapChoices returns rows of at most columns, and breaks only between two choices.
func wrapChoices(choices []console.ApprovalChoice, columns int) (rows []string) {
	for _, choice := range choices {
		if last := len(rows) - 1; last >= 0 && markdown.Width(rows[last]+"  "+choice.Label) <= columns {
			rows[last] += "  " + choice.Label
		} else {
			rows = append(rows, choice.Label)
		}
	}
	return rows
}

func (c *chat) saveAllowRule(rule hub.Rule) {
	file, err := c.SaveRule(rule)
	if err == nil {
		err = c.Hub.AddRule(rule)
	}
	if err != nil {
		c.transcript.printNote(screen.Yellow, "Allowed for this conversation only, because the rule was not saved: "+
			err.Error())
		return
	}
	c.transcript.printNote(screen.Faint, "Always allowed, by a rule in "+file)
}

// hardWrap wraps line at columns without dropping spaces, and marks the continuation lines.
func hardWrap(line string, columns int) []string {
	const continuationPrefix = "    ↪ "
	line = strings.ReplaceAll(line, "\t", "    ")
	if markdown.Width(line) <= columns {
		return []string{line}
	}
	lines := strings.Split(ansi.Hardwrap(line, max(columns-markdown.Width(continuationPrefix), 2), true), "\n")
	for i := 1; i < len(lines); i++ {
		lines[i] = continuationPrefix + lines[i]
	}
	return lines
}
