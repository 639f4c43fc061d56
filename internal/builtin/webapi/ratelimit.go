package webapi

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/pflag"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// progressInterval is the time between progress notifications during a rate limit wait.
const progressInterval = time.Second

// callState is the state of one tool call, stored in its context.
type callState struct {
	caller builtin.Caller
	// waitBudget is the remaining time that the call may spend waiting for rate limits.
	waitBudget     time.Duration
	reportProgress func(message string)
}

type callStateKey struct{}

// getCallState returns the state in ctx, or an empty state outside a tool call.
func getCallState(ctx context.Context) *callState {
	if state, ok := ctx.Value(callStateKey{}).(*callState); ok {
		return state
	}
	return &callState{}
}

// AddMaxWaitFlag defines --max-wait. The default exceeds the window of a per-minute rate limit.
func AddMaxWaitFlag(flags *pflag.FlagSet) *time.Duration {
	return flags.Duration("max-wait", 65*time.Second, "maximum total time that one call waits for rate limits")
}

// AddCallMiddleware records the caller of each tool call and lets the call wait up to maxWait in total for rate
// limits. A caller that sent a progress token is notified during a wait, which resets its timeout.
func AddCallMiddleware(server *mcp.Server, maxWait time.Duration) {
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			call, ok := request.(*mcp.CallToolRequest)
			if !ok || call.Params == nil {
				return next(ctx, method, request)
			}
			progress := mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken()}
			state := &callState{caller: builtin.ParseCaller(call), waitBudget: maxWait}
			state.reportProgress = func(message string) {
				if progress.ProgressToken != nil {
					progress.Progress++
					progress.Message = message
					_ = call.Session.NotifyProgress(ctx, new(progress)) // notifications are best-effort
				}
			}
			return next(context.WithValue(ctx, callStateKey{}, state), method, request)
		}
	})
}

// waitForRateLimit sleeps for delay, or returns an error at once if delay exceeds the call's wait budget.
func waitForRateLimit(ctx context.Context, service string, delay time.Duration) error {
	if delay <= 0 {
		return nil
	}
	state := getCallState(ctx)
	if delay > state.waitBudget {
		return newRateLimitError(service, delay)
	}
	state.waitBudget -= delay
	for ; delay > 0; delay -= progressInterval {
		state.reportProgress(fmt.Sprintf("waiting %s for the %s rate limit", delay.Round(time.Second), service))
		if err := Sleep(ctx, min(delay, progressInterval)); err != nil {
			return err
		}
	}
	return nil
}

func newRateLimitError(service string, delay time.Duration) error {
	return fmt.Errorf("%s rate limit exceeded; it resets in %s: try again after %s",
		service, delay.Round(time.Second), time.Now().Add(delay).UTC().Format(time.RFC3339))
}

// Sleep waits for duration. It returns the cause of ctx if ctx is cancelled first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
