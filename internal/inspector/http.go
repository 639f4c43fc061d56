package inspector

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A handler returns an error only before it writes a response. The error is sent as plain text.
type handler func(http.ResponseWriter, *http.Request) error

type statusError struct {
	status int
	error
}

func (in *Inspector) adaptHandler(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			status := http.StatusUnprocessableEntity
			if statusErr, ok := errors.AsType[statusError](err); ok {
				status = statusErr.status
			}
			http.Error(w, in.opts.Redact(err.Error()), status)
		}
	})
}

func decodeRequest(w http.ResponseWriter, r *http.Request, target any) error {
	var body bytes.Buffer
	// net/http detects a client disconnect only after the whole body is read.
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, transport.MaxMessage)); err != nil {
		return statusError{http.StatusRequestEntityTooLarge, transport.ErrTooLarge}
	}
	if err := json.Unmarshal(body.Bytes(), target); err != nil {
		return statusError{http.StatusBadRequest, fmt.Errorf("the request is malformed: %w", err)}
	}
	return nil
}

// encodeRedacted encodes value as one line of JSON with known credentials redacted.
func (in *Inspector) encodeRedacted(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return rawjson.MapStrings(line.Bytes(), in.opts.Redact), nil
}

func (in *Inspector) writeJSON(w http.ResponseWriter, value any) error {
	line, err := in.encodeRedacted(value)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(line) // a write fails only if the client disconnected
	}
	return err
}

// writeLine writes and flushes one line of a streamed response. A write fails only if the client disconnected.
func writeLine(w http.ResponseWriter, encoded []byte) {
	_, _ = w.Write(encoded)
	_ = http.NewResponseController(w).Flush()
}
