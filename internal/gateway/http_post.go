package gateway

import (
	"errors"
	"net/http"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
	"github.com/patchbay-mcp/patchbay/internal/gateway/limiter"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

func (g *Gateway) handlePost(w http.ResponseWriter, r *http.Request, principal *auth.Principal) {
	// A browser sends forms and plain text across origins without a preflight request, but not JSON.
	contentTypes := r.Header["Content-Type"]
	if len(contentTypes) != 1 || !strings.HasPrefix(strings.ToLower(contentTypes[0]), "application/json") {
		writeError(w, http.StatusUnsupportedMediaType, "send Content-Type: application/json")
		return
	}
	body, err := g.readBody(r, principal.Name)
	switch {
	case errors.Is(err, transport.ErrTooLarge):
		writeError(w, http.StatusRequestEntityTooLarge, err.Error())
		return
	case errors.Is(err, errRequestBudget):
		writeError(w, http.StatusTooManyRequests, err.Error())
		return
	case err != nil:
		writeError(w, http.StatusBadRequest, "the request body is truncated")
		return
	}
	defer g.requestBudget.Release(principal.Name, countBytes(len(body)))

	out := &httpResponse{gateway: g, writer: w, httpRequest: r}
	out.request.bindHTTP(out, principal)
	if batch := splitBatch(body); batch != nil {
		g.handleBatch(out, batch)
		return
	}
	defer out.request.slot.Release()
	out.finish(g.handleMessage(out, &out.request, body))
}

func (g *Gateway) handleBatch(out *httpResponse, batch [][]byte) {
	var responses []*responseBody
	for _, message := range batch {
		r := &request{} // not reused, because a suspended call keeps its request
		r.bindHTTP(out, out.request.principal)
		status, response := g.handleMessage(out, r, message)
		// The next message may need the slot before this response is written.
		r.slot.Release()
		if status == http.StatusNotFound && r.errorCode == 0 { // the session is unknown
			joinBatch(responses).close()
			out.finish(status, response)
			return
		}
		if response != nil {
			responses = append(responses, g.spoolResponse(r, response))
		}
	}
	out.finishBatch(joinBatch(responses))
}

// handleMessage decodes message into r and handles it. It returns the HTTP status, and the response if there is one.
func (g *Gateway) handleMessage(out *httpResponse, r *request, message []byte) (int, *transport.Frame) {
	respond := func(status int, frame transport.Frame) (int, *transport.Frame) {
		out.frame = frame
		return status, &out.frame
	}
	var err error
	r.Frame, err = transport.Decode(message)
	if err != nil {
		return respond(http.StatusBadRequest, buildDecodeErrorResponse(r.ID, err))
	}
	var version string
	if versions := r.header[protocol.HeaderVersion]; len(versions) > 0 {
		version = versions[0]
	}
	ctx := out.httpRequest.Context() // a modern client cancels a call by disconnecting
	if !r.IsRequest() {
		g.traceReceived(r)
		if version == protocol.Modern {
			return http.StatusAccepted, nil
		}
		s, httpErr := g.findSession(ctx, r)
		if httpErr != nil {
			return respond(httpErr.status, httpErr.buildResponse(r.ID))
		}
		if err := g.deliverClientFrame(ctx, s, &r.Frame); err != nil {
			return respond(http.StatusServiceUnavailable, g.buildErrorResponse(r, err))
		}
		return http.StatusAccepted, nil
	}

	if err := r.parseAndValidate(version); err != nil {
		g.traceReceived(r)
		return respond(http.StatusBadRequest, g.buildErrorResponse(r, err))
	}
	if !r.caller.Modern {
		s, httpErr := g.findOrCreateSession(out, r)
		if httpErr != nil {
			return respond(httpErr.status, httpErr.buildResponse(r.ID))
		}
		var endCall func()
		ctx, endCall, err = r.joinSession(s)
		if err != nil {
			return respond(http.StatusBadRequest, g.buildErrorResponse(r, err))
		}
		defer endCall()
	}
	g.traceReceived(r)
	response := g.handleRequest(ctx, r)
	if r.Method == "initialize" && response.Error != nil {
		out.writer.Header().Del(protocol.HeaderSession)
	}
	return respond(r.getHTTPStatus(), response)
}

// getHTTPStatus maps r.errorCode to an HTTP status. Most mappings apply only to the modern era, because a legacy client
// interprets 404 as an expired session.
func (r *request) getHTTPStatus() int {
	switch r.errorCode {
	case limiter.CodeOverloaded:
		return http.StatusTooManyRequests
	case codeStoreUnavailable:
		return http.StatusServiceUnavailable
	}
	if r.caller.Modern {
		switch r.errorCode {
		case protocol.CodeMethodNotFound:
			return http.StatusNotFound
		case protocol.CodeHeaderMismatch, protocol.CodeMissingCapability, protocol.CodeUnsupportedVersion:
			return http.StatusBadRequest
		}
	}
	return http.StatusOK
}
