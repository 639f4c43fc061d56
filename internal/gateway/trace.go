package gateway

import (
	"cmp"
	"strconv"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// traceReceived assigns r a trace label and reports its frame to Options.Trace.
func (g *Gateway) traceReceived(r *request) {
	if g.opts.Trace != nil {
		r.traceLabel = "client-" + strconv.FormatInt(g.lastTraceID.Add(1), 10)
		g.opts.Trace(r.buildTraceFrame(&r.Frame, false))
	}
}

// traceSent reports frame, which was sent on behalf of r, to Options.Trace.
func (g *Gateway) traceSent(r *request, frame *transport.Frame) {
	if g.opts.Trace != nil {
		g.opts.Trace(r.buildTraceFrame(frame, true))
	}
}

func (r *request) buildTraceFrame(frame *transport.Frame, sent bool) hub.Frame {
	client := cmp.Or(r.caller.Principal, r.getClientName(), "client")
	return hub.Frame{Time: time.Now(), Client: client, Sent: sent, Label: r.traceLabel, Data: frame.JSON()}
}

// getClientName returns the name in the client's clientInfo, or "".
func (r *request) getClientName() string { return rawjson.String(rawjson.Get(r.caller.Info, "name")) }
