package inspector

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

const (
	socketProtocol = "patchbay"
	// partialStatus marks a message that carries one line of a response that is still open.
	partialStatus = 0
)

// A socketRequest starts or cancels the API request ID. It is a POST if it has a Body, and otherwise a GET.
type socketRequest struct {
	ID     int             `json:"id"`
	Path   string          `json:"path"`
	Body   json.RawMessage `json:"body"`
	Cancel bool            `json:"cancel"`
}

// handleSocket multiplexes API requests over a WebSocket, because a browser opens at most six HTTP connections to
// a host. A browser cannot set headers on a WebSocket, so the second subprotocol is the session or the token.
func (in *Inspector) handleSocket(w http.ResponseWriter, r *http.Request) error {
	_, credential, _ := strings.Cut(r.Header.Get("Sec-WebSocket-Protocol"), ",")
	credential = strings.TrimSpace(credential)
	if !in.authenticator.isValid(credential) {
		return newUnauthorizedError()
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{socketProtocol}})
	if err != nil {
		return nil //nolint:nilerr // Accept has written the error response
	}
	defer conn.CloseNow() //nolint:errcheck // the connection is being discarded
	// The limit is above a request body's, so that an oversized request gets an error response.
	conn.SetReadLimit(2 * transport.MaxMessage)

	send := func(message []byte) {
		if !in.authenticator.isValid(credential) {
			_ = conn.CloseNow() // the token was rotated
			return
		}
		// A write with a request's own context would close the socket when that request is cancelled.
		_ = conn.Write(r.Context(), websocket.MessageBinary, message)
	}
	var cancelFuncs sync.Map // request ID -> context.CancelFunc
	for {
		var request socketRequest
		_, message, err := conn.Read(r.Context())
		if err != nil || !in.authenticator.isValid(credential) || json.Unmarshal(message, &request) != nil {
			return nil //nolint:nilerr // a hijacked connection has no error response
		}
		if request.Cancel {
			if cancel, ok := cancelFuncs.Load(request.ID); ok {
				cancel.(context.CancelFunc)()
			}
			continue
		}
		ctx, cancel := context.WithCancel(r.Context())
		cancelFuncs.Store(request.ID, cancel)
		go func() {
			defer cancelFuncs.Delete(request.ID)
			defer cancel()
			in.serveSocketRequest(ctx, request, send)
		}()
	}
}

func (in *Inspector) serveSocketRequest(ctx context.Context, request socketRequest, send func([]byte)) {
	response := &socketResponse{id: request.ID, header: http.Header{}, send: send}
	method := http.MethodGet
	if request.Body != nil {
		method = http.MethodPost
	}
	r, err := http.NewRequestWithContext(ctx, method, request.Path, bytes.NewReader(request.Body))
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
	} else {
		in.api.ServeHTTP(response, r)
	}
	response.sendBuffer(cmp.Or(response.status, http.StatusOK))
}

// A socketResponse is an http.ResponseWriter that sends messages of the form "ID STATUS BODY".
type socketResponse struct {
	bytes.Buffer
	id     int
	status int
	header http.Header
	send   func(message []byte)
}

func (w *socketResponse) Header() http.Header    { return w.header }
func (w *socketResponse) WriteHeader(status int) { w.status = status }

// Flush sends the buffered line.
func (w *socketResponse) Flush() { w.sendBuffer(partialStatus) }

func (w *socketResponse) sendBuffer(status int) {
	w.send(append(fmt.Appendf(nil, "%d %d ", w.id, status), w.Bytes()...))
	w.Reset()
}
