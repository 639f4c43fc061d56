package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A requestKey identifies a request. It is not unique: two connections to one peer may use the same id concurrently.
type requestKey struct {
	peer            string
	client, inbound bool
	id              string
}

// RecordFrame records a JSON-RPC message. Pass it as hub.Options.Trace.
func (t *Timeline) RecordFrame(frame hub.Frame) {
	data := frame.Data
	f, err := transport.Decode(data)
	var body any = data
	if err != nil {
		f, body = transport.Frame{Method: "(malformed)"}, string(data)
	}
	isClient := frame.Client != "" || frame.Server == ""
	key := requestKey{cmp.Or(frame.Client, frame.Server), isClient, !frame.Sent, string(f.ID)}
	entry := Entry{
		Kind: Notification, Peer: t.summarize(key.peer), Client: key.client, Inbound: key.inbound, SentBytes: len(data),
	}
	entry.Name, entry.Subject = t.summarize(cmp.Or(f.Method, "(late response)")), t.summarize(getSubject(f.Params))
	if arguments := rawjson.Get(f.Params, "arguments"); arguments != nil {
		entry.Subject += " " + t.summarizeJSON(arguments)
	}
	status := OK
	if f.Error != nil || err != nil || string(rawjson.Get(f.Result, "isError")) == "true" {
		status = Failed
	}
	if callback := t.onLog.Load(); callback != nil && f.Method == "notifications/message" && !key.client {
		(*callback)(frame.Server, f.Params)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if f.IsResponse() {
		if r := t.findPending(requestKey{key.peer, key.client, frame.Sent, key.id}, frame.Label); r != nil {
			r.Response, r.ReceivedBytes = body, len(data)
			t.addBodyBytes(r, len(data))
			t.endRecord(r, status, frame.Time)
			return
		}
	}
	if f.Method == "notifications/cancelled" {
		key.id = string(rawjson.Get(f.Params, "requestId"))
		if r := t.findPending(key, frame.Label); r != nil {
			t.endRecord(r, Failed, frame.Time)
		}
	}
	parent := t.runningByLabel[frame.Label]
	if parent == nil && key.inbound && !key.client && (f.IsRequest() || f.Method == "notifications/progress") {
		parent = t.findSinglePendingCall(key.peer)
	}
	if f.IsRequest() {
		entry.Kind = Request
	}
	r := t.beginRecord(entry, parent, frame.Label, frame.Time)
	r.Request = body
	if frame.Sent && !key.client && isReplayable(f.Method) {
		r.ReplayRequest = &ReplayRequest{frame.Server, f.Method, f.Params}
	}
	t.addBodyBytes(r, len(data))
	// subscriptions/listen never completes, so its duration would dominate the waterfall's scale.
	if !f.IsRequest() || f.Method == "subscriptions/listen" {
		t.endRecord(r, status, frame.Time)
		return
	}
	r.requestKey, t.pending[key] = key, append(t.pending[key], r)
}

// OnLog registers callback for servers' log messages. They are taken from frames because the hub delivers a call's log
// messages only to its caller.
func (t *Timeline) OnLog(callback func(server string, params []byte)) { t.onLog.Store(&callback) }

// FailPending marks all pending requests of server as failed.
func (t *Timeline) FailPending(server string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, records := range t.pending {
		if key.peer == server && !key.client {
			for _, r := range slices.Clone(records) {
				t.endRecord(r, Failed, time.Now())
			}
		}
	}
}

func getSubject(params []byte) string {
	members := rawjson.Members(params)
	for _, key := range []string{"name", "uri", "message", "data"} {
		if value := members.Get(key); rawjson.IsString(value) {
			return rawjson.String(value)
		}
	}
	return ""
}

// isReplayable reports whether method can be resent. Connection setup requests cannot, because the hub manages them.
func isReplayable(method string) bool {
	return slices.Contains([]string{
		"tools/call", "tools/list", "prompts/get", "prompts/list", "completion/complete",
		"resources/read", "resources/list", "resources/templates/list", "ping",
	}, method)
}

func (t *Timeline) findPending(key requestKey, label string) *record {
	records := t.pending[key]
	if len(records) == 0 {
		return nil
	}
	return records[max(0, slices.IndexFunc(records, func(r *record) bool { return r.label == label }))]
}

// findSinglePendingCall returns the parent of the only pending request to server, or nil. Over stdio, a server's
// request does not identify the call that caused it, so it is attributed only when there is one candidate.
func (t *Timeline) findSinglePendingCall(server string) (pendingCall *record) {
	for key, records := range t.pending {
		if key.peer != server || key.client || key.inbound {
			continue
		}
		if pendingCall != nil || len(records) > 1 {
			return nil
		}
		pendingCall = records[0]
	}
	if pendingCall != nil && pendingCall.parent != nil {
		return pendingCall.parent
	}
	return nil
}

func (t *Timeline) removePending(r *record) {
	rest := slices.DeleteFunc(t.pending[r.requestKey], func(other *record) bool { return other == r })
	if len(rest) > 0 {
		t.pending[r.requestKey] = rest
	} else {
		delete(t.pending, r.requestKey)
	}
}
