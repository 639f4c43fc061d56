package gateway

import (
	"context"
	"encoding/json/v2"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	broadcastChannel = "all"
	// maxOutboxLength bounds the notifications that wait to be published. Further ones are dropped.
	maxOutboxLength = 1000
)

// The kinds of replicaMessage.
const (
	// These are broadcast, and concern the legacy session with the message's ID.
	kindSessionChanged = "changed"      // its record was modified or deleted
	kindClientFrame    = "client"       // a response or a cancellation from its client
	kindNotification   = "notification" // a notification for its stream

	// These are sent to one replica, and concern the forwarded request with the message's ID.
	kindRequest = "request"
	kindReply   = "reply" // a notification, the response, or without a frame a heartbeat
	kindCancel  = "cancel"
)

// A replicaMessage is sent between replicas as a line of JSON, followed by the unmodified frame.
type replicaMessage struct {
	Kind      string `json:"kind"`
	From      string `json:"from"`
	ID        string `json:"id"`
	Principal string `json:"principal,omitempty"`

	frame *transport.Frame
}

// joinReplicas exchanges messages with the other replicas until ctx is cancelled.
func (g *Gateway) joinReplicas(ctx context.Context) {
	g.outbox = make(chan replicaMessage, maxOutboxLength)
	g.opts.Store.Subscribe(ctx, []string{broadcastChannel, g.replicaID}, g.receiveReplicaMessage)
	go func() {
		for {
			select {
			case message := <-g.outbox:
				_, _ = g.publish(ctx, broadcastChannel, message) // notifications are delivered at most once
			case <-ctx.Done():
				return
			}
		}
	}()
}

// publish sends message to channel, which is broadcastChannel or the ID of a replica.
func (g *Gateway) publish(ctx context.Context, channel string, message replicaMessage) (delivered bool, err error) {
	message.From = g.replicaID
	encoded := append(rawjson.Marshal(message), '\n')
	if message.frame != nil {
		encoded = message.frame.Append(encoded)
	}
	return g.opts.Store.Publish(ctx, channel, string(encoded))
}

// receiveReplicaMessage does not block.
func (g *Gateway) receiveReplicaMessage(encoded string) {
	header, payload, _ := strings.Cut(encoded, "\n")
	var message replicaMessage
	if err := json.Unmarshal([]byte(header), &message); err != nil {
		return
	}
	if frame, err := transport.Decode([]byte(payload)); err == nil {
		message.frame = &frame
	}
	switch message.Kind {
	case kindRequest, kindReply, kindCancel:
		g.receiveForwardingMessage(message)
	default:
		g.receiveSessionMessage(message)
	}
}
