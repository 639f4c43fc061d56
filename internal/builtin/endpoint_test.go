package builtin_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

func newSampleServer() *mcp.Server {
	server := builtin.NewServer("sample", "")
	type args struct {
		Kind string `json:"kind"`
	}
	getResult := func(_ context.Context, in args) (*mcp.CallToolResult, error) {
		result := builtin.Text("<世界>\n\"\xff")
		switch in.Kind {
		case "error":
			return nil, errors.New("no")
		case "panic":
			panic("sample panic")
		case "structured":
			result.StructuredContent = json.RawMessage("{\n\"n\":1}")
		case "meta":
			result.Meta = mcp.Meta{"note": "kept"}
		case "image":
			result.Content = append(result.Content, &mcp.ImageContent{Data: []byte{1}, MIMEType: "image/png"})
		}
		return result, nil
	}
	builtin.AddTool(server, &mcp.Tool{Name: "get"}, getResult)
	return server
}

// sendSampleRequests sends handshake and one call for each kind of result, and returns the decoded responses.
func sendSampleRequests(t *testing.T, stream io.ReadWriteCloser, handshake, meta string) (responses []any) {
	t.Helper()
	lines := bufio.NewReader(stream)
	requests := []string{handshake, `"method":"tools/call","params":{"name":"missing"` + meta + `}`}
	for _, kind := range []string{"text", "error", "structured", "meta", "image"} {
		params := `{"name":"get","arguments":{"kind":"` + kind + `"}` + meta + `}`
		requests = append(requests, `"method":"tools/call","params":`+params)
	}
	for i, request := range requests {
		id := []string{fmt.Sprint(i), fmt.Sprintf(`"id %d"`, i)}[i%2]
		_, writeErr := fmt.Fprintf(stream, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", id, request)
		line, readErr := lines.ReadBytes('\n')
		var response map[string]any
		if err := errors.Join(writeErr, readErr, json.Unmarshal(line, &response)); err != nil {
			t.Fatal(err)
		}
		if result := rawjson.Get(line, "result"); result != nil { // the dispatcher omits the server info
			var decoded any
			_ = json.Unmarshal(protocol.WithoutMeta(rawjson.Members(result), protocol.MetaServer).JSON(), &decoded)
			response["result"] = decoded
		}
		responses = append(responses, response)
	}
	if err := stream.Close(); err != nil {
		t.Fatal(err)
	}
	return responses
}

func TestEndpointResponsesMatchSDKInBothEras(t *testing.T) {
	const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{}}`
	const legacyParams = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}`
	for handshake, meta := range map[string]string{
		`"method":"initialize","params":` + legacyParams:           "",
		`"method":"server/discover","params":{` + modernMeta + `}`: "," + modernMeta,
	} {
		endpointStream, err := builtin.NewEndpoint(newSampleServer()).Connect(t.Context())
		sdkStream, serverEnd := net.Pipe()
		_, sdkErr := newSampleServer().Connect(t.Context(), &mcp.IOTransport{Reader: serverEnd, Writer: serverEnd}, nil)
		if err != nil || sdkErr != nil {
			t.Fatal(err, sdkErr)
		}
		actual := sendSampleRequests(t, endpointStream, handshake, meta)
		expected := sendSampleRequests(t, sdkStream, handshake, meta)
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("got      %v\nexpected %v", actual, expected)
		}
	}
}

func TestEndpointRunsCallsConcurrentlyWithProgressAndCancellation(t *testing.T) {
	server, ended := newSampleServer(), make(chan struct{}, 2)
	waitForCancel := func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		progress := &mcp.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken(), Progress: 1}
		err := request.Session.NotifyProgress(ctx, progress)
		<-ctx.Done()
		ended <- struct{}{}
		return builtin.Text("stopped"), err
	}
	server.AddTool(&mcp.Tool{Name: "wait", InputSchema: builtin.Schema[struct{}]()}, waitForCancel)
	stream, err := builtin.NewEndpoint(server).Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	const call = `"method":"tools/call","params":`
	lines := bufio.NewReader(stream)
	for _, step := range []struct{ message, expected string }{
		{`"id":1,` + call + `{"name":"wait","_meta":{"progressToken":9007199254740993}}`, `Token":9007199254740993`},
		{`"id":2,` + call + `{"name":"wait","_meta":{"progressToken":"b"}}`, `"progressToken":"b"`},
		{
			`"id":3,` + call + `{"name":"get","arguments":{"kind":"panic"}}`,
			"internal error in tools/call: sample panic",
		},
		{`"id":4,` + call + `{"name":"get","arguments":{"kind":"text"}}`, `"id":4,"result"`},
		{`"method":"notifications/cancelled","params":{"requestId":2}`, `"id":2,"result"`},
	} {
		_, writeErr := fmt.Fprintf(stream, `{"jsonrpc":"2.0",%s}`+"\n", step.message)
		line, readErr := lines.ReadString('\n')
		if !strings.Contains(line, step.expected) {
			t.Fatalf("%s: got %s, expected %s (%v)", step.message, line, step.expected, errors.Join(writeErr, readErr))
		}
	}
	if len(ended) != 1 {
		t.Fatalf("%d calls ended, expected only the cancelled one", len(ended))
	}
	_ = stream.Close()
	<-ended
	<-ended // closing the session cancels the other call
}
