package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

const maxDigits = 300

type addArgs struct {
	A json.Number `json:"a" jsonschema:"the first number"`
	B json.Number `json:"b" jsonschema:"the second number"`
}

// addNumbers uses rational arithmetic, so that 0.1 + 0.2 is 0.3 and large integers keep every digit.
func addNumbers(_ context.Context, args addArgs) (*mcp.CallToolResult, error) {
	sum := new(big.Rat)
	for _, number := range []json.Number{args.A, args.B} {
		term, ok := parseNumber(number)
		if !ok {
			return nil, fmt.Errorf("a and b may each have at most %d digits", maxDigits)
		}
		sum.Add(sum, term)
	}
	decimalCount, _ := sum.FloatPrec()
	return builtin.Text(sum.FloatString(decimalCount)), nil
}

func parseNumber(number json.Number) (*big.Rat, bool) {
	if len(number) > maxDigits {
		return nil, false
	}
	value, ok := new(big.Rat).SetString(number.String())
	return value, ok && value.Denom().BitLen() <= 4*maxDigits // a short literal such as 1e-999999 has many digits
}
