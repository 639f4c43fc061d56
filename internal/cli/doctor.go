package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A diagnosis contains all findings, in the structure that --json prints.
type diagnosis struct {
	Config  []doctor.Finding `json:"config"`
	Servers []doctor.Report  `json:"servers"`
	Model   []doctor.Finding `json:"model"`
}

func newDoctorCommand(c *CLI) *cobra.Command {
	var model provider.Options
	cmd := &cobra.Command{
		Use:   "doctor [SERVER]",
		Short: "Diagnose the config, the servers and the model",
		Long: `Check the config, start each server, lint its tools against the model APIs, and verify the
model's API key without spending tokens. Each problem is reported with a next step.
With SERVER, only that server is checked. The exit status is 1 if any check fails.`,
		Example: `  patchbay doctor
  patchbay doctor github
  patchbay doctor --with "node server.mjs" --json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.runDoctor(cmd.Context(), model, args)
		},
	}
	cmd.Flags().StringVarP(&model.Model, "model", "m", "", "check this model: `PROVIDER/NAME`")
	cmd.Flags().StringVar(&model.BaseURL, "base-url", "", "the base `URL` of the model's API")
	registerFlagChoices(cmd, "model", provider.DefaultModels())
	return cmd
}

func (c *CLI) runDoctor(ctx context.Context, model provider.Options, args []string) error {
	result := diagnosis{Config: []doctor.Finding{}, Servers: []doctor.Report{}, Model: []doctor.Finding{}}
	if err := c.loadRuntime(); err != nil {
		result.Config = append(result.Config, doctor.Finding{
			Level:   doctor.Error,
			Subject: "file",
			Message: err.Error(),
			Next:    "correct that, and run `patchbay doctor` again",
		})
		return &exitError{statusUsage, c.printDiagnosis(result)}
	}
	cfg := *c.runtime.Config()
	result.Config = doctor.CheckConfig(&cfg)
	cfg.Servers = slices.Concat(cfg.Servers, cfg.DescribeScripts())
	if len(args) > 0 {
		entry, err := findConfiguredServer(&cfg, args[0])
		if err != nil {
			return errors.Join(err, c.printDiagnosis(result))
		}
		cfg.Servers = []config.Server{entry}
	}

	var modelCheck sync.WaitGroup
	model.ConfigModel, model.Getenv = cfg.Model, cfg.Getenv
	if len(args) == 0 || model.Model != "" {
		modelCheck.Go(func() { result.Model = append(result.Model, doctor.CheckModel(ctx, model)) })
	}
	err := c.checkServers(ctx, &cfg, &result)
	modelCheck.Wait()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if err := c.printDiagnosis(result); err != nil || !result.hasErrors() {
		return err
	}
	return &exitError{status: statusFailed}
}

// checkServers starts the servers of cfg and adds their reports, and the findings on its rules, to result.
func (c *CLI) checkServers(ctx context.Context, cfg *config.Config, result *diagnosis) error {
	// No tool is called. The hub gets no rules, because a deny rule would hide the tool that it is checked against.
	_, err := c.runtime.AddHook(func(candidate *config.Config) (func(), error) {
		// The runtime builds the server of the saved scripts, for which the config has no entry.
		candidate.Servers = slices.DeleteFunc(slices.Clone(cfg.Servers), func(entry config.Server) bool {
			return candidate.Server(entry.Name) == nil
		})
		candidate.Rules = nil
		return nil, nil
	})
	if err != nil {
		return err
	}
	h, err := c.openHub(hub.Options{DisableListWatch: true, Elicitation: true})
	if err != nil {
		return err
	}
	defer h.Close()
	reports, tools := doctor.CheckServers(ctx, h, cfg.Servers)
	for i, entry := range cfg.Servers {
		reports[i].Findings = append(reports[i].Findings, c.runtime.CheckCredentials(ctx, entry)...)
	}
	result.Servers = append(result.Servers, reports...)
	result.Config = append(result.Config, doctor.CheckRules(cfg, tools)...)
	return nil
}

func (d diagnosis) hasErrors() bool {
	findings := slices.Concat(d.Config, d.Model)
	for _, report := range d.Servers {
		findings = append(findings, report.Findings...)
	}
	return doctor.MaxLevel(findings) == doctor.Error
}

func (c *CLI) printDiagnosis(result diagnosis) error {
	if c.jsonOutput {
		return c.printText(string(c.redactor.JSON(rawjson.Marshal(result))))
	}
	symbols := map[doctor.Level]string{doctor.OK: "✓", doctor.Warning: "!", doctor.Error: "✗"}
	var output strings.Builder
	writeSection := func(title string, findings []doctor.Finding) {
		if len(findings) > 0 {
			output.WriteString(title + "\n")
		}
		for _, finding := range findings {
			message := strings.ReplaceAll(finding.Message, "\n", "\n    ")
			fmt.Fprintf(&output, "  %s %s: %s\n", symbols[finding.Level], finding.Subject, message)
			if finding.Next != "" {
				fmt.Fprintf(&output, "    → %s\n", finding.Next)
			}
		}
	}
	writeSection("config", result.Config)
	for _, report := range result.Servers {
		writeSection(fmt.Sprintf("%s (%s)", report.Name, report.Transport), report.Findings)
	}
	writeSection("model", result.Model)
	return c.printSanitized(output.String())
}
