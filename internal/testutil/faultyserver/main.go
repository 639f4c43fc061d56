// Faultyserver is a legacy stdio server for tests that injects the fault that MODE names.
//
//	faultyserver MODE [STATE_DIR]
//
// With STATE_DIR it appends its process ID to the file "pids" there, and each received message to "journal".
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, Cursor, ProtocolVersion, URI string
		Arguments                          json.RawMessage
		Meta                               struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
	line string
}

type server struct {
	mode, stateDirectory string

	mu           sync.Mutex
	tools        []string
	requestCount int
	responses    map[string]chan string
}

func main() {
	s := &server{mode: os.Args[1], responses: map[string]chan string{}}
	if len(os.Args) > 2 {
		s.stateDirectory = os.Args[2]
	}
	s.start()
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 100<<20)
	for first := true; lines.Scan(); first = false {
		m := message{line: lines.Text()}
		s.record("journal", m.line)
		if err := json.Unmarshal(lines.Bytes(), &m); err != nil {
			exitWithError("not JSON: " + m.line)
		}
		if s.mode == "exit-on-unknown" && first && m.Method != "initialize" {
			exitWithError("expected initialize, got " + m.Method)
		}
		if s.mode != "never-ready" && m.ID != nil {
			s.handle(&m)
		}
	}
}

func (s *server) start() {
	if s.mode == "ignore-sigterm" {
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(2 * time.Minute)
		os.Exit(0)
	}
	s.record("pids", fmt.Sprint(os.Getpid()))
	s.tools = buildStandardTools()
	switch s.mode {
	case "banner":
		s.write("Unruly server v1.0.0\n{not json either}\n{\"level\":\"info\"}\nLoading... ")
	case "crlf-bom":
		s.write("\ufeff")
	case "stderr-flood":
		fmt.Fprint(os.Stderr, strings.Repeat("debug: "+strings.Repeat(".", 92)+"\n", 100_000))
	case "slow-start":
		time.Sleep(3 * time.Second)
	case "exit-at-start":
		exitWithError("UNRULY_API_KEY is not set")
	case "grandchild":
		child := exec.Command(os.Args[0], "ignore-sigterm")
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		if err := child.Start(); err != nil {
			exitWithError(err.Error())
		}
		s.record("pids", fmt.Sprint(child.Process.Pid))
	case "odd-names":
		for _, name := range []string{
			"fs.read", "repo/issues/list", "two words", "查询天气", strings.Repeat("n", 100), "get-user", "get_user",
		} {
			s.tools = append(s.tools, formatTool(name, `{"type":"object"}`))
		}
	case "odd-schemas":
		s.tools = append(s.tools, buildUnusualSchemaTools()...)
	}
}

func (s *server) handle(m *message) {
	switch m.Method {
	case "":
		s.mu.Lock()
		defer s.mu.Unlock()
		s.responses[string(m.ID)] <- m.line
	case "initialize":
		s.sendResult(m, `{"protocolVersion":%q,`+
			`"capabilities":{"tools":{"listChanged":true},"logging":{},"resources":{"subscribe":true}},`+
			`"serverInfo":{"name":"unruly","version":"1"},"instructions":"Mind the gap."}`, m.Params.ProtocolVersion)
	case "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
		s.sendResult(m, "{}")
	case "resources/list":
		s.sendResult(m, `{"resources":[{"uri":"note://today","name":"today"}]}`)
	case "resources/read":
		if m.Params.URI != "note://today" {
			s.send(`"id":%s,"error":{"code":-32002,"message":"no such note"}`, m.ID)
		} else {
			s.sendResult(m, `{"contents":[{"uri":"note://today","text":%q}]}`, s.mode)
		}
	case "tasks/get":
		s.sendResult(m, `{"taskId":"t1","status":"working"}`)
	case "tools/list":
		s.listTools(m)
	case "tools/call":
		go s.callTool(m)
	default:
		if s.mode != "silent-on-unknown" {
			s.send(`"id":%s,"error":{"code":-32601,"message":"Method not found"}`, m.ID)
		}
	}
}

func (s *server) listTools(m *message) {
	s.mu.Lock()
	tools, next := s.tools, ""
	s.mu.Unlock()
	switch s.mode + m.Params.Cursor {
	case "cursor-loop", "cursor-loopagain":
		next = "again"
	case "paged":
		tools, next = tools[1:3], "2"
	case "paged2":
		tools, next = nil, "3"
	case "paged3":
		tools, next = tools[3:], "4"
	case "paged4":
		tools = tools[:1]
	}
	if next != "" {
		next = `,"nextCursor":"` + next + `"`
	}
	s.sendResult(m, `{"tools":[%s]%s}`, strings.Join(tools, ","), next)
}

func (s *server) sendResult(m *message, result string, args ...any) {
	s.send(`"id":%s,"result":%s`, m.ID, fmt.Sprintf(result, args...))
}

func (s *server) send(members string, args ...any) {
	line := `{"jsonrpc":"2.0",` + fmt.Sprintf(members, args...) + "}"
	switch s.mode {
	case "banner":
		s.write("[INFO] handled a request\n\n" + line + " [done]\n")
	case "crlf-bom":
		s.write(line + "\r\n\ufeff")
	default:
		s.write(line + "\n")
	}
}

func (s *server) write(text string) {
	if _, err := os.Stdout.WriteString(text); err != nil {
		os.Exit(0)
	}
}

func (s *server) record(name, line string) {
	if s.stateDirectory == "" {
		return
	}
	file, err := os.OpenFile(filepath.Join(s.stateDirectory, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		fmt.Fprintln(file, line)
		_ = file.Close()
	}
}

func exitWithError(reason string) {
	fmt.Fprintln(os.Stderr, "unruly: "+reason)
	os.Exit(1)
}
