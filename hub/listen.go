package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// watchListChanges subscribes to a modern server's list changes. A legacy server sends them without a subscription.
func (c *connection) watchListChanges(ctx context.Context) {
	var filter rawjson.Object
	var capabilities []string
	for _, capability := range []string{"tools", "prompts", "resources"} {
		if c.hasCapability(capability, "listChanged") {
			filter = filter.Set(capability+"ListChanged", []byte("true"))
			capabilities = append(capabilities, capability)
		}
	}
	if filter == nil || c.upstream.hub.opts.DisableListWatch {
		return
	}
	opened := make(chan struct{})
	go c.listen(c.transport.Context(), filter.JSON(), func(error) { close(opened) }, func() {
		for _, capability := range capabilities {
			c.invalidateLists(capability) // a notification may have been lost while the stream was closed
		}
	})
	select {
	case <-opened:
	case <-ctx.Done():
	case <-time.After(minBackoff):
	}
}

// listen keeps a subscriptions/listen request with filter open until ctx is done. It calls onOpen with the result
// of the first attempt, and returns if that failed. It calls onReopen after each later acknowledgement.
func (c *connection) listen(ctx context.Context, filter []byte, onOpen func(error), onReopen func()) {
	meta := c.upstream.hub.localCaller.addModernMeta(nil)
	params := rawjson.Object{}.Set("notifications", filter).Set("_meta", meta.JSON()).JSON()
	hasOpened := false
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		startTime := time.Now()
		err := c.listenOnce(ctx, params, func() {
			if hasOpened {
				onReopen()
				return
			}
			hasOpened = true
			onOpen(nil)
		})
		if !hasOpened {
			onOpen(cmp.Or(err, errors.New("ended the subscription before acknowledging it")))
			return
		}
		if time.Since(startTime) > maxBackoff {
			backoff = minBackoff
		}
		if !sleep(ctx, backoff) {
			return
		}
	}
}

// listenOnce sends one subscriptions/listen request, and returns when it ends.
func (c *connection) listenOnce(ctx context.Context, params []byte, onAcknowledge func()) error {
	const method = "subscriptions/listen"
	exchange := c.transport.NewExchange()
	defer exchange.Close()
	exchange.Header = protocol.ModernHeader(method, nil, nil)
	if err := exchange.Send(ctx, method, params); err != nil {
		return err
	}
	timeout := time.After(c.upstream.startTimeout())
	for {
		select {
		case <-exchange.Ready():
		case <-timeout:
			c.sendCancellation(exchange, context.DeadlineExceeded)
			return fmt.Errorf("did not acknowledge the subscription within %v", c.upstream.startTimeout())
		case <-ctx.Done():
			if c.transport.Context().Err() == nil {
				c.sendCancellation(exchange, context.Canceled)
			}
			return context.Cause(ctx)
		}
		frame, ok, err := exchange.Poll()
		switch {
		case frame.Error != nil:
			return ParseRPCError(frame.Error)
		case ok && frame.IsResponse():
			return err
		case frame.Method == "notifications/subscriptions/acknowledged":
			if rawjson.Get(params, "notifications", "taskIds") != nil &&
				len(rawjson.Items(rawjson.Get(frame.Params, "notifications", "taskIds"))) == 0 {
				c.sendCancellation(exchange, context.Canceled)
				return errors.New("does not send notifications for this task")
			}
			timeout = nil
			onAcknowledge()
		}
	}
}
