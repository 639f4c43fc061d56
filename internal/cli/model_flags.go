package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

// modelFlags contains the flags of the commands that use a model.
type modelFlags struct {
	session        app.SessionOptions // most flags are bound directly to its fields
	temperature    float64
	continueLatest bool
	resumeID       string
	isSet          func(flag string) bool
}

// registerAll adds the model flags and the flags that select a saved conversation.
func (f *modelFlags) registerAll(cmd *cobra.Command) {
	f.registerModel(cmd)
	cmd.Flags().BoolVarP(&f.continueLatest, "continue", "c", false, "resume the latest conversation of this directory")
	cmd.Flags().StringVar(&f.resumeID, "resume", "", "resume the conversation with this `ID`")
	cmd.MarkFlagsMutuallyExclusive("continue", "resume")
	_ = cmd.RegisterFlagCompletionFunc("resume", completeConversations)
}

func (f *modelFlags) registerModel(cmd *cobra.Command) {
	flags, model, host := cmd.Flags(), &f.session.Model, &f.session.Host
	flags.StringVarP(&model.Model, "model", "m", "", "use this model: `PROVIDER/NAME`, a provider alone, or local")
	flags.StringVar(&model.BaseURL, "base-url", "", "the base `URL` of the model's API")
	flags.Float64Var(&f.temperature, "temperature", 0, "the sampling temperature; sent only if set")
	flags.StringVar(&model.Thinking, "thinking", "",
		"the reasoning effort: `LEVEL` is one of "+strings.Join(provider.ThinkingLevels(), ", "))
	flags.StringVar(&model.ToolCalls, "tool-calls", "",
		"how the model calls tools: `MODE` is one of "+strings.Join(provider.ToolCallModes(), ", "))
	flags.StringVar(&host.System, "system", "", "add `TEXT` to the system prompt")
	flags.IntVar(&host.MaxSteps, "max-steps", agent.DefaultMaxSteps, "stop a task after `N` replies from the model")
	flags.IntVar(&host.MaxTokens, "max-tokens", 0, "stop a task once it has used `N` input and output tokens")
	flags.BoolVar(&host.NoSave, "no-save", false, "do not save the conversation")
	f.isSet = flags.Changed
	registerFlagChoices(cmd, "model", provider.DefaultModels())
	registerFlagChoices(cmd, "thinking", provider.ThinkingLevels())
	registerFlagChoices(cmd, "tool-calls", provider.ToolCallModes())
}

// isResuming reports whether the flags select a saved conversation.
func (f *modelFlags) isResuming() bool { return f.continueLatest || f.resumeID != "" }

// openConversation resumes the conversation that the flags select, or starts a new one.
func (f *modelFlags) openConversation(host *patchbay.Host) (*patchbay.Conversation, error) {
	if !f.isResuming() {
		return host.Start(), nil
	}
	conversation, err := host.Resume(f.resumeID)
	return conversation, wrapUsageErrorIf(err, patchbay.ErrNotFound)
}

// openSession validates flags and opens the hub. It selects no model and starts no server.
func (c *CLI) openSession(flags *modelFlags, hubOptions hub.Options) (*app.Session, error) {
	if flags.session.Host.MaxSteps < 1 {
		return nil, usageErrorf("--max-steps must be at least 1")
	}
	if flags.isSet("max-tokens") && flags.session.Host.MaxTokens < 1 {
		return nil, usageErrorf("--max-tokens must be at least 1")
	}
	if flags.isSet("resume") && flags.resumeID == "" {
		return nil, usageErrorf("--resume needs an id; `patchbay history` lists them")
	}
	if flags.isSet("temperature") {
		flags.session.Model.Temperature = &flags.temperature
	}
	if err := c.askTrustForKey(); err != nil {
		return nil, err
	}
	hubOptions.Elicitation, hubOptions.Sampling = true, true
	h, err := c.openHub(hubOptions)
	if err != nil {
		return nil, err
	}
	return c.runtime.NewSession(h, flags.session), nil
}

// A hostSession is a Session whose default model has been selected.
type hostSession struct {
	*app.Session
	host   *patchbay.Host
	choice *provider.Choice
}

// openHost opens a session and selects its model, which may prompt before it downloads the local model.
func (c *CLI) openHost(ctx context.Context, flags *modelFlags) (*hostSession, error) {
	session, err := c.openSession(flags, hub.Options{})
	if err != nil {
		return nil, err
	}
	var confirm func(question string) bool
	if terminal := console.Open(); terminal != nil {
		defer terminal.Close()
		confirm = func(question string) bool {
			confirmed, _ := terminal.Confirm(ctx, question)
			return confirmed
		}
	}
	choice, err := session.ChooseDefaultModel(ctx, c.Err, confirm)
	if err != nil {
		session.Close()
		return nil, wrapUsageErrorIf(err, provider.ErrUsage)
	}
	return &hostSession{Session: session, host: session.NewHost(choice.Model), choice: choice}, nil
}
