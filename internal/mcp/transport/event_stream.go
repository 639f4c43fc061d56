package transport

import (
	"bytes"
	"io"
	"strconv"
	"time"
)

// An eventStream parses server-sent events, and stores the state that is needed to resume the stream.
type eventStream struct {
	lastID string
	retry  time.Duration
}

// read calls onEvent for every event that has data, until body ends.
func (s *eventStream) read(body io.Reader, onEvent func(name string, data []byte)) error {
	lines := NewLineReader(body, 8<<10)
	var name string
	var data []byte
	dispatch := func() {
		if len(data) > 0 {
			onEvent(name, data)
		}
		name, data = "", nil
	}
	for {
		line, err := lines.Next()
		if err == io.EOF { //nolint:errorlint // io.Reader's contract
			dispatch() // some servers omit the final blank line
			return nil
		} else if err != nil {
			return err
		}
		if len(line) == 0 {
			dispatch()
			continue
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			name = string(value)
		case "id":
			s.lastID = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				s.retry = time.Duration(ms) * time.Millisecond
			}
		case "data":
			if data == nil {
				data = value
				continue
			}
			data = append(append(data, '\n'), value...)
			if len(data) > MaxMessage {
				return ErrTooLarge
			}
		}
	}
}
