package testrunner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/timing"
)

// A PromptFunc runs prompt in a new conversation, passes its events to onEvent serially, and returns the answer.
type PromptFunc func(ctx context.Context, prompt string, onEvent func(agent.Event)) (answer string, err error)

// A Runner runs the cases of one file against Hub, whose servers keep their state from one case to the next.
type Runner struct {
	Hub *hub.Hub
	// Callbacks answer the servers' input requests in direct cases.
	Callbacks hub.Callbacks
	// RunPrompt is nil if the cases that need a model are skipped.
	RunPrompt PromptFunc

	tools []hub.Tool // the last listing that findTool fetched
}

// RunCase runs every repetition of c, and returns a Result without a Suite.
func (r *Runner) RunCase(ctx context.Context, c Case) Result {
	if c.Prompt != "" && r.RunPrompt == nil {
		return Result{Name: string(c.Name), Verdict: Skipped, Detail: "it needs a model"}
	}
	return runTest(r.Hub, "", string(c.Name), func(result *Result) {
		for range *c.Repeat {
			run, err := r.runOnce(ctx, c, result)
			if errors.Is(err, hub.ErrDryRun) {
				result.Verdict, result.Detail = Skipped, "this is a dry run"
				return
			} else if err != nil {
				result.addFailures(Failure{Message: err.Error()})
				return
			}
			result.Runs = append(result.Runs, run)
		}
		summarizeRuns(c, result)
	})
}

// runTest calls test with a Result that has passed so far. It adds the duration and, on a failure, server's stderr.
func runTest(h *hub.Hub, server, name string, test func(*Result)) Result {
	result, start := Result{Suite: server, Name: name, Verdict: Passed}, time.Now()
	stderr := doctor.CaptureStderr(h, server)
	defer stderr.Stop()
	test(&result)
	result.DurationMS = timing.MillisecondsSince(start)
	if result.Verdict == Failed {
		result.Stderr = stderr.WaitForLines()
	}
	return result
}

// runOnce runs one repetition of c, and adds its warnings to result. An error means that c cannot run at all.
func (r *Runner) runOnce(ctx context.Context, c Case, result *Result) (Run, error) {
	if c.Prompt != "" {
		return r.runModelCase(ctx, c, result)
	}
	actual, findings, err := r.sendRequest(ctx, c)
	if err != nil {
		return Run{}, err
	}
	run := Run{Verdict: Passed, Failures: c.Expect.checkOutput(actual)}
	for _, finding := range findings {
		if finding.Subject == doctor.SubjectOutputSchema {
			run.Failures = append(run.Failures, Failure{Message: finding.Message, Next: finding.Next})
		} else {
			result.addWarning("%s", finding.Message)
		}
	}
	if run.Failures != nil {
		run.Verdict = Failed
	}
	return run, nil
}

// summarizeRuns sets the verdict and the detail of result from its Runs and c.PassRate.
func summarizeRuns(c Case, result *Result) {
	counts, stepCount, tokenCount := map[Verdict]int{}, 0, 0
	for _, run := range result.Runs {
		counts[run.Verdict]++
		stepCount += run.Steps
		tokenCount += run.Tokens
	}
	runCount := float64(len(result.Runs))
	if float64(counts[Passed])/runCount < *c.PassRate {
		for _, run := range result.Runs {
			result.addFailures(run.Failures...)
		}
		if float64(counts[Passed]+counts[Unapproved])/runCount >= *c.PassRate {
			result.Verdict = Unapproved
		}
	}
	if c.Prompt == "" && len(result.Runs) == 1 {
		result.Runs = nil
		return
	}
	result.Detail = fmt.Sprintf("%d/%d runs passed, %.4g%% required", counts[Passed], len(result.Runs), 100**c.PassRate)
	if c.Prompt != "" {
		result.Detail += fmt.Sprintf("; %.3g steps and %.0f tokens per run",
			float64(stepCount)/runCount, float64(tokenCount)/runCount)
	}
}
