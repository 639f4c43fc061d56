package sql

import (
	"encoding/hex"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"math/big"
	"strconv"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A jsonArray is a parameter that is bound as an array where the placeholder has such a type, and otherwise as text.
type jsonArray string

// decodeParam returns nil, a bool, a json.Number, a string, a jsonArray or, for {"hex": …}, a []byte. Any other object
// is returned as JSON text.
func decodeParam(raw json.RawMessage) (any, error) {
	switch raw.Kind() {
	case jsontext.KindNumber:
		return json.Number(raw), nil
	case jsontext.KindString:
		return rawjson.String(raw), nil
	case jsontext.KindTrue:
		return true, nil
	case jsontext.KindFalse:
		return false, nil
	case jsontext.KindBeginArray:
		return jsonArray(raw), nil
	case jsontext.KindBeginObject:
		members := rawjson.Members(raw)
		if len(members) != 1 || jsontext.Value(members.Get("hex")).Kind() != jsontext.KindString {
			return string(raw), nil
		}
		blob, err := hex.DecodeString(rawjson.String(members.Get("hex")))
		if err != nil {
			return nil, fmt.Errorf("hex must contain pairs of hexadecimal digits: %w", err)
		}
		return append([]byte{}, blob...), nil // an empty blob is not NULL
	default:
		return nil, nil
	}
}

// convertToNativeNumber converts number to an int64 or a float64, and reports whether the value is preserved.
func convertToNativeNumber(number json.Number) (any, bool) {
	if integer, err := number.Int64(); err == nil {
		return integer, true
	}
	float, err := number.Float64()
	if err != nil || len(number) > 400 {
		return nil, false
	}
	original, ok := new(big.Rat).SetString(number.String())
	converted, _ := new(big.Rat).SetString(strconv.FormatFloat(float, 'g', -1, 64))
	return float, ok && original.Cmp(converted) == 0
}
