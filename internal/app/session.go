package app

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/llm"
)

// SessionOptions contains the values of the model flags. NewSession fills in what the config determines.
type SessionOptions struct {
	Host  patchbay.Options
	Model provider.Options
	// RequireServers ends a task if a server named by --with fails to start.
	RequireServers bool
}

// A Session is a hub and the models that use it. Close it after its conversations.
type Session struct {
	Hub *hub.Hub
	// Options has been completed from the config. Modify it only before the Session is used concurrently.
	Options SessionOptions

	mu              sync.Mutex
	choices         []*provider.Choice
	baseURLProvider string // the provider to which --base-url applies
}

// NewSession returns a Session that owns h, the result of OpenHub. It selects no model yet.
func (r *Runtime) NewSession(h *hub.Hub, options SessionOptions) *Session {
	cfg := r.Config()
	options.Host.Pinned = cfg.Pinned
	options.Host.StateDir = appdir.State()
	options.Host.Secrets, options.Host.SecretName = r.options.Redactor.Secrets, r.options.Redactor.GetName
	for _, server := range cfg.Servers {
		if options.RequireServers && server.Required {
			options.Host.Required = append(options.Host.Required, server.Name)
		}
	}
	instructions, notices := cfg.LoadInstructions()
	for _, notice := range notices {
		r.options.Log("patchbay: " + notice)
	}
	options.Host.Instructions = instructions
	options.Host.WorkingDirectory, _ = os.Getwd()
	options.Model.ConfigModel = cfg.Model
	options.Model.ConfigToolCalls = cfg.ToolCalls
	options.Host.NoScripts = cfg.Scripts.IsDisabled()
	options.Model.Getenv = r.Getenv
	return &Session{Hub: h, Options: options, baseURLProvider: parseProviderName(options.Model.Model)}
}

// NewHost returns a Host whose conversations start with model.
func (s *Session) NewHost(model llm.Model) *patchbay.Host {
	return patchbay.New(s.Hub, model, &s.Options.Host)
}

// ChooseDefaultModel selects the model from the flags and the config. If the local model must be
// downloaded, it calls confirm, which may be nil, and writes progress to progress.
func (s *Session) ChooseDefaultModel(
	ctx context.Context, progress io.Writer, confirm func(question string) bool,
) (*provider.Choice, error) {
	options := s.Options.Model
	options.Progress, options.Confirm = progress, confirm
	return s.chooseModel(ctx, options)
}

// OpenModel returns the model that spec names, or the default model if spec is empty, without prompting.
// The model is valid until Close.
func (s *Session) OpenModel(ctx context.Context, spec string) (llm.Model, error) {
	options := s.Options.Model
	options.Model = cmp.Or(spec, options.Model)
	s.mu.Lock()
	options.OpenChoices = s.choices
	if spec != "" && parseProviderName(spec) != s.baseURLProvider {
		options.BaseURL = "" // one provider's API key must not be sent to another's URL
	}
	s.mu.Unlock()
	choice, err := s.chooseModel(ctx, options)
	if err != nil {
		return nil, err
	}
	return choice.Model, nil
}

func (s *Session) chooseModel(ctx context.Context, options provider.Options) (*provider.Choice, error) {
	choice, err := provider.Choose(ctx, options)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choices = append(s.choices, choice)
	if options.BaseURL != "" {
		s.baseURLProvider = parseProviderName(choice.Model.Info().Name)
	}
	return choice, nil
}

// parseProviderName returns the PROVIDER of a PROVIDER/NAME spec.
func parseProviderName(spec string) string {
	name, _, _ := strings.Cut(spec, "/")
	return name
}

// Close closes the hub and every model that the Session opened.
func (s *Session) Close() {
	s.Hub.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, choice := range s.choices {
		choice.Close()
	}
}
