package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/inspector/timeline"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

func (in *Inspector) getEntryDetail(r *http.Request) (timeline.Detail, error) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	detail, found := in.opts.Timeline.GetDetail(id)
	if !found {
		return detail, statusError{http.StatusNotFound, errors.New("that entry is no longer on the timeline")}
	}
	return detail, nil
}

func extractToolCall(replay *timeline.ReplayRequest) *toolCall {
	if replay == nil || replay.Method != "tools/call" {
		return nil
	}
	tool := rawjson.String(rawjson.Get(replay.Params, "name"))
	return &toolCall{replay.Server, tool, rawjson.Get(replay.Params, "arguments")}
}

func (in *Inspector) handleGetEntry(w http.ResponseWriter, r *http.Request) error {
	detail, err := in.getEntryDetail(r)
	if err != nil {
		return err
	}
	return in.writeJSON(w, struct {
		timeline.Detail
		CanResend bool      `json:"canResend"`
		Call      *toolCall `json:"call,omitempty"`
	}{detail, detail.ReplayRequest != nil, extractToolCall(detail.ReplayRequest)})
}

// handleResend resends the recorded request, because the page's copy is redacted.
func (in *Inspector) handleResend(w http.ResponseWriter, r *http.Request) error {
	detail, err := in.getEntryDetail(r)
	if err == nil {
		err = decodeRequest(w, r, &struct{}{})
	}
	if err != nil {
		return err
	}
	replay := detail.ReplayRequest
	if replay == nil {
		return errors.New("that entry cannot be sent again")
	}
	return in.runOperation(w, r, func(ctx context.Context, op *operation) (json.RawMessage, error) {
		if call := extractToolCall(replay); call != nil {
			return op.callTool(ctx, *call, "")
		}
		// These members are specific to the original request and its client.
		params := rawjson.Members(replay.Params).Set("_meta", nil).Set("requestState", nil).Set("inputResponses", nil)
		return in.opts.Hub.Relay(ctx, hub.Request{
			Server: replay.Server, Method: replay.Method, Params: params.JSON(),
			Approve: op.newUserCallbacks().Approve, Ask: op.relayInputRequest,
		})
	})
}

func (in *Inspector) handleClearTimeline(http.ResponseWriter, *http.Request) error {
	in.opts.Timeline.Clear()
	return nil
}
