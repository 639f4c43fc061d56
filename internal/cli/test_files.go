package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/testrunner"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A testSuite is a test file and its snapshot, which may be nil.
type testSuite struct {
	path     string
	file     *testrunner.File
	snapshot *testrunner.Snapshot
}

// runFiles validates every file before it runs the first.
func (t *testCommand) runFiles(ctx context.Context, paths []string) error {
	var suites []testSuite
	caseCount := 0
	for _, path := range paths {
		file, err := testrunner.LoadFile(path)
		if err != nil {
			return wrapUsageError(err)
		}
		snapshot, err := t.loadSnapshot(file.Snapshot)
		if err != nil {
			return err
		}
		file.Cases = slices.DeleteFunc(file.Cases, func(c testrunner.Case) bool {
			return !t.filter.MatchString(string(c.Name))
		})
		caseCount += len(file.Cases)
		suites = append(suites, testSuite{path, file, snapshot})
	}
	if t.update && !slices.ContainsFunc(suites, func(suite testSuite) bool { return suite.snapshot != nil }) {
		return newNoSnapshotError()
	}
	if t.filterSource != "" && caseCount == 0 {
		return usageErrorf("--run %q matches no case", t.filterSource)
	}
	for _, suite := range suites {
		if err := t.runSuite(ctx, suite); err != nil {
			return fmt.Errorf("%s: %w", suite.path, err)
		}
	}
	return nil
}

func (t *testCommand) runSuite(ctx context.Context, suite testSuite) error {
	c, options := t.cli, t.baseOptions
	options.BaseWith, options.BaseWithDir = suite.file.With, suite.file.Dir
	if suite.file.Config != "" {
		options.ConfigFiles = append([]string{suite.file.Config}, options.ConfigFiles...)
	}
	t.setOptions(options)
	session, err := c.openSession(&t.model, hub.Options{})
	if err != nil {
		return err
	}
	defer session.Close()
	if len(session.Hub.Servers()) == 0 {
		return usageErrorf(`there are no servers: add "with" or "config" to the file, or pass --with`)
	}
	c.logServerWarnings(session.Hub)
	report := func(result testrunner.Result) {
		result.Suite = suite.path
		if ctx.Err() == nil {
			t.reportResult(result)
		}
	}
	// The snapshot precedes the cases, which may change a server's lists.
	if suite.snapshot != nil {
		report(suite.snapshot.Run(ctx, session.Hub, t.update, c.redactor.JSON))
	}
	runner := testrunner.Runner{Hub: session.Hub, Callbacks: c.newUserCallbacks()}
	runner.Callbacks.Progress = nil
	if !t.noModel {
		runner.RunPrompt = t.newPromptFunc(ctx, session)
	}
	for _, testCase := range suite.file.Cases {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		report(runner.RunCase(ctx, testCase))
	}
	return nil
}

// newPromptFunc returns a function that runs a task with the approval of `run`. Its first call selects the model.
func (t *testCommand) newPromptFunc(ctx context.Context, session *app.Session) testrunner.PromptFunc {
	c := t.cli
	getHost := sync.OnceValues(func() (*patchbay.Host, error) {
		choice, err := session.ChooseDefaultModel(ctx, c.Err, nil)
		if err != nil {
			return nil, fmt.Errorf("%w\n--no-model skips the cases that need a model", err)
		}
		c.logf("model: %s (%s)", choice.Model.Info().Name, choice.Reason)
		return session.NewHost(choice.Model), nil
	})
	return func(ctx context.Context, prompt string, onEvent func(agent.Event)) (string, error) {
		host, err := getHost()
		if err != nil {
			return "", err
		}
		view := &runView{cli: c, terminal: console.Open(), printer: console.NewPrinter(c.Err, nil, false)}
		defer view.close()
		callbacks := view.newCallbacks()
		callbacks.Event = onEvent
		conversation := host.Start()
		defer conversation.Close()
		return conversation.Send(ctx, callbacks, llm.Message{Role: llm.RoleUser, Text: prompt})
	}
}
