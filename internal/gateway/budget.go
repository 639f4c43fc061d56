package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/gateway/limiter"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

const (
	requestBudgetBytes     = 160 << 20
	requestBudgetShare     = 96 << 20
	guaranteedRequestBytes = 1 << 20
	// budgetTimeout is how long an HTTP request waits for its share of the request budget.
	budgetTimeout = 30 * time.Second
)

var errRequestBudget = errors.New("too many large requests are in flight; try again shortly")

// countBytes returns the part of the request budget that a message of size bytes uses.
func countBytes(size int) int {
	if size <= limiter.MaxUncountedBytes {
		return 0
	}
	return size
}

// readBody reads the body of r within the budget of principal. Unless it fails, the caller must release
// countBytes(len(body)).
func (g *Gateway) readBody(r *http.Request, principal string) (body []byte, err error) {
	if r.ContentLength > transport.MaxMessage {
		return nil, transport.ErrTooLarge
	}
	var source io.Reader = r.Body
	reserved := countBytes(int(r.ContentLength))
	if r.ContentLength < 0 {
		head, err := io.ReadAll(io.LimitReader(r.Body, limiter.MaxUncountedBytes+1))
		if err != nil || len(head) <= limiter.MaxUncountedBytes {
			return head, err
		}
		// Reserving the maximum at once prevents a deadlock between partly read bodies.
		source, reserved = io.MultiReader(bytes.NewReader(head), r.Body), transport.MaxMessage
	}
	if reserved > 0 && !g.requestBudget.Reserve(r.Context(), principal, reserved, budgetTimeout) {
		return nil, errRequestBudget
	}
	body, err = transport.ReadBody(source, r.ContentLength)
	if err != nil {
		body = nil
	}
	g.requestBudget.Release(principal, reserved-countBytes(len(body)))
	return body, err
}

// acquireSlot admits a call of r to server, after waiting for the client to read its earlier responses.
func (g *Gateway) acquireSlot(ctx context.Context, r *request, server string) (*limiter.Semaphore, error) {
	timeout := limiter.QueueTimeout
	if r.header == nil {
		timeout = stdioBackpressureTimeout
	}
	if err := g.spool.WaitForReader(ctx, r.caller.Principal, timeout); err != nil {
		return nil, err
	}
	return g.concurrency.Acquire(ctx, r.caller.Principal, server)
}

// releaseSlot frees slot, or defers that until result has been written if it is large and is the response to r.
func (r *request) releaseSlot(slot *limiter.Semaphore, t *target, result []byte) {
	if countBytes(len(result)) > 0 && !t.wrapped {
		r.slot.Hold(slot)
	} else {
		slot.Release()
	}
}

// A responseBody is a sequence of encoded responses whose payloads are in the spool. It must be closed.
type responseBody struct {
	parts    []io.Reader
	payloads []*limiter.Payload
	size     int
}

func (b *responseBody) appendText(text string) {
	b.parts = append(b.parts, strings.NewReader(text))
	b.size += len(text)
}

func (b *responseBody) appendBody(other *responseBody) {
	b.parts = append(b.parts, other.parts...)
	b.payloads = append(b.payloads, other.payloads...)
	b.size += other.size
}

func (b *responseBody) writeTo(w io.Writer) error {
	for _, part := range b.parts {
		if _, err := io.Copy(w, part); err != nil {
			return err
		}
	}
	return nil
}

func (b *responseBody) close() {
	for _, payload := range b.payloads {
		payload.Close()
	}
}

// spoolResponse moves the result or error of response to the spool, without copying it, and clears it in response.
func (g *Gateway) spoolResponse(r *request, response *transport.Frame) *responseBody {
	data, envelope := response.Result, transport.Frame{ID: response.ID, Result: []byte{}}
	if response.Error != nil {
		data, envelope = response.Error, transport.Frame{ID: response.ID, Error: []byte{}}
	}
	response.Result, response.Error = nil, nil
	for _, terminator := range [][]byte{{'\n'}, {'\r'}} { // whitespace that would split a line or an event
		if bytes.Contains(data, terminator) {
			data = bytes.ReplaceAll(data, terminator, []byte{' '})
		}
	}
	body := &responseBody{}
	payload, err := g.spool.Add(r.caller.Principal, data)
	if err != nil {
		g.opts.Logger.Error("a response was discarded", "principal", r.caller.Principal, "error", err)
		failure := g.buildErrorResponse(r, fmt.Errorf("the request ran, but its response of %d bytes was discarded, "+
			"because too many responses are unread", payload.Size))
		body.appendText(string(failure.JSON()))
		return body
	}
	encoded := string(envelope.JSON())
	body.appendText(encoded[:len(encoded)-1])
	body.appendBody(&responseBody{[]io.Reader{payload.Reader}, []*limiter.Payload{payload}, payload.Size})
	body.appendText("}")
	return body
}
