package cli

import (
	"errors"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
)

// logCallProblems warns of the mistakes in tool and in result, which is nil if the call returned err. If the call
// failed, it also prints the lines that the server wrote to stderr during it.
func (c *CLI) logCallProblems(tool hub.Tool, result hub.Result, err error, stderr *doctor.StderrCapture) {
	findings := doctor.CheckDefinition(tool)
	if result != nil {
		findings = append(findings, doctor.CheckResult(tool, result)...)
	}
	for _, finding := range findings {
		c.logf("warning: %s.%s: %s", tool.Server, tool.Name, finding.Message)
	}
	if err == nil && !result.IsError() || c.trace {
		return
	}
	lines := stderr.WaitForLines()
	if failure, ok := errors.AsType[*hub.ServerError](err); ok && len(lines) <= len(failure.Stderr) {
		return // the error's message contains them
	}
	for _, line := range lines {
		c.logf("%s: stderr: %s", tool.Server, line)
	}
}
