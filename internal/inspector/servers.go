package inspector

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A ServerForm is the content of the "Add a server" form.
type ServerForm struct {
	Spec, Name string
	// Settings contains one setting per line: NAME=value for a command, "Name: value" for a URL.
	Settings string
	Save     bool
}

func (in *Inspector) handleHubEvent(event hub.Event) {
	in.serverStates.handleEvent(event)
	if event.Kind == hub.EventState {
		status, err := in.getStatus(event.Server)
		if err == nil && (status.State == hub.Failed || status.State == hub.Stopped) {
			in.opts.Timeline.FailPending(event.Server)
		}
	}
}

func (in *Inspector) getStatus(server string) (hub.Status, error) {
	for _, status := range in.opts.Hub.Status() {
		if status.Name == server {
			return status, nil
		}
	}
	return hub.Status{}, statusError{http.StatusNotFound, fmt.Errorf("%w %q", hub.ErrUnknownServer, server)}
}

func (in *Inspector) handleDoctor(w http.ResponseWriter, r *http.Request) error {
	status, err := in.getStatus(r.URL.Query().Get("server"))
	if err != nil {
		return err
	}
	var tools []hub.Tool
	if status.State == hub.Ready {
		tools, err = in.listTools(r.Context(), status.Name)
	}
	entry := in.opts.Setup.DescribeServer(status.Name).Entry
	entry.Source = cmp.Or(entry.Source, "the Add form, after removing the server")
	return in.writeJSON(w, doctor.CheckServer(entry, status, tools, err))
}

func (in *Inspector) handleAddServer(w http.ResponseWriter, r *http.Request) error {
	var server ServerForm
	if err := decodeRequest(w, r, &server); err != nil {
		return err
	}
	name, err := in.opts.Setup.Add(server)
	if err != nil {
		return err
	}
	if in.opts.WatchAdded && in.opts.Setup.DescribeServer(name).Entry.Kind() == "stdio" {
		in.WatchFiles(name, true)
	}
	go in.listTools(in.ctx, name) //nolint:errcheck // the server's status reports a failure
	return in.writeJSON(w, map[string]string{"name": name})
}

func (in *Inspector) handleRemoveServer(_ http.ResponseWriter, r *http.Request) error {
	server := r.URL.Query().Get("server")
	if err := in.opts.Setup.Remove(server); err != nil {
		return err
	}
	in.serverStates.remove(server)
	return nil
}

func (in *Inspector) handleRestart(w http.ResponseWriter, r *http.Request) error {
	if err := decodeRequest(w, r, &struct{}{}); err != nil {
		return err
	}
	return in.runOperation(w, r, func(ctx context.Context, _ *operation) (json.RawMessage, error) {
		return nil, in.restartServer(ctx, r.URL.Query().Get("server"))
	})
}

// restartServer reloads the config files and restarts server. If the config is invalid, the previous entry is used.
func (in *Inspector) restartServer(ctx context.Context, server string) error {
	reloadErr := in.opts.Setup.Reload()
	err := in.opts.Hub.Restart(ctx, server)
	if status, _ := in.getStatus(server); status.State == hub.Failed {
		err = nil // the server's status reports the failure
	}
	return errors.Join(reloadErr, err)
}

func (in *Inspector) handleLogin(w http.ResponseWriter, r *http.Request) error {
	if err := decodeRequest(w, r, &struct{}{}); err != nil {
		return err
	}
	server := r.URL.Query().Get("server")
	return in.runOperation(w, r, func(ctx context.Context, op *operation) (json.RawMessage, error) {
		err := in.opts.Setup.Login(ctx, server, func(url string) {
			params := rawjson.Set(nil, "url", rawjson.Quote(url))
			request := inputRequest{ID: rand.Text(), Kind: "login", Server: server, Params: params}
			// The URL is not redacted, because its client ID could match a credential.
			op.emitEncoded(append(rawjson.Marshal(line{Type: "question", Value: request}), '\n'))
		})
		if err != nil {
			return nil, err
		}
		return nil, in.restartServer(ctx, server)
	})
}
