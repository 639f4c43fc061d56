package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	// inputTimeout is how long a client has to respond to a request for input.
	inputTimeout = 10 * time.Minute
	// inputBatchDelay lets concurrent requests for input be returned in one result.
	inputBatchDelay = 15 * time.Millisecond
	// maxBufferedNotifications is the number of notifications kept for a suspended call.
	maxBufferedNotifications = 100
)

// A suspendableCall is a modern client's call that can outlive its request. A legacy server requests input during a
// call, but a modern client receives such requests only as a result, so the call is suspended until the client retries.
type suspendableCall struct {
	identity callIdentity
	ctx      context.Context // cancelled when the client has the result, disconnects or times out
	cancel   context.CancelCauseFunc

	inputs        chan *pendingInput
	notifications chan transport.Frame
	done          chan callResult
	buffered      chan []transport.Frame // delivers the notifications that arrived during suspension

	// Only the request that currently awaits the call accesses these fields.
	unanswered []*pendingInput
	inputCount int
}

type pendingInput struct {
	hub.InputRequest
	key      string
	response chan []byte
}

type callResult struct {
	result []byte
	err    error
}

// relaySuspendable forwards r on a separate goroutine, so that the call can be suspended.
func (g *Gateway) relaySuspendable(ctx context.Context, r *request, t *target) ([]byte, error) {
	call := &suspendableCall{
		identity:      r.callIdentity(),
		inputs:        make(chan *pendingInput),
		notifications: make(chan transport.Frame),
		done:          make(chan callResult, 1),
	}
	call.ctx, call.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		result, err := g.forwardRequest(call.ctx, r, t, call.requestInput, call.notify)
		call.done <- callResult{result, err}
	}()
	return g.awaitResultOrInput(ctx, r, call)
}

func (c *suspendableCall) notify(method string, params json.RawMessage) {
	select {
	case c.notifications <- transport.Frame{Method: method, Params: params}:
	case <-c.ctx.Done():
	}
}

func (c *suspendableCall) requestInput(ctx context.Context, inputRequest hub.InputRequest) (json.RawMessage, error) {
	input := &pendingInput{InputRequest: inputRequest, response: make(chan []byte, 1)}
	for queue := c.inputs; ; queue = nil { // a nil channel disables the send after the first iteration
		select {
		case queue <- input:
		case response := <-input.response:
			return response, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-c.ctx.Done():
			if len(input.response) == 0 {
				return nil, fmt.Errorf("%w (%w)", context.Cause(c.ctx), hub.ErrNotAsked)
			}
		}
	}
}

// awaitResultOrInput relays the notifications of call until it completes or requires input.
func (g *Gateway) awaitResultOrInput(ctx context.Context, r *request, call *suspendableCall) ([]byte, error) {
	var batchTimer <-chan time.Time
	for {
		if len(call.unanswered) > 0 && batchTimer == nil {
			batchTimer = time.After(inputBatchDelay)
		}
		select {
		case done := <-call.done:
			call.cancel(nil)
			return done.result, done.err
		case notification := <-call.notifications:
			r.relayNotification(ctx, notification)
		case input := <-call.inputs:
			call.inputCount++
			input.key = protocol.Capability(input.Method) + "-" + strconv.Itoa(call.inputCount)
			call.unanswered = append(call.unanswered, input)
		case <-batchTimer:
			return g.suspendCall(ctx, call), nil
		case <-ctx.Done():
			call.cancel(context.Cause(ctx))
			return nil, context.Cause(ctx)
		}
	}
}

// relayNotification applies the progress token and log level of r, which can differ from those of the first request.
func (r *request) relayNotification(ctx context.Context, notification transport.Frame) {
	switch notification.Method {
	case "notifications/progress":
		token := rawjson.Get(r.params.Get("_meta"), protocol.MetaProgress)
		if token == nil {
			return
		}
		notification.Params = rawjson.Set(notification.Params, protocol.MetaProgress, token)
	case "notifications/message":
		if r.caller.LogLevel == "" {
			return
		}
	case "notifications/elicitation/complete": // not part of the modern era
		return
	}
	_ = r.out.send(ctx, &notification)
}

// suspendCall returns an "input_required" result, whose requestState is a random ID that is valid for one retry.
func (g *Gateway) suspendCall(ctx context.Context, call *suspendableCall) []byte {
	var requests rawjson.Object
	for _, input := range call.unanswered {
		request := rawjson.Object{}.
			Set("method", rawjson.Quote(input.Method)).
			Set("params", rawjson.Members(input.Params).JSON())
		requests = requests.Set(input.key, request.JSON())
	}
	state := g.statePrefix + rand.Text()
	call.buffered = make(chan []transport.Frame)
	go g.bufferNotifications(call, state, call.buffered)
	g.suspended.add(state, call)
	g.shareSuspendedCall(ctx, state)
	return rawjson.Object{}.
		Set("resultType", []byte(`"input_required"`)).
		Set("inputRequests", requests.JSON()).
		Set("requestState", rawjson.Quote(state)).JSON()
}

// bufferNotifications receives the notifications of a suspended call, so that they do not block its server, and sends
// them to out when the client retries. It cancels the call after inputTimeout.
func (g *Gateway) bufferNotifications(call *suspendableCall, state string, out chan<- []transport.Frame) {
	var buffer []transport.Frame
	timeout := time.After(inputTimeout)
	for {
		select {
		case notification := <-call.notifications:
			if len(buffer) < maxBufferedNotifications {
				buffer = append(buffer, notification)
			}
		case out <- buffer:
			return
		case <-timeout:
			if g.suspended.remove(state, call.identity) != nil {
				call.cancel(errInputTimeout)
				return
			}
		}
	}
}

// resumeCall delivers params.inputResponses to a suspended call. The call keeps its original, authorized arguments.
func (g *Gateway) resumeCall(ctx context.Context, r *request, state string) ([]byte, error) {
	call := g.suspended.remove(state, r.callIdentity())
	if call == nil {
		return nil, newInvalidParamsError("this requestState is unknown, used or expired; make the call again")
	}
	for _, notification := range <-call.buffered {
		r.relayNotification(ctx, notification)
	}
	responses := rawjson.Members(r.params.Get("inputResponses"))
	var unanswered []*pendingInput
	for _, input := range call.unanswered {
		if response := responses.Get(input.key); rawjson.IsObject(response) {
			input.response <- response
		} else {
			unanswered = append(unanswered, input)
		}
	}
	call.unanswered = unanswered
	return g.awaitResultOrInput(ctx, r, call)
}
