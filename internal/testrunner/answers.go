package testrunner

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
)

// newReplayCallbacks returns callbacks that answer an input request with the matching saved answer in answered. Each
// saved answer is used once. A request with no match is passed to r.Callbacks.
func (r *Replayer) newReplayCallbacks(call agent.Event, answeredEvents []agent.Event) hub.Callbacks {
	var mu sync.Mutex
	findAnswer := func(params json.RawMessage, consume bool) json.RawMessage {
		mu.Lock()
		defer mu.Unlock()
		for i, event := range answeredEvents {
			if r.Ignore.diff(nil, normalizeResult(event.Arguments), normalizeResult(r.redactJSON(params))) == nil {
				if consume {
					answeredEvents = slices.Delete(answeredEvents, i, i+1)
				}
				return event.Result
			}
		}
		return nil
	}
	return hub.Callbacks{
		Approve: func(ctx context.Context, approval hub.Approval) (bool, error) {
			// An approval that is not for the call is for sampling, which uses no tokens if its answer is saved.
			if approval.Tool != call.Tool && !approval.ByRule && findAnswer(approval.Arguments, false) != nil {
				return true, nil
			}
			return r.Callbacks.Approve(ctx, approval)
		},
		Ask: func(ctx context.Context, request hub.InputRequest) (json.RawMessage, error) {
			if answer := findAnswer(request.Params, true); answer != nil {
				return answer, nil
			}
			return r.Callbacks.Ask(ctx, request)
		},
	}
}
