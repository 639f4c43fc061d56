package client

import (
	"bytes"
	"encoding/json"
)

// DecodeLenient decodes data into a T and skips values of an unexpected JSON type, because services that imitate an
// API differ in such details. It returns the zero T if data is not JSON.
func DecodeLenient[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value) // decoding continues after a type mismatch
	return value
}

// DecodeText returns the content of a JSON string, "" for null, and the JSON text of any other value.
func DecodeText(value json.RawMessage) string {
	if bytes.HasPrefix(value, []byte(`"`)) || string(value) == "null" {
		return DecodeLenient[string](value)
	}
	return string(value)
}

// IsObject reports whether a decoded raw value is a JSON object.
func IsObject(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("{")) }

// IsArray reports whether a decoded raw value is a JSON array.
func IsArray(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("[")) }
