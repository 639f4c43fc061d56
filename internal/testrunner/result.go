package testrunner

import (
	"fmt"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/tooldiff"
)

// Passed is the Verdict of a test that has no failure. A test may also be Failed, Unapproved or Skipped.
const Passed Verdict = "passed"

// A Result is the outcome of one case, check or snapshot.
type Result struct {
	Suite      string    `json:"suite"` // the test file, or the server that was checked
	Name       string    `json:"name"`
	Verdict    Verdict   `json:"verdict"`
	Detail     string    `json:"detail,omitempty"` // such as the pass rate, or the reason for skipping
	DurationMS float64   `json:"ms"`
	Failures   []Failure `json:"failures,omitempty"`
	Warnings   []string  `json:"warnings,omitempty"`
	// Stderr contains the lines that the servers wrote during a test that failed.
	Stderr  []string          `json:"stderr,omitempty"`
	Changes []tooldiff.Change `json:"changes,omitempty"` // of a snapshot
	Runs    []Run             `json:"runs,omitempty"`    // of a case that is repeated or uses a model
	// UnapprovedTools names the tools whose calls by the model were rejected.
	UnapprovedTools []string `json:"unapprovedTools,omitempty"`
}

// A Run is one repetition of a case.
type Run struct {
	Verdict  Verdict   `json:"verdict"`
	Steps    int       `json:"steps,omitempty"`
	Tokens   int       `json:"tokens,omitempty"`
	Calls    []string  `json:"calls,omitempty"`
	Answer   string    `json:"answer,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// A Failure is an assertion or a check that does not hold.
type Failure struct {
	Message  string `json:"message"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	Next     string `json:"next,omitempty"`
}

func (r *Result) addFailures(failures ...Failure) {
	for _, failure := range failures {
		r.Verdict = Failed
		if !slices.Contains(r.Failures, failure) {
			r.Failures = append(r.Failures, failure)
		}
	}
}

func (r *Result) addWarning(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// addFindings adds each error among findings as a failure, and each warning as a warning. prefix starts each message.
func (r *Result) addFindings(prefix string, findings []doctor.Finding) {
	for _, finding := range findings {
		if finding.Level == doctor.Error {
			r.addFailures(Failure{Message: prefix + finding.Message, Next: finding.Next})
		} else {
			r.addWarning("%s%s", prefix, finding.Message)
		}
	}
}

// CountVerdicts returns the number of results that have each verdict.
func CountVerdicts(results []Result) map[Verdict]int {
	counts := map[Verdict]int{}
	for _, result := range results {
		counts[result.Verdict]++
	}
	return counts
}
