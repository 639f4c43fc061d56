//go:build integration

package interop

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/gateway"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// getResultDefinitions returns the name of each method's result in the published schemas.
func getResultDefinitions() map[string]string {
	return map[string]string{
		"tools/list": "ListToolsResult", "tools/call": "CallToolResult",
		"prompts/list": "ListPromptsResult", "prompts/get": "GetPromptResult",
		"resources/list": "ListResourcesResult", "resources/read": "ReadResourceResult",
		"resources/templates/list": "ListResourceTemplatesResult", "completion/complete": "CompleteResult",
	}
}

func TestGatewayMessagesAreValidInEveryClientRevision(t *testing.T) {
	schemas := loadSchemas(t)
	for _, server := range schemas {
		for _, client := range schemas {
			t.Run(server.revision+" to "+client.revision, func(t *testing.T) {
				inputRequestCount := 0
				rapid.Check(t, func(t *rapid.T) {
					c := connectThroughGateway(t, generateServer(t, server), client)
					for _, method := range slices.Sorted(maps.Keys(getResultDefinitions())) {
						response := c.roundTrip(method, `{"name":"tool","uri":"note://a","ref":{"name":"a"}}`)
						c.assertValid(getResultDefinitions()[method], response.Result, response.Error)
					}
					c.callWithInputRequest()
					inputRequestCount += c.inputRequestCount
				})
				if inputRequestCount == 0 {
					t.Error("the client received no input request")
				}
			})
		}
	}
}

// A generatedServer sends random messages that are valid in its revision.
type generatedServer struct {
	revision      string
	results       map[string][]byte // by method
	notifications [][]byte
	inputRequest  []byte // sent during a call of the tool "ask"
}

func generateServer(t *rapid.T, schema *revisionSchema) *generatedServer {
	s := &generatedServer{revision: schema.revision, results: map[string][]byte{}}
	for _, method := range slices.Sorted(maps.Keys(getResultDefinitions())) {
		s.results[method] = schema.generate(t, getResultDefinitions()[method])
	}
	tool := rawjson.Set(schema.generate(t, "Tool"), "name", []byte(`"tool"`))
	tools := append(rawjson.Items(rawjson.Get(s.results["tools/list"], "tools")), tool)
	s.results["tools/list"] = rawjson.Set(s.results["tools/list"], "tools", rawjson.Array(tools))

	capabilities := []byte(`{"tools":{},"prompts":{},"resources":{},"completions":{}}`)
	if schema.revision == protocol.Modern {
		versions := rawjson.Marshal([]string{protocol.Modern})
		s.results["server/discover"] = rawjson.Members(schema.generate(t, "DiscoverResult")).
			Set("supportedVersions", versions).Set("capabilities", capabilities).JSON()
	} else {
		s.results["initialize"] = rawjson.Members(schema.generate(t, "InitializeResult")).
			Set("protocolVersion", rawjson.Quote(schema.revision)).Set("capabilities", capabilities).JSON()
	}
	s.notifications = [][]byte{schema.generate(t, "ProgressNotification"),
		schema.generate(t, "LoggingMessageNotification")}
	requests := slices.DeleteFunc([]string{"CreateMessageRequest", "ElicitRequest", "ListRootsRequest"},
		func(definition string) bool { return schema.definitions.Get(definition) == nil })
	s.inputRequest = schema.generate(t, rapid.SampledFrom(requests).Draw(t, "request"))
	return s
}

func (s *generatedServer) serve(conn net.Conn) {
	lines, out := transport.NewLineReader(conn, 4096), transport.NewLineWriter(conn)
	defer out.Close()
	send := func(frame transport.Frame) { _ = out.Write(context.Background(), &frame) }
	toFrame := func(id, message []byte) transport.Frame {
		return transport.Frame{
			ID: id, Method: rawjson.String(rawjson.Get(message, "method")), Params: rawjson.Get(message, "params"),
		}
	}
	var suspendedID []byte
	for {
		line, err := lines.Next()
		if err != nil {
			return
		}
		request, _ := transport.Decode(line)
		needsInput := rawjson.String(rawjson.Get(request.Params, "name")) == "ask" &&
			rawjson.Get(request.Params, "inputResponses") == nil
		switch {
		case request.IsResponse():
			send(transport.Frame{ID: suspendedID, Result: s.results["tools/call"]})
		case !request.IsRequest():
		case s.results[request.Method] == nil:
			send(transport.Frame{ID: request.ID,
				Error: protocol.ErrorObject(protocol.CodeMethodNotFound, "unknown", nil)})
		case needsInput && s.revision == protocol.Modern:
			result := fmt.Appendf(nil, `{"resultType":"input_required","inputRequests":{"a":%s}}`, s.inputRequest)
			send(transport.Frame{ID: request.ID, Result: result})
		case needsInput:
			suspendedID = request.ID
			send(toFrame([]byte("1"), s.inputRequest))
		default:
			for _, notification := range s.notifications {
				frame := toFrame(nil, notification)
				if token := rawjson.Get(request.Params, "_meta", "progressToken"); token != nil {
					frame.Params = rawjson.Set(frame.Params, "progressToken", token)
					send(frame)
				}
			}
			send(transport.Frame{ID: request.ID, Result: s.results[request.Method]})
		}
	}
}

// A validatingClient checks each message that it receives against the schema of its revision.
type validatingClient struct {
	t                 *rapid.T
	schema            *revisionSchema
	conn              net.Conn
	lines             *transport.LineReader
	lastID            int
	inputRequestCount int
}

func connectThroughGateway(t *rapid.T, server *generatedServer, schema *revisionSchema) *validatingClient {
	h, err := hub.New([]hub.Server{{Name: "u", Open: func(context.Context) (io.ReadWriteCloser, error) {
		hubConn, serverConn := net.Pipe()
		go server.serve(serverConn)
		return hubConn, nil
	}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	g := gateway.New(h, gateway.Options{})
	clientConn, gatewayConn := net.Pipe()
	go func() { _ = g.ServeStdio(context.Background(), gatewayConn, gatewayConn) }()
	t.Cleanup(func() {
		_ = clientConn.Close()
		g.Close()
		h.Close()
	})
	c := &validatingClient{t: t, schema: schema, conn: clientConn, lines: transport.NewLineReader(clientConn, 4096)}
	if schema.revision == protocol.Modern {
		response := c.roundTrip("server/discover", "{}")
		c.assertValid("DiscoverResult", response.Result, response.Error)
		return c
	}
	response := c.roundTrip("initialize",
		fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s}`, schema.revision, c.capabilities()))
	c.assertValid("InitializeResult", response.Result, response.Error)
	return c
}

// capabilities returns every input capability that the client's revision defines.
func (c *validatingClient) capabilities() string {
	switch {
	case c.schema.revision >= protocol.Legacy:
		return `{"roots":{},"sampling":{"tools":{}},"elicitation":{"form":{},"url":{}}}`
	case c.schema.definitions.Get("ElicitRequest") != nil:
		return `{"roots":{},"sampling":{},"elicitation":{}}`
	}
	return `{"roots":{},"sampling":{}}`
}

func (c *validatingClient) assertValid(definition string, value, rpcErr []byte) {
	if err := c.schema.validate(definition, value); err != nil {
		c.t.Fatalf("invalid %s: %v\n%s%s", definition, err, value, rpcErr)
	}
}

func (c *validatingClient) sendFrame(frame transport.Frame) {
	if _, err := c.conn.Write(append(frame.JSON(), '\n')); err != nil {
		c.t.Fatal(err)
	}
}

func (c *validatingClient) roundTrip(method, params string) transport.Frame {
	meta := rawjson.Object{}.Set("progressToken", []byte("1"))
	if c.schema.revision == protocol.Modern {
		meta = meta.Set(protocol.MetaVersion, rawjson.Quote(protocol.Modern)).
			Set(protocol.MetaCapabilities, []byte(c.capabilities())).Set(protocol.MetaLogLevel, []byte(`"debug"`))
	}
	c.lastID++
	c.sendFrame(transport.Frame{
		ID: rawjson.Marshal(c.lastID), Method: method, Params: rawjson.Set([]byte(params), "_meta", meta.JSON()),
	})
	for {
		line, err := c.lines.Next()
		if err != nil {
			c.t.Fatal(err)
		}
		c.assertValid("JSONRPCMessage", line, nil)
		switch frame, _ := transport.Decode(line); {
		case frame.IsResponse():
			return frame
		case frame.IsRequest():
			c.assertValid("ServerRequest", line, nil)
			c.inputRequestCount++
			c.sendFrame(transport.Frame{ID: frame.ID, Result: []byte("{}")})
		default:
			c.assertValid("ServerNotification", line, nil)
		}
	}
}

// callWithInputRequest accepts an error only if the client's revision cannot represent the input request.
func (c *validatingClient) callWithInputRequest() {
	response := c.roundTrip("tools/call", `{"name":"ask"}`)
	switch {
	case c.schema.revision < protocol.Legacy && bytes.Contains(response.Error, []byte("does not support")):
	case rawjson.Get(response.Result, "inputRequests") != nil && c.schema.revision == protocol.Modern:
		c.assertValid("InputRequiredResult", response.Result, nil)
		c.inputRequestCount++
	default:
		c.assertValid("CallToolResult", response.Result, response.Error)
	}
}
