package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

func newScriptCommand(c *CLI) *cobra.Command {
	var requiredCalls []string
	cmd := &cobra.Command{
		Use:   "script FILE [NAME=VALUE]...",
		Short: "Run JavaScript that calls tools, with no model",
		Long: `Run JavaScript that calls tools, with no model, and print its return value: a string
as it is, and any other value as JSON. The pairs are in the script's args. A FILE of -
is stdin. "patchbay tools --types" prints the declarations.

Rules and approval apply to each call as in "patchbay run". The exit status is 1 if the
script throws, 2 if it is invalid, 3 if a call lacked approval, and 4 if a server's last
write failed or --require matched no successful call.`,
		Example: `  echo 'return await tools.demo.add({a: 2, b: 3})' | patchbay script --with demo -
  patchbay script --config examples/triage/patchbay.json examples/triage/triage.js repo=acme/shop`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.runScript(cmd.Context(), args[0], args[1:], requiredCalls)
		},
	}
	cmd.Flags().StringArrayVar(&requiredCalls, "require", nil,
		"exit with status 4 unless a call that matches `PATTERN` succeeded (repeatable)")
	return cmd
}

func (c *CLI) runScript(ctx context.Context, path string, pairs, requiredCalls []string) error {
	file, err := c.readScript(path)
	if err != nil {
		return wrapUsageError(err)
	}
	args, err := buildScriptArgs(file.Header, pairs)
	if err != nil {
		return usageErrorf("%s: %w", path, err)
	}
	h, err := c.openHub(hub.Options{DisableListWatch: true, Elicitation: true})
	if err != nil {
		return err
	}
	defer h.Close()

	view := c.newRunView(h)
	callbacks := view.newCallbacks()
	callbacks.Event = func(event agent.Event) {
		if event.Type == agent.EventLog && !c.jsonOutput {
			view.printLog(event)
		} else {
			view.handleEvent(event)
		}
	}
	host := patchbay.New(h, nil, &patchbay.Options{Secrets: c.redactor.Secrets, SecretName: c.redactor.GetName})
	value, err := host.RunScript(ctx, file.Source, args, callbacks)
	view.close()
	switch scriptErr, _ := errors.AsType[*script.Error](err); {
	case scriptErr != nil && scriptErr.IsSyntax:
		return usageErrorf("%s: %w", path, scriptErr)
	case err != nil && view.calls.unapprovedTools != nil:
		c.logf("patchbay: %s: %v", path, err)
		return view.calls.checkCompletion(nil)
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case !c.jsonOutput:
		err = c.printText(value)
	}
	if err := errors.Join(err, view.writeErr); err != nil {
		return err
	}
	return view.calls.checkCompletion(requiredCalls)
}

func (c *CLI) readScript(path string) (script.File, error) {
	if path == "-" {
		if err := c.claimStdin("the script"); err != nil {
			return script.File{}, err
		}
		return script.Read(c.In)
	}
	return script.ReadFile(path)
}

// buildScriptArgs converts pairs to the types in header. Without declared parameters, every value is a string.
func buildScriptArgs(header script.Header, pairs []string) ([]byte, error) {
	schema := []byte(header.Schema)
	if len(arguments.Names(schema)) == 0 {
		var properties rawjson.Object
		for _, pair := range pairs {
			name, _, _ := strings.Cut(pair, "=")
			properties = properties.Set(name, []byte(`{"type":"string"}`))
		}
		schema = rawjson.Set(schema, "properties", properties.JSON())
	}
	args, err := arguments.Build(schema, []byte("{}"), pairs)
	if err != nil {
		return nil, err
	}
	return header.CompleteArgs(args)
}

// printLog prints a script's console.log on stdout, and its console.error on stderr.
func (v *runView) printLog(event agent.Event) {
	if event.Error != "" {
		v.cli.logf("%s", event.Error)
		return
	}
	resume := v.printer.Pause()
	defer resume()
	if v.writeErr == nil {
		v.writeErr = v.cli.printText(event.Text + "\n")
	}
}
