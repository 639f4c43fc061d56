package cli

import (
	"cmp"
	"context"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/testrunner"
)

// A testCommand is the flags and the state of `patchbay test`.
type testCommand struct {
	cli                     *CLI
	model                   modelFlags
	snapshotPath, junitPath string
	filterSource            string
	update, noModel         bool

	baseOptions app.Options // the global flags, to which each file adds its servers
	filter      *regexp.Regexp
	results     []testrunner.Result
	writeErr    error
}

func newTestCommand(c *CLI) *cobra.Command {
	t := &testCommand{cli: c, model: modelFlags{session: app.SessionOptions{RequireServers: true}}}
	cmd := &cobra.Command{
		Use:   "test [FILE]...",
		Short: "Test a server",
		Long: `Run the cases in each YAML FILE: direct calls, resources and prompts, which need no
model, and tasks for a model. With no FILE, check the selected servers' definitions
and protocol; these checks call only read-only tools.

The exit status is 1 if a test fails, 2 if a file is invalid, and 3 if a model's
call was not approved.`,
		Example: `  patchbay test --with "node server.mjs"
  patchbay test server.test.yaml --junit report.xml
  patchbay test --with "node server.mjs" --snapshot server.snapshot.json --update`,
		RunE: func(cmd *cobra.Command, args []string) error { return t.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&t.snapshotPath, "snapshot", "", "compare all definitions with this `FILE`")
	flags.BoolVar(&t.update, "update", false, "write the snapshot instead of comparing with it")
	flags.StringVar(&t.junitPath, "junit", "", "write a JUnit XML report to this `FILE`")
	flags.StringVar(&t.filterSource, "run", "", "run only the cases whose name matches this `REGEXP`")
	flags.BoolVar(&t.noModel, "no-model", false, "skip the cases that need a model")
	t.model.registerModel(cmd)
	_ = flags.MarkHidden("no-save") // a test's conversations are never saved
	return cmd
}

func (t *testCommand) run(ctx context.Context, paths []string) (err error) {
	t.baseOptions, t.model.session.Host.NoSave = t.cli.options, true
	t.filter, err = regexp.Compile(t.filterSource)
	switch {
	case err != nil:
		return usageErrorf("--run: %w", err)
	case t.filterSource != "" && len(paths) == 0:
		return usageErrorf("--run selects among the cases of a FILE, and there is none")
	case t.snapshotPath != "" && len(paths) > 1:
		return usageErrorf(`--snapshot applies to one FILE; give each file its own "snapshot" key`)
	case len(paths) == 0:
		err = t.checkServers(ctx)
	default:
		err = t.runFiles(ctx, paths)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return t.reportSummary()
}

// setOptions discards the runtime, so that the next hub is built from options.
func (t *testCommand) setOptions(options app.Options) {
	if t.cli.runtime != nil {
		t.cli.runtime.Close()
	}
	t.cli.options, t.cli.runtime = options, nil
}

// loadSnapshot returns the snapshot of --snapshot or else of defaultPath, or nil if both are empty.
func (t *testCommand) loadSnapshot(defaultPath string) (*testrunner.Snapshot, error) {
	path := cmp.Or(t.snapshotPath, defaultPath)
	if path == "" {
		return nil, nil
	}
	snapshot, err := testrunner.LoadSnapshot(path)
	return snapshot, wrapUsageError(err)
}

func newNoSnapshotError() error {
	return usageErrorf(`--update needs --snapshot FILE, or a test file with a "snapshot" key`)
}
