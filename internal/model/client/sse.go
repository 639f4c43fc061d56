package client

import (
	"bufio"
	"bytes"
	"io"
)

// readSSE calls yield with the data of each server-sent event in body. Some services omit the blank line after
// the last event, so the end of body also ends an event.
func readSSE(body io.Reader, yield func(data []byte) error) error {
	scanner := bufio.NewScanner(body)
	scanner.Buffer(nil, maxStreamBytes)
	var data []byte
	for scanner.Scan() {
		line := scanner.Bytes()
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		}
		if len(line) > 0 {
			continue
		}
		if err := yield(data); err != nil {
			return err
		}
		data = data[:0]
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	return yield(data)
}
