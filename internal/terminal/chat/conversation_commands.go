package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
)

const maxListedConversations = 10

// showOrRevokePermissions implements /permissions. operand is empty, "revoke" or "revoke N".
func (c *chat) showOrRevokePermissions(_ context.Context, operand string) error {
	permissions := c.Conversation.Permissions()
	verb, argument, _ := strings.Cut(operand, " ")
	number, _ := strconv.Atoi(strings.TrimSpace(argument))
	switch {
	case operand == "":
	case operand == "revoke":
		permissions = nil
	case verb == "revoke" && number >= 1 && number <= len(permissions):
		permissions = slices.Delete(permissions, number-1, number)
	default:
		return errors.New("use /permissions, /permissions revoke, or /permissions revoke N with a listed number")
	}
	c.Conversation.SetPermissions(permissions)

	lines := []string{"Allowed for this conversation (/permissions revoke [N] withdraws):"}
	if len(permissions) == 0 {
		lines = []string{"Nothing is allowed for this conversation."}
	}
	for i, permission := range permissions {
		lines = append(lines, fmt.Sprintf("  %d. %s", i+1, formatPermission(permission)))
	}
	if sources := c.Conversation.PrivateSources(); len(sources) > 0 {
		lines = append(lines, "It has read private data from "+strings.Join(sources, ", ")+".")
	}
	if rules := c.Hub.Rules(); len(rules) > 0 {
		lines = append(lines, "Rules, from the config and --allow:")
		for _, rule := range rules {
			lines = append(lines, "  "+string(rawjson.Marshal(rule)))
		}
	}
	if c.AssumeYes {
		lines = append(lines, "--yes allows every call that no rule denies or asks about.")
	}
	c.transcript.printNote(screen.Plain, strings.Join(lines, "\n"))
	return nil
}

func formatPermission(permission patchbay.Permission) string {
	server, tool := console.FormatToolName("", permission.Server), console.FormatToolName(permission.Server,
		permission.Tool)
	switch {
	case permission.PrivateData:
		return "reads through " + server + ", which may receive private data"
	case permission.FileChanges:
		return "write_file, edit_file and append_file of " + server
	case permission.Tool == "":
		return "the tools of " + server + ", except destructive ones"
	case permission.ByRule:
		return tool + ", where a rule asks"
	case permission.Unreviewed:
		return tool + ", whose change is not reviewed"
	}
	return tool
}

func (c *chat) compactConversation(ctx context.Context, focus string) error {
	c.transcript.showSpinner("summarising")
	return c.Conversation.Compact(ctx, patchbay.Callbacks{Event: c.handleEvent}, focus)
}

// resumeConversation switches to the saved conversation id, or to one that the user selects if id is empty.
func (c *chat) resumeConversation(ctx context.Context, id string) (err error) {
	if id == "" {
		id, err = c.selectConversation(ctx)
		if id == "" || err != nil {
			return err
		}
	}
	if fullID, _ := c.Saved.Find(id); fullID == c.Conversation.ID() {
		return errors.New("that is the current conversation")
	}
	resumed, err := c.Host.Resume(id)
	if err != nil {
		return err
	}
	resumed.SetModel(c.Conversation.Model())
	err = c.endConversation()
	c.Conversation, c.hasTurns = resumed, true
	c.transcript.replayHistory(resumed.ID(), resumed.Past())
	return err
}

// selectConversation lists the latest other conversations, and returns the ID of the selected one, or "".
func (c *chat) selectConversation(ctx context.Context) (string, error) {
	entries, err := c.Saved.List()
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(e history.Entry) bool {
		return e.ID == c.Conversation.ID() || e.Error != ""
	})
	if len(entries) == 0 {
		return "", errors.New("there is no other saved conversation")
	}
	entries = entries[:min(len(entries), maxListedConversations)]
	var rows [][2]string
	for i, entry := range entries {
		rows = append(rows,
			[2]string{fmt.Sprintf("%d. %s %s", i+1, entry.ID, entry.Updated.Format("01-02 15:04")), entry.Title})
	}
	c.printTable(rows)
	inputText, err := c.screen.Prompt(ctx, "Resume which conversation? A number or an ID, or Enter to cancel:")
	inputText = strings.TrimSpace(inputText)
	if number, _ := strconv.Atoi(inputText); number >= 1 && number <= len(entries) {
		return entries[number-1].ID, nil
	}
	return inputText, err
}
