package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/patchbay-mcp/patchbay/hub"
)

// listTools lists the tools of server, and updates the page, because listing can change Status.Unreviewed.
func (in *Inspector) listTools(ctx context.Context, server string) ([]hub.Tool, error) {
	defer in.serverStates.revision.Add(1)
	return in.opts.Hub.Tools(ctx, server)
}

func (in *Inspector) handleList(w http.ResponseWriter, r *http.Request) error {
	h, server := in.opts.Hub, r.URL.Query().Get("server")
	definitions := []json.RawMessage{}
	var items []hub.Item
	var err error
	switch r.PathValue("list") {
	case "tools":
		var tools []hub.Tool
		tools, err = in.listTools(r.Context(), server)
		for _, tool := range tools {
			definitions = append(definitions, tool.Raw)
		}
	case "resources":
		items, err = h.Resources(r.Context(), server)
	case "templates":
		items, err = h.Templates(r.Context(), server)
	case "prompts":
		items, err = h.Prompts(r.Context(), server)
	default:
		err = statusError{http.StatusNotFound,
			errors.New("unknown list: expected tools, resources, templates or prompts")}
	}
	if err != nil {
		return err
	}
	for _, item := range items {
		definitions = append(definitions, item.Raw)
	}
	return in.writeJSON(w, definitions)
}

func (in *Inspector) handleRead(w http.ResponseWriter, r *http.Request) error {
	var request struct{ Server, URI string }
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	return in.runOperation(w, r, func(ctx context.Context, op *operation) (json.RawMessage, error) {
		return in.opts.Hub.Read(ctx, request.Server, request.URI, op.newUserCallbacks())
	})
}

func (in *Inspector) handlePrompt(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Server, Name string
		Arguments    map[string]string
	}
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	return in.runOperation(w, r, func(ctx context.Context, op *operation) (json.RawMessage, error) {
		return in.opts.Hub.Prompt(ctx, request.Server, request.Name, request.Arguments, op.newUserCallbacks())
	})
}

func (in *Inspector) handleComplete(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Server string
		Params json.RawMessage
	}
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	result, err := in.opts.Hub.Relay(r.Context(), hub.Request{
		Server: request.Server, Method: "completion/complete", Params: request.Params,
	})
	if err != nil {
		return err
	}
	return in.writeJSON(w, result)
}

func (in *Inspector) handleSubscribe(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Server, URI string
		On          bool
	}
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	var started *subscription
	if request.On {
		started = &subscription{}
		stop, err := in.opts.Hub.Subscribe(r.Context(), nil, request.Server, request.URI, func(json.RawMessage) {
			in.serverStates.update(request.Server, func(*serverState) { started.updateCount++ })
		})
		if err != nil {
			return err
		}
		started.stop = stop
	}
	in.serverStates.update(request.Server, func(state *serverState) {
		if previous := state.subscriptions[request.URI]; previous != nil {
			previous.stop()
		}
		state.subscriptions[request.URI] = started
		if started == nil {
			delete(state.subscriptions, request.URI)
		}
	})
	return nil
}
