// Package testrunner tests servers. It runs test files, compares snapshots of definitions, checks the protocol, and
// replays the calls of a saved conversation.
package testrunner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Verdict is the outcome of one replayed call or one test.
type Verdict string

// The verdicts.
const (
	Same       Verdict = "same"
	Differs    Verdict = "differs"
	Failed     Verdict = "failed"     // the call returned no result
	Unapproved Verdict = "unapproved" // not sent because it was not approved
	Skipped    Verdict = "skipped"    // not sent because of a dry run, or because no result was saved
)

// A Report describes one replayed call.
type Report struct {
	Server      string          `json:"server"`
	Tool        string          `json:"tool"`
	Arguments   json.RawMessage `json:"arguments"`
	Verdict     Verdict         `json:"verdict"`
	Reason      string          `json:"reason,omitempty"`
	Differences []Difference    `json:"differences,omitempty"`
}

// A Replayer repeats calls through Hub. Rules and approval apply as they do to a model's calls.
type Replayer struct {
	Hub       *hub.Hub
	Callbacks hub.Callbacks // Approve and Ask must be set
	// Ignore applies to results. Only a field that starts with "definition" applies to definitions.
	Ignore Ignore
	// Redact replaces credentials in new results, as was done in the saved results.
	Redact func(string) string
}

// Run sends the calls in events sequentially, in order of completion, and yields a Report for each, and then for
// each tool that was removed.
func (r *Replayer) Run(ctx context.Context, events []agent.Event) iter.Seq[Report] {
	return func(yield func(Report) bool) {
		comparedKeys := map[[3]string]bool{}         // a changed definition is reported once
		answeredEvents := map[string][]agent.Event{} // by call ID
		for _, event := range events {
			if (event.Type == agent.EventQuestion || event.Type == agent.EventSampling) && event.Result != nil {
				answeredEvents[event.ID] = append(answeredEvents[event.ID], event)
			}
		}
		for _, saved := range CollectCalls(events) {
			definition := [3]string{saved.Server, saved.Tool, string(saved.Definition)}
			report := r.replayCall(ctx, saved, r.newReplayCallbacks(saved, answeredEvents[saved.ID]),
				!comparedKeys[definition])
			comparedKeys[definition] = comparedKeys[definition] || saved.Result != nil
			if ctx.Err() != nil || !yield(report) {
				return
			}
		}
		for _, report := range r.findRemovedTools(ctx, events) {
			if !yield(report) {
				return
			}
		}
	}
}

// CollectCalls returns the result event of each server call in events. An interrupted call has OutcomeUnknown.
func CollectCalls(events []agent.Event) []agent.Event {
	var calls []agent.Event
	for _, event := range history.CloseOpenCalls(events) {
		if event.Type == agent.EventResult && event.Server != "" {
			calls = append(calls, event)
		}
	}
	return calls
}

func (r *Replayer) replayCall(
	ctx context.Context, saved agent.Event, callbacks hub.Callbacks, withDefinition bool,
) Report {
	report := Report{Server: saved.Server, Tool: saved.Tool, Arguments: saved.Arguments, Verdict: Same}
	if saved.Result == nil {
		report.Verdict, report.Reason = Skipped, "it had no result then ("+string(saved.Outcome)+")"
		return report
	}
	tool, err := r.Hub.Tool(ctx, saved.Server, saved.Tool)
	if err == nil && withDefinition && saved.Definition != nil {
		ignore := r.Ignore.forDefinitions()
		report.Differences = ignore.diff([]string{"definition"}, saved.Definition, r.redactJSON(tool.Raw))
	}
	if err == nil {
		var result []byte
		result, err = r.callTool(ctx, saved, callbacks)
		if err == nil {
			differences := r.Ignore.diff([]string{"result"}, normalizeResult(saved.Result), normalizeResult(result))
			report.Differences = append(report.Differences, differences...)
		}
	}
	switch {
	case errors.Is(err, hub.ErrUnapproved), errors.Is(err, hub.ErrDeclined):
		report.Verdict = Unapproved
	case errors.Is(err, hub.ErrDryRun):
		report.Verdict = Skipped
	case err != nil:
		report.Verdict = Failed
	}
	if err != nil {
		report.Reason = r.Redact(err.Error())
	}
	if report.Differences != nil {
		report.Verdict = Differs
	}
	return report
}

func (r *Replayer) callTool(ctx context.Context, saved agent.Event, callbacks hub.Callbacks) ([]byte, error) {
	result, err := r.Hub.Call(ctx, hub.Call{
		Server: saved.Server, Tool: saved.Tool, Arguments: saved.Arguments, Callbacks: callbacks,
	})
	if rpc, ok := errors.AsType[*hub.RPCError](err); ok {
		result, err = rawjson.Set(nil, "error", rpc.JSON()), nil
	}
	return r.redactJSON(result), err
}

// redactJSON returns data as valid UTF-8 with credentials redacted, as a conversation file stores it.
func (r *Replayer) redactJSON(data []byte) []byte {
	return rawjson.MapStrings(bytes.ToValidUTF8(data, []byte("\ufffd")), r.Redact)
}

// normalizeResult removes _meta and the members of result that have their default value.
func normalizeResult(result []byte) []byte {
	members := rawjson.Members(result).Set("_meta", nil)
	for key, defaultValue := range map[string]string{"isError": "false", "resultType": `"complete"`} {
		if string(members.Get(key)) == defaultValue {
			members = members.Set(key, nil)
		}
	}
	return members.JSON()
}
