// Package patchbay connects a model to MCP servers. A [Host] combines a [hub.Hub] and an [llm.Model].
// A [Conversation] runs one task for each prompt, and reports its progress as [agent.Event] values.
package patchbay

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/toolset/results"
	"github.com/patchbay-mcp/patchbay/llm"
)

// Resume returns these errors for an unknown ID, and for a conversation that another process has open.
var (
	ErrNotFound = history.ErrNotFound
	ErrInUse    = history.ErrInUse
)

// Options configures a Host. With the zero value nothing is saved.
type Options struct {
	// System is the user's own instructions. A resumed conversation keeps its own unless this is set.
	System string
	// Instructions is project context, such as the contents of AGENTS.md. It is not saved with a conversation.
	Instructions string
	// WorkingDirectory is reported to the model, unless it is empty.
	WorkingDirectory string
	// MaxSteps limits the model's replies in one Send; zero means [agent.DefaultMaxSteps].
	MaxSteps int
	// MaxTokens ends a Send, before its next request, once it has used that many tokens; zero means no limit.
	MaxTokens int
	// Pinned contains SERVER.TOOL patterns of tools that are offered even when the others are on demand.
	Pinned []string
	// NoScripts withholds run_script from the model.
	NoScripts bool
	// Required names the servers whose failure to start ends a task. Other failures cause a warning.
	Required []string
	// StateDir is the directory for conversations and their large results.
	StateDir string
	// NoSave prevents writes under StateDir. A conversation can still be resumed from it.
	NoSave bool
	// Secrets returns the credentials to replace with placeholders in events, saved data and all that the model
	// receives. It is called repeatedly, so the list may grow. Values shorter than 6 bytes are not redacted.
	Secrets func() []string
	// SecretName, if set, returns the NAME in the placeholder [redacted:NAME] of one of the Secrets.
	SecretName func(secret string) string
}

// A Host starts and resumes conversations. It is safe for concurrent use.
type Host struct {
	hub     *hub.Hub
	model   llm.Model
	opts    Options
	history history.Store
	results *results.Store
	secrets redact.Redactor // accessed through getRedactor
}

// New returns a Host. It starts no server, and the caller remains responsible for closing h. opts may be nil.
func New(h *hub.Hub, model llm.Model, opts *Options) *Host {
	host := &Host{hub: h, model: model}
	if opts != nil {
		host.opts = *opts
	}
	host.opts.NoSave = host.opts.NoSave || host.opts.StateDir == ""
	host.history, host.results = history.NewStore(host.opts.StateDir), results.InMemory()
	if !host.opts.NoSave {
		host.results = openResultStore(host.opts.StateDir, host.redact)
	}
	return host
}

func openResultStore(stateDir string, redact func(string) string) *results.Store {
	return results.OnDisk(filepath.Join(stateDir, "results"), redact)
}

// Run runs one task in a new conversation. Calls that need approval are rejected.
func (h *Host) Run(ctx context.Context, prompt string) (string, error) {
	conversation := h.Start()
	answer, err := conversation.Send(ctx, Callbacks{}, llm.Message{Role: llm.RoleUser, Text: prompt})
	return answer, errors.Join(err, conversation.Close())
}

// Start returns a new conversation. It is saved from its first Send on.
func (h *Host) Start() *Conversation {
	return &Conversation{
		host: h, id: history.NewID(), system: h.opts.System, model: h.model,
		reportedFailures: map[string]string{}, promptLock: make(chan struct{}, 1),
	}
}

// Resume opens the saved conversation whose id is, or starts with, id. An empty
// id selects the latest conversation that started in the working directory.
func (h *Host) Resume(id string) (*Conversation, error) {
	if h.opts.StateDir == "" {
		return nil, ErrNotFound
	}
	c := h.Start()
	var err error
	if id == "" {
		c.id, err = h.history.FindLatest(getWorkingDirectory())
	} else {
		c.id, err = h.history.Find(id)
	}
	if err != nil {
		return nil, err
	}
	var saved *history.Conversation
	if h.opts.NoSave {
		saved, err = history.Load(h.history.Path(c.id))
	} else {
		c.file, saved, err = h.history.Open(c.id)
	}
	if err != nil {
		return nil, err
	}
	c.pastEvents, c.agent.Messages = saved.Events, agent.Restore(saved.Events)
	c.hasUnnamedPlaceholder = containsUnnamedPlaceholder(c.agent.Messages)
	c.restorePrivateSources()
	for _, event := range c.pastEvents {
		c.addUsage(event)
		if event.Type == agent.EventStart && h.opts.System == "" {
			c.system = event.Text
		}
	}
	return c, nil
}

// Delete removes the conversation that id selects under stateDir, with its large results, and returns its full ID.
func Delete(stateDir, id string) (string, error) {
	saved := history.NewStore(stateDir)
	id, err := saved.Find(id)
	if err == nil {
		err = saved.Delete(id)
	}
	if err == nil {
		err = openResultStore(stateDir, nil).Forget(id)
	}
	return id, err
}

func getWorkingDirectory() string {
	dir, _ := os.Getwd() // used only to select among conversations
	return dir
}
