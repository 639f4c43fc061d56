package hub_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/hub"
)

func Example() {
	// A server is usually a Command or a URL. This one runs in the same process.
	server := hub.Server{Name: "counter", Open: func(ctx context.Context) (io.ReadWriteCloser, error) {
		clientConn, serverConn := net.Pipe()
		_, err := newCounterServer().Connect(ctx, &mcp.IOTransport{Reader: serverConn, Writer: serverConn}, nil)
		return clientConn, err
	}}
	h, err := hub.New([]hub.Server{server}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	call := hub.Call{Server: "counter", Tool: "count"}
	_, err = h.Call(context.Background(), call)
	fmt.Println(err)

	call.Approve = func(context.Context, hub.Approval) (bool, error) { return true, nil }
	result, _ := h.Call(context.Background(), call)
	fmt.Println(result.Text())
	// Output:
	// counter.count: needs approval, and there is no user to ask
	// 1
}
