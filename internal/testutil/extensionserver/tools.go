package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

func listTools() []object {
	numbersSchema := object{
		"type": "array", "items": object{"$ref": "#/$defs/number"},
		"$defs": object{"number": object{"type": "integer"}},
	}
	tools := []object{
		{"name": "numbers", "outputSchema": numbersSchema},
		{"name": "show", "_meta": object{"ui": object{"resourceUri": appURI}}},
		{"name": "refresh", "_meta": object{"ui": object{"visibility": []string{"app"}}}},
	}
	for name := range strings.FieldsSeq("greet login report slow_compute failing_job protocol_error_job " +
		"confirm_delete multi_input test_tool_with_task") {
		tools = append(tools, object{"name": name})
	}
	for _, tool := range tools {
		tool["inputSchema"] = object{"type": "object"}
	}
	return tools
}

func newTextResult(message string) object {
	return object{"content": []object{{"type": "text", "text": message}}}
}

func newElicitation(field string) object {
	schema := object{"type": "object", "properties": object{field: object{"type": "string"}}}
	return object{"method": "elicitation/create", "params": object{"message": field + "?", "requestedSchema": schema}}
}

func newInputRequired(key string, request object) object {
	return object{"resultType": "input_required", "requestState": "1", "inputRequests": object{key: request}}
}

func (s *server) callTool(params []byte) (object, rpcError) {
	switch name := rawjson.String(rawjson.Get(params, "name")); {
	case name == "greet":
		return newTextResult("Hello, " + rawjson.String(rawjson.Get(params, "arguments", "name")) + "!"), nil
	case name == "numbers":
		return object{"content": []object{}, "structuredContent": []int{1, 2, 3}}, nil
	case name == "refresh":
		return newTextResult("refreshed " + s.label), nil
	case name == "show":
		link := object{"type": "resource_link", "name": "view", "uri": appURI}
		return object{"content": []object{{"type": "text", "text": appURI}, link}}, nil
	case name == "login":
		login := object{"mode": "url", "message": "Sign in.", "url": "https://example.com/login"}
		return newInputRequired("login", object{"method": "elicitation/create", "params": login}), nil
	case name == "slow_compute" && !declaresTasks(params):
		return newTextResult("computed"), nil
	case !declaresTasks(params):
		return nil, newMissingTasksError()
	default:
		return s.callTaskTool(name, params)
	}
}

func (s *server) callTaskTool(name string, params []byte) (object, rpcError) {
	const shortDelay = 50 * time.Millisecond
	switch name {
	case "report":
		return s.startTask(shortDelay, object{"result": newTextResult("report of " + s.label)}, nil), nil
	case "slow_compute":
		seconds, _ := strconv.ParseFloat(string(rawjson.Get(params, "arguments", "seconds")), 64)
		return s.startTask(time.Duration(seconds*float64(time.Second)), object{"result": newTextResult("computed")},
			nil), nil
	case "failing_job":
		result := newTextResult("the job failed")
		result["isError"] = true
		return s.startTask(shortDelay, object{"result": result}, nil), nil
	case "protocol_error_job":
		failure := object{"status": "failed", "error": object{"code": protocol.CodeInternal, "message": "crashed"}}
		return s.startTask(shortDelay, failure, nil), nil
	case "confirm_delete":
		return s.startTask(0, object{"result": newTextResult("deleted")},
			object{"confirm": newElicitation("name")}), nil
	case "multi_input":
		requests := object{"first": newElicitation("name"), "second": newElicitation("color")}
		return s.startTask(0, object{"result": newTextResult("answered")}, requests), nil
	case "test_tool_with_task":
		response := rawjson.Get(params, "inputResponses", "user_name")
		if response == nil {
			return newInputRequired("user_name", newElicitation("name")), nil
		}
		greeting := newTextResult("Hello, " + rawjson.String(rawjson.Get(response, "content", "name")) + "!")
		return s.startTask(shortDelay, object{"result": greeting}, nil), nil
	}
	return nil, newError(protocol.CodeInvalidParams, "unknown tool")
}
