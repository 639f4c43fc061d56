package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	heartbeatInterval = time.Second
	heartbeatTimeout  = 10 * time.Second
	// statePrefixStem starts the requestState values of every gateway.
	statePrefixStem = "patchbay."
)

var (
	errReplicaStopped = errors.New("the replica that ran this call has stopped; make the call again")
	errReplicaSilent  = errors.New("the replica that runs this call stopped responding; the call may have taken effect")
)

// A forwardedRequest receives the replies to a request that another replica serves.
type forwardedRequest struct {
	updates  chan *transport.Frame // notifications, and nil for a heartbeat
	response chan *transport.Frame
}

// shareSuspendedCall records that this replica has the suspended call with state. If that fails, the call can still
// be resumed here, and the other replicas reject the retry.
func (g *Gateway) shareSuspendedCall(ctx context.Context, state string) {
	if g.opts.Store != nil {
		_ = g.opts.Store.SaveRecord(ctx, "call:"+state, map[string]string{"replica": g.replicaID}, inputTimeout)
	}
}

// routeCall resumes a call that is suspended on another replica, and passes any other request to handleCall.
func (g *Gateway) routeCall(ctx context.Context, r *request) ([]byte, error) {
	if g.opts.Store == nil || !r.caller.Modern {
		return g.handleCall(ctx, r)
	}
	state := rawjson.String(r.params.Get("requestState"))
	if !strings.HasPrefix(state, statePrefixStem) || strings.HasPrefix(state, g.statePrefix) {
		return g.handleCall(ctx, r)
	}
	record, err := g.opts.Store.LoadRecord(ctx, "call:"+state, inputTimeout)
	if err != nil {
		return nil, err
	}
	if record["replica"] == "" { // the state may be that of an upstream gateway
		return g.handleCall(ctx, r)
	}
	return g.forwardToReplica(ctx, r, record["replica"])
}

// forwardToReplica has replica serve r, and relays its notifications.
func (g *Gateway) forwardToReplica(ctx context.Context, r *request, replica string) ([]byte, error) {
	id := rand.Text()
	forwarded := &forwardedRequest{
		updates:  make(chan *transport.Frame, maxBufferedNotifications),
		response: make(chan *transport.Frame, 1),
	}
	g.forwarded.Store(id, forwarded)
	defer g.forwarded.Delete(id)
	message := replicaMessage{Kind: kindRequest, ID: id, Principal: r.caller.Principal, frame: &r.Frame}
	if delivered, err := g.publish(ctx, replica, message); err != nil {
		return nil, err
	} else if !delivered {
		return nil, errReplicaStopped
	}
	relay := func(notification *transport.Frame) {
		if notification != nil {
			_ = r.out.send(ctx, notification)
		}
	}
	for {
		select {
		case update := <-forwarded.updates:
			relay(update)
		case response := <-forwarded.response:
			for len(forwarded.updates) > 0 {
				relay(<-forwarded.updates)
			}
			return unwrapResponse(*response)
		case <-time.After(heartbeatTimeout):
			return nil, errReplicaSilent
		case <-ctx.Done():
			_, _ = g.publish(ctx, replica, replicaMessage{Kind: kindCancel, ID: id})
			return nil, context.Cause(ctx)
		}
	}
}

func (g *Gateway) receiveForwardingMessage(message replicaMessage) {
	switch message.Kind {
	case kindRequest:
		if message.frame != nil {
			ctx, cancel := context.WithCancel(context.Background())
			g.served.Store(message.ID, cancel)
			go g.serveForwardedRequest(ctx, cancel, message)
		}
	case kindCancel:
		if cancel, ok := g.served.Load(message.ID); ok {
			cancel.(context.CancelFunc)()
		}
	case kindReply:
		entry, ok := g.forwarded.Load(message.ID)
		if !ok {
			return
		}
		destination := entry.(*forwardedRequest).updates
		if message.frame != nil && message.frame.IsResponse() {
			destination = entry.(*forwardedRequest).response
		}
		select {
		case destination <- message.frame:
		default: // the client reads too slowly for more notifications
		}
	}
}

// serveForwardedRequest serves a retry or a task request for the replica that authenticated it.
func (g *Gateway) serveForwardedRequest(ctx context.Context, cancel context.CancelFunc, message replicaMessage) {
	defer g.served.Delete(message.ID)
	defer cancel()
	out := replicaSender{g, message.From, message.ID}
	go out.sendHeartbeats(ctx, cancel)

	r := &request{Frame: *message.frame, out: out, caller: hub.Caller{Principal: message.Principal}}
	defer r.slot.Release()
	response := transport.Frame{ID: r.ID}
	err := r.parseAndValidate("")
	if err == nil && strings.HasPrefix(r.Method, "tasks/") {
		response.Result, err = g.serveForwardedTaskRequest(ctx, r)
	} else if err == nil {
		response.Result, err = g.resumeCall(ctx, r, rawjson.String(r.params.Get("requestState")))
	}
	if err != nil {
		response = g.buildErrorResponse(r, err)
	}
	_ = out.send(ctx, &response) // if this fails, the other replica times out
}

// A replicaSender sends the messages of one forwarded request to the replica that forwarded it.
type replicaSender struct {
	gateway            *Gateway
	replica, requestID string
}

func (s replicaSender) send(ctx context.Context, frame *transport.Frame) error {
	delivered, err := s.gateway.publish(ctx, s.replica, replicaMessage{Kind: kindReply, ID: s.requestID, frame: frame})
	if err == nil && !delivered {
		return errClientDisconnected
	}
	return err
}

func (replicaSender) onDisconnect(func()) func() bool { return func() bool { return true } }

// sendHeartbeats runs until ctx is cancelled. It calls cancel if the other replica has stopped.
func (s replicaSender) sendHeartbeats(ctx context.Context, cancel context.CancelFunc) {
	for {
		select {
		case <-time.After(heartbeatInterval):
			if err := s.send(ctx, nil); errors.Is(err, errClientDisconnected) {
				cancel()
			}
		case <-ctx.Done():
			return
		}
	}
}
