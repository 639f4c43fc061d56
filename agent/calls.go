package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/timing"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A Toolbox provides the tools that the model can call.
type Toolbox interface {
	// ListTools returns the system prompt and the tools for the next request. An error ends the task.
	ListTools(ctx context.Context) (system string, tools []llm.Tool, err error)
	// Resolve maps a call to a job without blocking. Its error is sent to the model as the call's result.
	Resolve(name string, arguments json.RawMessage) (Job, error)
}

// TurnHooks is an optional interface of a Toolbox that treats the calls of one turn as a unit.
type TurnHooks interface {
	// BeginTurn receives the ID, Server, Tool and Arguments of each valid call, in order, before any of them runs.
	BeginTurn(calls []Event)
	// EndTurn is called when every call has a result. Its messages are appended after the results.
	EndTurn() []llm.Message
}

// A Job is a call that is ready to run.
type Job struct {
	Server, Tool string
	Arguments    json.RawMessage
	// Invalid is set if Run only reports that the call is invalid.
	Invalid bool
	// ReadOnly reports whether the job changes nothing; nil means that it may change something.
	// The jobs of one Server that are not read-only run in the model's order.
	ReadOnly func(ctx context.Context) bool
	// Run executes the job. call is its EventCall. It must return soon after ctx is done.
	Run func(ctx context.Context, call Event) Result
}

// A Result is the output of a job.
type Result struct {
	Outcome Outcome // OutcomeOK when empty
	// Text and Images are sent to the model.
	Text   string
	Images []llm.Image
	// Raw and Definition, both optional, are copied into the EventResult.
	Raw, Definition json.RawMessage
}

// The results that the model receives for a call that was interrupted.
const (
	NotRun         = "This call did not run: the task was stopped first."
	UnknownOutcome = "The outcome of this call is unknown: the task was stopped while it ran, " +
		"so it may or may not have taken effect. Check before you repeat it."
)

// runCalls runs the calls of one turn concurrently, and returns their results in order.
func (a *Agent) runCalls(ctx context.Context, step Event, calls []llm.Call, detector *loopDetector) []llm.Message {
	results := make([]llm.Message, len(calls))
	writesDone := map[string]chan struct{}{} // by server; closed when its writes up to here have finished
	var group sync.WaitGroup
	jobs, events := a.beginTurn(step, calls)
	for i, call := range calls {
		job, event := jobs[i], events[i]
		run := func() { results[i] = a.runJob(ctx, event, call, job, detector) }
		previousDone, done := writesDone[job.Server], make(chan struct{})
		writesDone[job.Server] = done
		group.Go(func() {
			defer close(done)
			readOnly := len(calls) > 1 && job.ReadOnly != nil && job.ReadOnly(ctx)
			if readOnly {
				group.Go(run)
			}
			if previousDone != nil {
				<-previousDone
			}
			if !readOnly {
				run()
			}
		})
	}
	group.Wait()
	return results
}

// beginTurn resolves calls, and returns the job and the event of each.
func (a *Agent) beginTurn(step Event, calls []llm.Call) (jobs []Job, events []Event) {
	var validCalls []Event
	for i, call := range calls {
		job, err := a.resolveCall(call)
		if err != nil {
			job.Tool, job.Invalid = cmp.Or(job.Tool, call.Name), true
			job.Run = func(context.Context, Event) Result { return Result{Outcome: OutcomeInvalid, Text: err.Error()} }
		}
		event := Event{
			ID: formatCallID(step.ID, i), Step: step.Step, Server: job.Server, Tool: job.Tool, Arguments: job.Arguments,
		}
		jobs, events = append(jobs, job), append(events, event)
		if !job.Invalid {
			validCalls = append(validCalls, event)
		}
	}
	if hooks, ok := a.Tools.(TurnHooks); ok {
		hooks.BeginTurn(validCalls)
	}
	return jobs, events
}

func formatCallID(stepID string, index int) string { return fmt.Sprintf("%s.%d", stepID, index+1) }

func (a *Agent) resolveCall(call llm.Call) (Job, error) {
	if call.Truncated {
		return Job{}, errors.New("the token limit truncated this call, so it did not run; send it again, shorter or in parts")
	}
	arguments, err := parseArguments(call.Arguments)
	if err != nil {
		return Job{}, err
	}
	job, err := a.Tools.Resolve(call.Name, arguments)
	if job.Arguments == nil {
		job.Arguments = arguments
	}
	return job, err
}

// parseArguments returns the JSON object that text is, or that it encodes as a JSON string.
func parseArguments(text string) (json.RawMessage, error) {
	arguments := json.RawMessage(strings.TrimSpace(text))
	if decoded := []byte(rawjson.String(arguments)); rawjson.IsObject(decoded) {
		arguments = decoded
	}
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}"), nil
	}
	if err := rawjson.Check(arguments); errors.Is(err, rawjson.ErrDepth) {
		return nil, fmt.Errorf("the call did not run: %w", err)
	}
	err := json.Unmarshal(arguments, &struct{}{})
	switch {
	case err == nil:
		return arguments, nil
	case json.Valid(arguments):
		return nil, errors.New("the arguments must be one JSON object, so the call did not run; send it again")
	}
	return nil, fmt.Errorf("the arguments are not valid JSON (%w), so the call did not run; send it again", err)
}

func (a *Agent) runJob(ctx context.Context, event Event, call llm.Call, job Job, detector *loopDetector) llm.Message {
	start := time.Now()
	event.Type = EventCall
	a.emit(event)
	result := Result{Outcome: OutcomeSkipped, Text: NotRun}
	if ctx.Err() == nil {
		result = job.Run(ctx, event)
	}
	result.Outcome = cmp.Or(result.Outcome, OutcomeOK)
	message := newResultMessage(call, result.Text+detector.recordResult(call, result), result.Outcome)
	message.Images = result.Images

	event.Type, event.Outcome, event.Message = EventResult, result.Outcome, &message
	event.Result, event.Definition = result.Raw, result.Definition
	event.DurationMS, event.Bytes = timing.MillisecondsSince(start), cmp.Or(len(result.Raw), len(result.Text))
	a.emit(event)
	return message
}

func newResultMessage(call llm.Call, text string, outcome Outcome) llm.Message {
	message := llm.Message{Role: llm.RoleTool, CallID: call.ID, Name: call.Name, Text: text}
	message.IsError = outcome != OutcomeOK
	message.NoRetry = message.IsError && outcome != OutcomeError && outcome != OutcomeInvalid
	return message
}
