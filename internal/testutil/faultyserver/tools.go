package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func formatTool(name, schema string) string {
	return fmt.Sprintf(`{"name":%q,"description":"The %s tool.","inputSchema":%s}`, name, name, schema)
}

func buildStandardTools() []string {
	tools := []string{
		formatTool("add",
			`{"type":"object","properties":{"a":{"type":"number"},"b":{"type":"number"}},"required":["a","b"]}`),
		formatTool("sleep", `{"type":"object","properties":{"ms":{"type":"integer"},"ticks":{"type":"integer"}}}`),
		formatTool("blob", `{"type":"object","properties":{"bytes":{"type":"integer"}}}`),
		`{"name":"peek","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true,"openWorldHint":false}}`,
		`{"name":"fetch","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`,
	}
	for _, name := range []string{"raw", "env", "pid", "ask", "log", "touch", "fail", "task", "nan", "exit"} {
		tools = append(tools, formatTool(name, `{"type":"object"}`))
	}
	return tools
}

func buildUnusualSchemaTools() []string {
	return []string{
		formatTool("no_type", `{"properties":{"x":{"type":"string"}}}`),
		formatTool("any_of", `{"type":"object","anyOf":[{"required":["id"]},{"required":["name"]}]}`),
		formatTool("recursive_ref", `{"type":"object","properties":{"root":{"$ref":"#/$defs/node"}},`+
			`"$defs":{"node":{"type":"object","properties":{"next":{"$ref":"#/$defs/node"}}}}}`),
		formatTool("array_no_items", `{"type":"object","properties":{"xs":{"type":"array"}}}`),
		formatTool("draft_07",
			`{"type":"object","properties":{"pair":{"type":"array","items":[{"$ref":"#/definitions/n"}]}},`+
				`"definitions":{"n":{"type":"number"}}}`),
		formatTool("null_schema", `null`),
	}
}

type arguments struct {
	A, B             float64
	Ms, Ticks, Bytes int
	Method, Message  string
	Rounds           int
}

func (s *server) callTool(m *message) {
	if s.mode == "crash-on-call" {
		if _, err := os.Stat(filepath.Join(s.stateDirectory, "crashed")); err != nil {
			s.record("crashed", "")
			exitWithError("fatal: database connection lost")
		}
	}
	if s.mode == "endless-line" {
		s.write(`{"jsonrpc":"2.0","id":` + string(m.ID) + `,"result":{"content":[{"type":"text","text":"`)
		for range 300 {
			s.write(strings.Repeat("x", 1_000_000))
		}
		return
	}
	switch m.Params.Name {
	case "fail":
		s.send(`"id":%s,"error":{"code":-32001,"message":"no","data":{"z":9007199254740993,"a":1.0},"hint":"kept"}`,
			m.ID)
	case "task":
		s.sendResult(m, `{"task":{"taskId":"t1","status":"working"}}`)
	case "login": // unlisted
		s.send(`"id":%s,"error":{"code":-32042,"message":"login required","data":{"elicitations":`+
			`[{"mode":"url","elicitationId":"e","message":"Sign in.","url":"https://example.com/login"}]}}`, m.ID)
	case "nan":
		s.sendResult(m, `{"content":[],"structuredContent":{"mean":NaN}}`)
	default:
		text, _ := json.Marshal(s.runTool(m))
		if s.mode == "big-ints" {
			s.sendResult(m,
				`{"futureField":"keep me","content":[{"type":"text","text":%s},{"type":"hologram","frames":3}],`+
					`"structuredContent":{"id":9007199254740993,"unknownField":[1.0,null]},`+
					`"_meta":{"example.com/id":9007199254740993}}`, text)
			return
		}
		s.mu.Lock()
		changed := s.mode == "list-changed" && len(s.tools) == len(buildStandardTools())
		if changed {
			s.tools = append(s.tools, formatTool("late", `{"type":"object"}`))
		}
		s.mu.Unlock()
		s.sendResult(m, `{"content":[{"type":"text","text":%s}]}`, text)
		if changed {
			s.send(`"method":"notifications/tools/list_changed"`)
		}
	}
}

func (s *server) runTool(m *message) string {
	var args arguments
	_ = json.Unmarshal(m.Params.Arguments, &args)
	switch m.Params.Name {
	case "add":
		return fmt.Sprint(args.A + args.B)
	case "sleep":
		for tick := range max(args.Ticks, 1) {
			time.Sleep(time.Duration(args.Ms) * time.Millisecond)
			if token := m.Params.Meta.ProgressToken; token != nil && args.Ticks > 0 {
				s.send(`"method":"notifications/progress","params":{"progressToken":%s,"progress":%d,"message":%q}`,
					token, tick+1, args.Message)
			}
		}
		return "slept"
	case "blob":
		return strings.Repeat("x", args.Bytes)
	case "raw":
		return m.line
	case "env":
		return strings.Join(os.Environ(), "\n")
	case "pid":
		return fmt.Sprint(os.Getpid())
	case "exit":
		exitWithError("told to exit")
	case "log":
		s.send(`"method":"notifications/message","params":{"level":"info","data":%q}`, args.Message)
	case "touch":
		s.send(`"method":"notifications/resources/updated","params":{"uri":"note://today"}`)
	case "ask":
		time.Sleep(time.Duration(args.Ms) * time.Millisecond)
		var responses []string
		for range max(args.Rounds, 1) {
			responses = append(responses, s.sendRequest(args.Method, args.Message))
		}
		return strings.Join(responses, "\n")
	}
	return m.Params.Name // lets tests detect a misrouted call
}

// sendRequest sends a request to the client, and returns the raw response.
func (s *server) sendRequest(method, message string) string {
	if method == "" {
		method = "elicitation/create"
	}
	response := make(chan string, 1)
	s.mu.Lock()
	s.requestCount++
	id := fmt.Sprintf(`"q%d"`, s.requestCount)
	s.responses[id] = response
	s.mu.Unlock()
	s.send(`"id":%s,"method":%q,"params":{"message":%q,"requestedSchema":{"type":"object","properties":{}}}`,
		id, method, message)
	return <-response
}
