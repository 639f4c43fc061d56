package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"strconv"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Handler implements a tool whose arguments decode into In.
type Handler[In any] = func(context.Context, In) (*mcp.CallToolResult, error)

// AddTool is mcp.AddTool without the conversion of numbers to float64: a json.Number or json.RawMessage in In
// contains the digits that the caller sent. The input schema is derived from In unless tool has a
// *jsonschema.Schema. An error from handler becomes an isError result, which the model can read.
func AddTool[In any](server *mcp.Server, tool *mcp.Tool, handler Handler[In]) {
	schema, ok := tool.InputSchema.(*jsonschema.Schema)
	if !ok {
		schema = Schema[In]()
		tool.InputSchema = schema
	}
	resolveSchema := sync.OnceValues(func() (*jsonschema.Resolved, error) { return schema.Resolve(nil) })
	server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		resolved, err := resolveSchema()
		if err != nil {
			return nil, err
		}
		var args In
		if err := decodeArguments(request.Params.Arguments, resolved, &args); err != nil {
			return newErrorResult(fmt.Errorf("invalid arguments: %w", err)), nil
		}
		result, err := handler(context.WithValue(ctx, callerKey{}, ParseCaller(request)), args)
		if err != nil {
			return newErrorResult(err), nil
		}
		return result, nil
	})
}

// Schema derives a JSON Schema from the json and jsonschema tags of the struct In.
func Schema[In any]() *jsonschema.Schema {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.Number]():     {Type: "number"},
		reflect.TypeFor[json.RawMessage](): {},
	}})
	if err != nil {
		panic(err) // In is fixed at compile time, so any test of the tool detects this
	}
	// Slices and pointers get the type ["null", T], which some model APIs reject.
	for _, property := range schema.Properties {
		if len(property.Types) == 2 && property.Types[0] == "null" {
			property.Type, property.Types = property.Types[1], nil
		}
	}
	return schema
}

// decodeArguments validates raw against schema and unmarshals it into target.
func decodeArguments(raw json.RawMessage, schema *jsonschema.Resolved, target any) error {
	if len(raw) == 0 || string(raw) == "null" {
		raw = json.RawMessage("{}")
	}
	var untyped map[string]any
	if err := json.Unmarshal(raw, &untyped); err != nil {
		return err
	}
	// Models send null for an argument that they mean to omit.
	properties := schema.Schema().Properties
	maps.DeleteFunc(untyped, func(name string, value any) bool { return value == nil && properties[name] != nil })
	if err := schema.Validate(untyped); err != nil {
		return err
	}
	// JSON Schema accepts 2.0 as an integer, and encoding/json does not.
	for name, value := range untyped {
		number, isNumber := value.(float64)
		if isNumber && properties[name] != nil && properties[name].Type == "integer" && math.Abs(number) < 1<<53 {
			raw = rawjson.Set(raw, name, strconv.AppendInt(nil, int64(number), 10))
		}
	}
	return json.Unmarshal(raw, target)
}

func newErrorResult(err error) *mcp.CallToolResult {
	var result mcp.CallToolResult
	result.SetError(err)
	return &result
}
