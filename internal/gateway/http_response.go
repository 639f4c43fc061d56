package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"strconv"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

const (
	// writeTimeout is how long a client may take to read each writeChunkSize bytes of a response.
	writeTimeout   = 30 * time.Second
	writeChunkSize = 1 << 20
	// maxBufferedResponse fits in the socket buffer, so writing a response of this size cannot block.
	maxBufferedResponse = 2 << 10

	eventPrefix = "event: message\ndata: "
	eventSuffix = "\n\n"
)

// An httpResponse is the response to one POST or GET: plain JSON, or an event stream if messages precede the result.
type httpResponse struct {
	gateway     *Gateway
	writer      http.ResponseWriter
	httpRequest *http.Request
	// request and frame are fields so that they need no allocations of their own.
	request request
	frame   transport.Frame

	mu        sync.Mutex
	streaming bool
	closed    bool // no more messages can be sent
	finished  bool // the JSON-RPC response has been produced
}

func (r *httpResponse) onDisconnect(callback func()) func() bool {
	return context.AfterFunc(r.httpRequest.Context(), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.finished {
			callback()
		}
	})
}

// send writes frame as an event, or a keep-alive comment if frame is nil.
func (r *httpResponse) send(_ context.Context, frame *transport.Frame) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errClientDisconnected
	}
	if !r.streaming {
		r.streaming = true
		header := r.writer.Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-cache")
		header.Set("X-Accel-Buffering", "no")
	}
	event := []byte(":" + eventSuffix)
	if frame != nil {
		r.gateway.traceSent(&r.request, frame)
		event = append(make([]byte, 0, frame.Size()+32), eventPrefix...)
		event = append(frame.Append(event), eventSuffix...)
	}
	err := writeBody(r.writer, &responseBody{parts: []io.Reader{bytes.NewReader(event)}})
	r.closed = err != nil
	return err
}

// markFinished stops all other messages, and reports whether the response is an event stream.
func (r *httpResponse) markFinished() (isStream bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed, r.finished = true, true
	return r.streaming
}

// finish writes the JSON-RPC response, or only status if frame is nil.
func (r *httpResponse) finish(status int, frame *transport.Frame) {
	isStream := r.markFinished()
	if frame == nil {
		if !isStream {
			r.writer.WriteHeader(status)
		}
		return
	}
	r.gateway.traceSent(&r.request, frame)
	if !isStream && frame.Size() <= maxBufferedResponse {
		writeJSON(r.writer, status, frame)
		return
	}
	r.writeFinalBody(status, r.gateway.spoolResponse(&r.request, frame))
}

func (r *httpResponse) finishBatch(batch *responseBody) {
	if isStream := r.markFinished(); batch.size > 0 {
		r.writeFinalBody(http.StatusOK, batch)
	} else if !isStream {
		r.writer.WriteHeader(http.StatusAccepted)
	}
}

// writeFinalBody writes body as the last event or as plain JSON, and closes it.
func (r *httpResponse) writeFinalBody(status int, body *responseBody) {
	defer body.close()
	if r.streaming {
		event := &responseBody{}
		event.appendText(eventPrefix)
		event.appendBody(body)
		event.appendText(eventSuffix)
		_ = writeBody(r.writer, event)
		return
	}
	r.writer.Header().Set("Content-Length", strconv.Itoa(body.size))
	writeJSONHeader(r.writer, status)
	_ = writeBody(r.writer, body)
}

func (e *httpError) buildResponse(id []byte) transport.Frame {
	return transport.Frame{ID: id, Error: protocol.ErrorObject(protocol.CodeInvalidRequest, e.message, nil)}
}

// writeError writes status, with message as a JSON-RPC error that has no ID.
func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, new((&httpError{status, message}).buildResponse(nil)))
}

func writeJSON(w http.ResponseWriter, status int, frame *transport.Frame) {
	writeJSONHeader(w, status)
	_, _ = w.Write(frame.JSON())
}

func writeJSONHeader(w http.ResponseWriter, status int) {
	header := w.Header()
	header["Content-Type"] = []string{"application/json"}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	w.WriteHeader(status)
}

// writeBody writes and flushes body. It fails if the client stops reading, so that the body's memory is freed.
func writeBody(w http.ResponseWriter, body *responseBody) error {
	out := &deadlineWriter{writer: w, controller: http.NewResponseController(w)}
	defer out.controller.SetWriteDeadline(time.Time{}) //nolint:errcheck // the connection may be closed
	if err := body.writeTo(out); err != nil {
		return err
	}
	return out.controller.Flush()
}

// A deadlineWriter allows writeTimeout for each writeChunkSize bytes.
type deadlineWriter struct {
	writer     io.Writer
	controller *http.ResponseController
	remaining  int // the bytes to which the current deadline still applies
}

func (w *deadlineWriter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if w.remaining == 0 {
			w.remaining = writeChunkSize
			_ = w.controller.SetWriteDeadline(time.Now().Add(writeTimeout))
		}
		var count int
		count, err = w.writer.Write(data[written:min(len(data), written+w.remaining)])
		written += count
		w.remaining -= count
	}
	return written, err
}
