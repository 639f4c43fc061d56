package hub

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	defaultPollInterval = 500 * time.Millisecond
	minPollInterval     = 20 * time.Millisecond
	// maxPollFailures is the number of consecutive transport errors after which a task is abandoned.
	maxPollFailures = 4
	// taskCancelTimeout limits the wait for tasks/cancel, which delays the exit on Ctrl-C.
	taskCancelTimeout = time.Second
)

// A taskPoller follows one task until it reaches a terminal status.
type taskPoller struct {
	call          *call
	conn          *connection
	id            []byte
	state         rawjson.Object // the latest Task object
	notifications <-chan transport.Frame

	startTime    time.Time
	activityTime time.Time       // of the last change of state, progress notification or input response
	answeredKeys map[string]bool // of inputRequests
	// reportCount is the number of status messages reported as progress, or -1 once the server reports its own.
	reportCount int
}

// awaitTask polls task and returns its result. If the call fails or ctx is done first, it cancels the task.
func (c *call) awaitTask(ctx context.Context, conn *connection, task []byte) ([]byte, error) {
	p := &taskPoller{
		call: c, conn: conn, id: rawjson.Get(task, "taskId"), startTime: time.Now(), answeredKeys: map[string]bool{},
	}
	if !rawjson.IsString(p.id) {
		return nil, conn.wrapError(errors.New("returned a task without a taskId"))
	}
	if conn.isModern {
		c.declareTasks()
	}
	notifications, stop := conn.listeners.add(newListenerKey("taskId", p.id),
		newListenerKey("progressToken", c.requestID))
	defer stop()
	p.notifications = notifications
	p.setState(task)
	result, err := p.run(ctx)
	if err == nil {
		return result, nil
	}
	if !p.isTerminal() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), taskCancelTimeout)
		defer cancel()
		_, _ = p.sendRequest(ctx, "tasks/cancel", nil)
	}
	if errors.Is(err, transport.ErrNotSent) {
		// The tool has started, so the error must not permit a retry of the call.
		return nil, conn.wrapError(fmt.Errorf("the connection ended while task %s was running", p.id))
	}
	return nil, err
}

func (p *taskPoller) run(ctx context.Context) ([]byte, error) {
	// A new task that is already past "working" has no result or input requests yet, so it is polled at once.
	mustWait := p.getString("status") == "working"
	for failureCount := 0; ; mustWait = true {
		if mustWait {
			if err := p.awaitNextPoll(ctx); err != nil {
				return nil, err
			}
		}
		state, err := p.sendRequest(ctx, "tasks/get", nil)
		if err != nil {
			failureCount++
			if isRPCError(err) || failureCount == maxPollFailures || p.conn.transport.Context().Err() != nil {
				return nil, err
			}
			continue
		}
		failureCount = 0
		p.setState(state)
		handleState := p.handleLegacyState
		if p.conn.isModern {
			handleState = p.handleModernState
		}
		if result, err := handleState(ctx); result != nil || err != nil {
			return result, err
		}
	}
}

// handleModernState returns the task's outcome, or nil and nil if the task is still running.
func (p *taskPoller) handleModernState(ctx context.Context) ([]byte, error) {
	switch status := p.getString("status"); {
	case status == "working":
		return nil, nil
	case status == "input_required":
		return nil, p.answerInputRequests(ctx)
	case status == "completed" && rawjson.IsObject(p.state.Get("result")):
		return protocol.ModernResult("tools/call", rawjson.Members(p.state.Get("result"))).JSON(), nil
	case status == "failed" && rawjson.IsObject(p.state.Get("error")):
		return nil, ParseRPCError(p.state.Get("error"))
	}
	return nil, p.newStatusError()
}

// handleLegacyState is handleModernState for revision 2025-11-25, in which tasks/result
// blocks until the task ends and carries the server's input requests meanwhile.
func (p *taskPoller) handleLegacyState(ctx context.Context) ([]byte, error) {
	status := p.getString("status")
	if status == "working" {
		return nil, nil
	}
	if status != "completed" && status != "failed" && status != "input_required" {
		return nil, p.newStatusError()
	}
	result, err := p.sendRequest(ctx, "tasks/result", nil)
	switch {
	case err == nil:
		return protocol.WithoutMeta(rawjson.Members(result), protocol.MetaRelatedTask).JSON(), nil
	case status == "input_required" && errors.Is(err, errInactivityTimeout):
		return nil, nil // awaitNextPoll applies the timeouts of a task
	case status == "failed" && isRPCError(err) && !p.call.returnsToClient():
		return nil, fmt.Errorf("%w: %w", p.newStatusError(), err)
	}
	return nil, err
}

func (p *taskPoller) answerInputRequests(ctx context.Context) error {
	requests := slices.DeleteFunc(rawjson.Members(p.state.Get("inputRequests")), func(request rawjson.Member) bool {
		return p.answeredKeys[request.Key]
	})
	responses, err := p.call.resolveInputRequests(ctx, p.conn, requests)
	if err != nil || responses == nil {
		return err
	}
	for _, request := range requests {
		p.answeredKeys[request.Key] = true
	}
	p.activityTime = time.Now()
	_, err = p.sendRequest(ctx, "tasks/update", rawjson.Object{}.Set("inputResponses", responses))
	return err
}

// awaitNextPoll relays progress until the poll interval has passed or the server reports a new status. The default
// call timeout does not apply, since tasks exist for long operations, but a configured timeout and the TTL do.
func (p *taskPoller) awaitNextPoll(ctx context.Context) error {
	interval := max(cmp.Or(p.getDuration("pollIntervalMs", "pollInterval"), defaultPollInterval), minPollInterval)
	if timeout := p.conn.upstream.getConfiguredTimeout(); timeout > 0 {
		remaining := timeout - time.Since(p.activityTime)
		if remaining <= 0 {
			return p.conn.wrapError(fmt.Errorf("timed out: task %s did not change for %v", p.id, timeout))
		}
		interval = min(interval, remaining)
	}
	if ttl := p.getDuration("ttlMs", "ttl"); ttl > 0 && time.Since(p.startTime) > ttl {
		return p.conn.wrapError(fmt.Errorf("task %s did not finish within its TTL of %v", p.id, ttl))
	}
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for {
		select {
		case frame := <-p.notifications:
			if frame.Method == "notifications/progress" {
				p.activityTime, p.reportCount = time.Now(), -1
				p.call.handleNotification(p.conn, frame)
			} else if rawjson.String(rawjson.Get(frame.Params, "status")) != "working" {
				return nil
			} else {
				p.setState(frame.Params)
			}
		case <-timer.C:
			return nil
		case <-p.conn.transport.Context().Done():
			return p.conn.closeError()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// setState stores task, and reports a new status message of a running task as progress.
func (p *taskPoller) setState(task []byte) {
	previous := p.state
	p.state = rawjson.Members(task)
	hasChanged := func(key string) bool { return !bytes.Equal(previous.Get(key), p.state.Get(key)) }
	if previous == nil || slices.ContainsFunc([]string{"status", "statusMessage", "lastUpdatedAt"}, hasChanged) {
		p.activityTime = time.Now()
	}
	if !hasChanged("statusMessage") || p.getString("statusMessage") == "" || p.isTerminal() || p.reportCount < 0 {
		return
	}
	p.reportCount++
	params := rawjson.Object{}.Set("progress", rawjson.Marshal(p.reportCount)).Set("message",
		p.state.Get("statusMessage"))
	p.call.handleNotification(p.conn, transport.Frame{Method: "notifications/progress", Params: params.JSON()})
}

// sendRequest sends a tasks/* request for the task, with the caller and the callbacks of the original call.
func (p *taskPoller) sendRequest(ctx context.Context, method string, params rawjson.Object) ([]byte, error) {
	request := &call{Request: p.call.Request, hub: p.call.hub, upstream: p.conn.upstream, params: params}
	request.Method = method
	request.setParam("taskId", p.id)
	return request.roundTrip(ctx, p.conn)
}

func (p *taskPoller) getString(key string) string { return rawjson.String(p.state.Get(key)) }

// getDuration returns the number of milliseconds in the member that the connection's era uses, or 0.
func (p *taskPoller) getDuration(modernKey, legacyKey string) time.Duration {
	if p.conn.isModern {
		return parseMilliseconds(p.state.Get(modernKey))
	}
	return parseMilliseconds(p.state.Get(legacyKey))
}

func (p *taskPoller) isTerminal() bool {
	return slices.Contains([]string{"completed", "failed", "cancelled"}, p.getString("status"))
}

func (p *taskPoller) newStatusError() error {
	message := fmt.Sprintf("task %s has the status %q and no result", p.id, p.getString("status"))
	if detail := p.getString("statusMessage"); detail != "" {
		message += ": " + detail
	}
	return p.conn.wrapError(errors.New(message))
}
