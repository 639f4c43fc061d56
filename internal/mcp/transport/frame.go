// Package transport sends and receives JSON-RPC frames over stdio and HTTP.
// It parses only the envelope, and leaves params and results as raw bytes.
package transport

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// MaxMessage is the maximum size of a message, in bytes.
const MaxMessage = 64 << 20

// Errors for rejected input.
var (
	ErrTooLarge = fmt.Errorf("a message is larger than the limit of %d MiB", MaxMessage>>20)
	ErrEnvelope = errors.New("not a JSON-RPC 2.0 message")
)

// A Frame is one message. A request has an ID and a Method, a notification only
// a Method, and a response a Result or an Error. The slices are raw JSON.
type Frame struct {
	ID     []byte
	Method string
	Params []byte
	Result []byte
	Error  []byte
}

// IsRequest reports whether the frame is a request.
func (f *Frame) IsRequest() bool { return f.Method != "" && f.ID != nil }

// IsResponse reports whether the frame is a response.
func (f *Frame) IsResponse() bool { return f.Method == "" }

// Decode parses one message. The frame shares memory with data.
// If the error is ErrEnvelope, the frame still has the message's ID, provided that the ID is valid.
func Decode(data []byte) (Frame, error) {
	var scratch [6]rawjson.Member
	members, err := rawjson.Parse(data, scratch[:])
	if errors.Is(err, rawjson.ErrType) {
		return Frame{}, ErrEnvelope
	} else if err != nil {
		return Frame{}, err
	}
	var f Frame
	var version, method []byte
	for _, m := range members {
		switch m.Key {
		case "jsonrpc":
			version = m.Value
		case "id":
			f.ID = m.Value
		case "method":
			method = m.Value
		case "params":
			f.Params = omitNull(m.Value)
		case "result":
			f.Result = m.Value
		case "error":
			f.Error = omitNull(m.Value)
		}
	}
	if f.ID != nil && !isID(f.ID) {
		f.ID = nil
		if method != nil {
			return Frame{}, fmt.Errorf("%w: the id must be a string or a number", ErrEnvelope)
		}
	}
	if key, found := members.FindDuplicateKey(); found {
		return Frame{ID: f.ID}, fmt.Errorf("%w: duplicate key %q", ErrEnvelope, key)
	}
	f.Method = rawjson.String(method)
	isResponse := f.Result != nil || f.Error != nil
	if rawjson.String(version) != "2.0" || isResponse == (f.Method != "") {
		return Frame{ID: f.ID}, ErrEnvelope
	}
	return f, nil
}

func isID(value []byte) bool {
	return value[0] == '"' || value[0] == '-' || '0' <= value[0] && value[0] <= '9'
}

func omitNull(value []byte) []byte {
	if value[0] == 'n' {
		return nil
	}
	return value
}

// Append appends the frame to dst as one line of JSON, without a line terminator.
func (f *Frame) Append(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	if f.ID != nil {
		dst = append(append(dst, `,"id":`...), f.ID...)
	} else if f.IsResponse() {
		dst = append(dst, `,"id":null`...)
	}
	switch {
	case f.Method != "":
		dst = rawjson.AppendQuote(append(dst, `,"method":`...), f.Method)
		if f.Params != nil {
			dst = append(append(dst, `,"params":`...), f.Params...)
		}
	case f.Error != nil:
		dst = append(append(dst, `,"error":`...), f.Error...)
	default:
		dst = append(append(dst, `,"result":`...), f.Result...)
	}
	// In valid JSON a line terminator can only be whitespace. It would split the frame on stdio or in an event.
	for _, end := range [...]byte{'\n', '\r'} {
		for rest := dst[start:]; ; {
			i := bytes.IndexByte(rest, end)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
	return append(dst, '}')
}

// Size returns the approximate length of the frame's JSON.
func (f *Frame) Size() int {
	return len(f.ID) + len(f.Method) + len(f.Params) + len(f.Result) + len(f.Error) + 64
}

// JSON returns the frame as JSON on one line.
func (f *Frame) JSON() []byte { return f.Append(make([]byte, 0, f.Size())) }
