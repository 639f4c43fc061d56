package patchbay

import (
	"bytes"
	"encoding/json"

	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/agent"

	"github.com/patchbay-mcp/patchbay/internal/redact"
)

func (h *Host) getRedactor() *redact.Redactor {
	if h.opts.Secrets == nil {
		return &h.secrets
	}
	for _, secret := range h.opts.Secrets() {
		name := ""
		if h.opts.SecretName != nil {
			name = h.opts.SecretName(secret)
		}
		h.secrets.AddNamed(name, secret)
	}
	return &h.secrets
}

func (h *Host) redact(s string) string { return h.getRedactor().String(s) }

// relayEvent emits an event of the loop. A credential can span two deltas, so a suffix that may be the start of
// one is buffered in pendingDelta until the next delta.
func (t *task) relayEvent(event agent.Event) {
	switch event.Type {
	case agent.EventText, agent.EventReasoning:
		if event.Type != t.pendingDelta.Type {
			t.flushDelta()
		}
		text := t.pendingDelta.Text + event.Text
		safeLength := t.host.getRedactor().CompletePrefixLength(text)
		t.pendingDelta = event
		event.Text, t.pendingDelta.Text = text[:safeLength], text[safeLength:]
		if safeLength == 0 {
			return
		}
	case agent.EventRetry:
		t.pendingDelta.Text = ""
	case agent.EventReply:
		t.flushDelta()
	}
	t.emit(event)
}

func (t *task) flushDelta() {
	if t.pendingDelta.Text != "" {
		t.emit(t.pendingDelta)
		t.pendingDelta.Text = ""
	}
}

// redactEvent redacts credentials in the content of event. It processes JSON string by string, so that
// escape sequences cannot hide a credential and the JSON stays valid.
func (h *Host) redactEvent(event agent.Event) agent.Event {
	// Raw JSON is written verbatim, and invalid UTF-8 from a server would make the file unreadable.
	for _, raw := range []*json.RawMessage{&event.Arguments, &event.Result, &event.Definition} {
		if !utf8.Valid(*raw) {
			*raw = bytes.ToValidUTF8(*raw, []byte("\ufffd"))
		}
	}
	if h.opts.Secrets == nil {
		return event
	}
	redactor := h.getRedactor()
	event.Text, event.Error = redactor.String(event.Text), redactor.String(event.Error)
	event.Arguments = redactor.JSON(event.Arguments)
	event.Result = redactor.JSON(event.Result)
	event.Definition = redactor.JSON(event.Definition)
	if event.Message != nil {
		event.Message = new(redactMessage(redactor, *event.Message))
	}
	return event
}
