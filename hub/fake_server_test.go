package hub_test

import (
	"context"
	"io"
	"net"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A fakeHandler returns the result for a request, or "" to send no response.
type fakeHandler func(request transport.Frame, out *transport.LineWriter) string

// newFakeServer returns an in-process server named "u" that uses only channels, so that it works under synctest.
func newFakeServer(handle fakeHandler) hub.Server {
	return hub.Server{Name: "u", Open: func(context.Context) (io.ReadWriteCloser, error) {
		clientConn, serverConn := net.Pipe()
		go serveFake(serverConn, handle)
		return clientConn, nil
	}}
}

func serveFake(conn net.Conn, handle fakeHandler) {
	in, out := transport.NewLineReader(conn, 4096), transport.NewLineWriter(conn)
	defer out.Close()
	for {
		line, err := in.Next()
		if err != nil {
			return
		}
		request, _ := transport.Decode(line)
		if result := handle(request, out); result != "" && request.IsRequest() {
			_ = out.Write(context.Background(), &transport.Frame{ID: request.ID, Result: []byte(result)})
		}
	}
}

// handleBasicRequests implements a modern server with the tools "echo" and "hang", which never responds.
func handleBasicRequests(request transport.Frame, _ *transport.LineWriter) string {
	switch {
	case request.Method == "server/discover":
		return `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
	case request.Method == "tools/list":
		return `{"tools":[{"name":"echo"},{"name":"hang"}]}`
	case rawjson.String(rawjson.Get(request.Params, "name")) == "echo":
		return `{"content":[]}`
	}
	return ""
}
