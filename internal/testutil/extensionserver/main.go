// Extensionserver is a modern-only stdio server for tests. It implements the Tasks, Apps and Skills extensions,
// including the fixtures of the conformance suite. Its argument is a label that appears in its results.
package main

import (
	"context"
	"os"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

type object = map[string]any

type server struct {
	label string
	out   *transport.LineWriter

	mu    sync.Mutex
	tasks map[string]*task
}

// An rpcError is the "error" member of a response.
type rpcError []byte

func newError(code int, message string) rpcError { return protocol.ErrorObject(code, message, nil) }

func main() {
	s := &server{label: os.Args[1], out: transport.NewLineWriter(os.Stdout), tasks: map[string]*task{}}
	lines := transport.NewLineReader(os.Stdin, 64<<10)
	for {
		line, err := lines.Next()
		if err != nil {
			<-s.out.Close()
			return
		}
		if request, err := transport.Decode(line); err == nil && request.IsRequest() {
			s.serveRequest(request)
		}
	}
}

func (s *server) serveRequest(request transport.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if request.Method == "subscriptions/listen" {
		s.subscribeTasks(request)
		return
	}
	result, rpcErr := s.dispatchRequest(request.Method, request.Params)
	members := rawjson.Members(rawjson.Marshal(result))
	if members.Get("resultType") == nil {
		members = protocol.ModernResult(request.Method, members)
	}
	s.sendFrame(transport.Frame{ID: request.ID, Result: members.JSON(), Error: rpcErr})
}

func (s *server) sendFrame(frame transport.Frame) { _ = s.out.Write(context.Background(), &frame) }

func (s *server) dispatchRequest(method string, params []byte) (object, rpcError) {
	switch method {
	case "server/discover":
		extensions := object{
			protocol.ExtensionTasks: object{}, protocol.ExtensionApps: object{},
			protocol.ExtensionSkills: object{"directoryRead": true},
		}
		capabilities := object{"tools": object{}, "resources": object{}, "extensions": extensions}
		return object{"supportedVersions": []string{protocol.Modern}, "capabilities": capabilities}, nil
	case "tools/list":
		return object{"tools": listTools()}, nil
	case "tools/call":
		return s.callTool(params)
	case "tasks/get", "tasks/update", "tasks/cancel":
		return s.handleTaskRequest(method, params)
	}
	return s.handleResourceRequest(method, rawjson.String(rawjson.Get(params, "uri")))
}
