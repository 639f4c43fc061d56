package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/testrunner"
)

// A testReport is what `test --json` prints.
type testReport struct {
	Passed     int                 `json:"passed"`
	Failed     int                 `json:"failed"`
	Unapproved int                 `json:"unapproved"`
	Skipped    int                 `json:"skipped"`
	Results    []testrunner.Result `json:"results"`
}

// reportResult records result and, without --json, prints it.
func (t *testCommand) reportResult(result testrunner.Result) {
	// Redaction precedes formatting, which may truncate or escape a credential.
	var redacted testrunner.Result
	err := json.Unmarshal(t.cli.redactor.JSON(rawjson.Marshal(result)), &redacted)
	output := console.FormatTestResult(redacted)
	if len(t.results) == 0 || t.results[len(t.results)-1].Suite != redacted.Suite {
		output = redacted.Suite + "\n" + output
	}
	t.results = append(t.results, redacted)
	if err == nil && !t.cli.jsonOutput {
		err = t.cli.printSanitized(output)
	}
	t.writeErr = cmp.Or(t.writeErr, err)
}

// reportSummary prints the totals, writes the reports, and returns the error that sets the exit status.
func (t *testCommand) reportSummary() error {
	counts := testrunner.CountVerdicts(t.results)
	var parts, unapprovedTools []string
	for _, verdict := range []testrunner.Verdict{
		testrunner.Passed, testrunner.Failed, testrunner.Unapproved, testrunner.Skipped,
	} {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprint(counts[verdict], " ", verdict))
		}
	}
	for _, result := range t.results {
		unapprovedTools = append(unapprovedTools, result.UnapprovedTools...)
	}
	summary := strings.Join(parts, ", ")
	if t.cli.jsonOutput {
		summary = string(rawjson.Marshal(testReport{
			Passed: counts[testrunner.Passed], Failed: counts[testrunner.Failed],
			Unapproved: counts[testrunner.Unapproved], Skipped: counts[testrunner.Skipped], Results: t.results,
		}))
	}
	err := cmp.Or(t.writeErr, t.cli.printText(summary), t.writeJUnit())
	switch {
	case err != nil:
		return err
	case counts[testrunner.Failed] > 0:
		return &exitError{status: statusFailed}
	case counts[testrunner.Unapproved] > 0:
		return newUnapprovedError(unapprovedTools...)
	}
	return nil
}

func (t *testCommand) writeJUnit() error {
	if t.junitPath == "" {
		return nil
	}
	data, err := testrunner.EncodeJUnit(t.results, console.FormatTestResult)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(t.junitPath), 0o750); err != nil {
		return err
	}
	return os.WriteFile(t.junitPath, data, 0o666)
}
