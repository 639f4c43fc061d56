package client

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// An Event is one valid JSON value of a stream. It is valid only until the EventHandler returns.
type Event = json.RawMessage

// An EventHandler adds one event to a reply.
type EventHandler func(Event) error

// ErrDone is returned by an EventHandler for the last event of a reply.
var ErrDone = errors.New("end of reply")

// maxStreamBytes allows for the longest replies, in which each token has its own JSON envelope.
const maxStreamBytes = 256 << 20

// A guardedReader resets idleTimer on each read and fails after maxStreamBytes.
type guardedReader struct {
	body      io.Reader
	idleTimer *time.Timer
	byteCount int
}

func (r *guardedReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.idleTimer.Reset(idleTimeout)
	r.byteCount += n
	if r.byteCount > maxStreamBytes {
		return 0, &Error{Message: fmt.Sprintf("the reply exceeds %d MiB", maxStreamBytes>>20)}
	}
	return n, err
}

// readEvents passes each event in body to handle. It succeeds only if handle has set reply.Stop.
func readEvents(body io.Reader, reply *ReplyBuilder, handle EventHandler) error {
	err := readPayloads(bufio.NewReader(body), func(data []byte) error {
		data = bytes.TrimSpace(data)
		switch {
		case len(data) == 0:
			return nil
		case string(data) == "[DONE]":
			return ErrDone
		case !json.Valid(data):
			return errors.New("an event is not valid JSON")
		case isErrorEvent(data):
			return ParseErrorEvent(data)
		}
		return handle(data)
	})
	if serviceErr, ok := errors.AsType[*Error](err); ok {
		return serviceErr
	}
	switch {
	case reply.Stop != "":
		return nil
	case err == nil || errors.Is(err, ErrDone) || errors.Is(err, io.EOF):
		return NewIncompleteError("the stream ended without a stop reason")
	}
	return NewIncompleteError(err.Error())
}

// readPayloads calls yield for each server-sent event or bare JSON value in body. Ollama and servers that do not
// stream send bare values.
func readPayloads(body *bufio.Reader, yield func([]byte) error) error {
	first, _, err := body.ReadRune()
	for err == nil && strings.ContainsRune(" \r\n\ufeff", first) {
		first, _, err = body.ReadRune()
	}
	if err != nil {
		return err
	}
	_ = body.UnreadRune()
	switch first {
	case '<':
		return &Error{Message: htmlResponseMessage}
	case '{', '[':
		return readJSONValues(body, first == '[', yield)
	}
	return readSSE(body, yield)
}

// readJSONValues calls yield for each top-level value in body or, with inArray, for each element of the top-level
// array. Gemini streams an array if a proxy drops ?alt=sse.
func readJSONValues(body io.Reader, inArray bool, yield func([]byte) error) error {
	decoder := json.NewDecoder(body)
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return err
		}
	}
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := yield(value); err != nil {
			return err
		}
	}
}
