package telemetry

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A message is a Protocol Buffers message, which OTLP encodes in the binary format or as JSON.
type message []field

// A field has a value of type message, string, bool, float64 (double), uint64 (fixed64), int64, enum or identifier,
// or of type repeated.
type field struct {
	number uint64
	name   string
	value  any
}

type (
	enum       int
	identifier []byte // a trace or span ID, which is hexadecimal in JSON
	repeated   []any
)

func mapRepeated[T any](items []T, convert func(T) any) repeated {
	values := make(repeated, len(items))
	for i, item := range items {
		values[i] = convert(item)
	}
	return values
}

// The wire types of the binary format.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
)

func (m message) appendProtobuf(out []byte) []byte {
	for _, f := range m {
		out = appendProtobufField(out, f.number, f.value)
	}
	return out
}

func appendProtobufField(out []byte, number uint64, value any) []byte {
	appendTag := func(wireType uint64) []byte { return binary.AppendUvarint(out, number<<3|wireType) }
	appendBytes := func(data []byte) []byte {
		return append(binary.AppendUvarint(appendTag(wireBytes), uint64(len(data))), data...)
	}
	switch value := value.(type) {
	case repeated: // parsers must accept repeated scalars that are not packed
		for _, item := range value {
			out = appendProtobufField(out, number, item)
		}
	case message:
		return appendBytes(value.appendProtobuf(nil))
	case string:
		return appendBytes([]byte(strings.ToValidUTF8(value, "\uFFFD")))
	case identifier:
		return appendBytes(value)
	case float64:
		return binary.LittleEndian.AppendUint64(appendTag(wireFixed64), math.Float64bits(value))
	case uint64:
		return binary.LittleEndian.AppendUint64(appendTag(wireFixed64), value)
	case int64:
		return binary.AppendUvarint(appendTag(wireVarint), uint64(value))
	case enum:
		return binary.AppendUvarint(appendTag(wireVarint), uint64(value))
	case bool:
		if value {
			return append(appendTag(wireVarint), 1)
		}
	}
	return out
}

func (m message) encodeJSON() []byte {
	var object rawjson.Object
	for _, f := range m {
		object = object.Set(f.name, encodeJSONValue(f.value))
	}
	return object.JSON()
}

func encodeJSONValue(value any) []byte {
	switch value := value.(type) {
	case repeated:
		items := make([][]byte, len(value))
		for i, item := range value {
			items[i] = encodeJSONValue(item)
		}
		return rawjson.Array(items)
	case message:
		return value.encodeJSON()
	case string:
		return rawjson.Quote(strings.ToValidUTF8(value, "\uFFFD"))
	case identifier:
		return rawjson.Quote(hex.EncodeToString(value))
	case uint64:
		return rawjson.Quote(strconv.FormatUint(value, 10))
	case int64:
		return rawjson.Quote(strconv.FormatInt(value, 10))
	}
	return rawjson.Marshal(value)
}
