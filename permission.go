package patchbay

import (
	"slices"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
)

// A Permission is a consent that lasts until the conversation is closed. It is not saved.
type Permission struct {
	Server string
	// Tool is empty for a permission that covers the server's non-destructive tools, and with the last two fields.
	Tool string
	// ByRule and Unreviewed are as in Approval. A permission covers only prompts that have the same values.
	ByRule, Unreviewed bool
	// PrivateData permits the server's open-world reads although the conversation has read private data.
	PrivateData bool
	// FileChanges permits the server's write_file, edit_file and append_file.
	FileChanges bool
}

// Permissions returns the conversation's permissions, oldest first.
func (c *Conversation) Permissions() []Permission {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.permissions)
}

// SetPermissions replaces the conversation's permissions.
func (c *Conversation) SetPermissions(permissions []Permission) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.permissions = slices.Clone(permissions)
}

// getToolPermission returns the narrowest permission that covers a.
func (a Approval) getToolPermission() Permission {
	if len(a.PrivateSources) > 0 {
		return Permission{Server: a.Server, PrivateData: true}
	}
	return Permission{Server: a.Server, Tool: a.Tool, ByRule: a.ByRule, Unreviewed: a.Unreviewed}
}

// AcceptsForServer reports whether the answer ForServer grants more than Once does.
func (a Approval) AcceptsForServer() bool {
	return !a.Sampling && !a.ByRule && !a.Unreviewed && len(a.PrivateSources) == 0
}

// AcceptsForFileChanges reports whether the answer ForFileChanges grants more than Once does.
func (a Approval) AcceptsForFileChanges() bool {
	return a.AcceptsForServer() && slices.Contains([]string{"write_file", "edit_file", "append_file"}, a.Tool)
}

func (c *Conversation) isPermitted(approval Approval) bool {
	permissions := c.Permissions()
	return slices.Contains(permissions, approval.getToolPermission()) ||
		approval.AcceptsForFileChanges() &&
			slices.Contains(permissions, Permission{Server: approval.Server, FileChanges: true}) ||
		approval.AcceptsForServer() && !approval.Destructive &&
			slices.Contains(permissions, Permission{Server: approval.Server})
}

// grantPermission stores the permission that results from the answer consent to approval, if any.
func (c *Conversation) grantPermission(approval Approval, consent Consent) {
	permission := approval.getToolPermission()
	switch {
	case consent == ForServer && approval.AcceptsForServer():
		permission = Permission{Server: approval.Server}
	case consent == ForFileChanges && approval.AcceptsForFileChanges():
		permission = Permission{Server: approval.Server, FileChanges: true}
	case consent == ForConversation, consent.isApproval() && permission.PrivateData:
	default:
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.permissions, permission) {
		c.permissions = append(c.permissions, permission)
	}
}

// PrivateSources names the servers from which the conversation has read private data, also before a resume.
func (c *Conversation) PrivateSources() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.privateSources)
}

func (c *Conversation) addPrivateSource(server string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.privateSources, server) {
		c.privateSources = append(c.privateSources, server)
	}
}

// restorePrivateSources derives the label from the saved events, which a summary does not remove. The first release
// did not set Event.Private, so the servers' current entries and their default names are consulted too.
func (c *Conversation) restorePrivateSources() {
	for _, event := range c.pastEvents {
		isPrivate := c.host.hub.IsPrivateSource(event.Server) ||
			slices.Contains([]string{"files", "logs", "sql"}, event.Server)
		if event.Private || isPrivate && hasServerResult(event) {
			c.addPrivateSource(event.Server)
		}
	}
}

// hasServerResult reports whether event contains a server's output. An error counts, since it can quote the data.
func hasServerResult(event agent.Event) bool {
	return event.Type == agent.EventResult && (event.Outcome == agent.OutcomeOK || event.Outcome == agent.OutcomeError)
}

// labelEvent marks a result that contains private data, and labels the conversation. A call's result is emitted
// before the model, a script or a handle can expose it.
func (t *task) labelEvent(event *agent.Event) {
	if hasServerResult(*event) && t.host.hub.IsPrivateSource(event.Server) {
		event.Private = true
		t.addPrivateSource(event.Server)
	}
}

// getLabels returns the labels for a call of the model, or of its script. The model wrote its arguments before the
// turn's results existed, whereas a script can pass on what it has just read.
func (t *task) getLabels(isScriptCall bool) hub.Labels {
	switch {
	case t.model == nil:
		return hub.Labels{} // the user wrote the script, so data cannot add calls to it
	case isScriptCall:
		return hub.Labels{PrivateSources: t.PrivateSources()}
	}
	return hub.Labels{PrivateSources: t.turn.privateSources}
}
