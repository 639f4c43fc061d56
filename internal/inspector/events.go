package inspector

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/inspector/timeline"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/version"
)

// updateInterval batches changes, which limits how often the page re-renders.
const updateInterval = 80 * time.Millisecond

type update struct {
	Info       *about            `json:"about,omitempty"`
	Servers    []serverInfo      `json:"servers,omitzero"`
	Operations []operationInfo   `json:"operations,omitempty"`
	Timeline   *timeline.Changes `json:"timeline,omitempty"`
}

type about struct {
	Info
	Version string `json:"version"`
	Chat    bool   `json:"chat"`
}

type serverInfo struct {
	Transport       string          `json:"transport"`
	Target          string          `json:"target"`
	Flags           []string        `json:"flags"`
	Source          string          `json:"source"`
	Name            string          `json:"name"`
	State           hub.State       `json:"state"`
	Error           string          `json:"error,omitempty"`
	Protocol        string          `json:"protocol,omitempty"`
	Modern          bool            `json:"modern"`
	Capabilities    json.RawMessage `json:"capabilities,omitempty"`
	Info            json.RawMessage `json:"info,omitempty"`
	Instructions    string          `json:"instructions,omitempty"`
	StartupMS       float64         `json:"startupMs"`
	Stderr          []string        `json:"stderr"`
	Noise           []string        `json:"noise"`
	Logs            []string        `json:"logs"`
	Subscriptions   map[string]int  `json:"subscriptions"`
	UnreviewedCount int             `json:"unreviewedCount"`
	Watching        bool            `json:"watching"`
	Removable       bool            `json:"removable"`
	Revision        string          `json:"revision"`
}

// handleEvents streams updates. Each is built from the current state, so nothing is queued for a slow client.
func (in *Inspector) handleEvents(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/x-ndjson")
	ticker := time.NewTicker(updateInterval)
	defer ticker.Stop()
	var serversRevision, operationsRevision int64
	var timelineRevision int
	for {
		var next update
		if revision := in.serverStates.revision.Load(); revision != serversRevision {
			serversRevision = revision
			next.Info = &about{in.opts.Setup.GetInfo(), version.String(), in.opts.Chat != nil}
			next.Servers = in.listServers()
		}
		if revision := in.operations.revision.Load(); revision != operationsRevision {
			operationsRevision = revision
			next.Operations = in.operations.listAttachable()
		}
		next.Timeline, timelineRevision = in.opts.Timeline.ChangesSince(timelineRevision)
		if next.Timeline != nil || next.Info != nil || next.Operations != nil {
			encoded, err := in.encodeRedacted(next)
			if err != nil {
				return err
			}
			writeLine(w, encoded)
		}
		select {
		case <-ticker.C:
		case <-r.Context().Done():
			return nil
		}
	}
}

func (in *Inspector) listServers() []serverInfo {
	infos := []serverInfo{}
	for _, status := range in.opts.Hub.Status() {
		description := in.opts.Setup.DescribeServer(status.Name)
		info := serverInfo{
			Transport: description.Entry.Kind(), Target: description.Entry.Summary(), Source: description.Entry.Source,
			Flags: description.listFlags(), Removable: description.Removable,
			Name: status.Name, State: status.State, UnreviewedCount: status.Unreviewed,
			Protocol: status.Protocol, Modern: status.Protocol >= protocol.Modern,
			Capabilities: status.Capabilities, Info: status.Info, Instructions: status.Instructions,
			StartupMS: float64(status.Startup.Microseconds()) / 1000,
			Stderr:    status.Stderr, Noise: status.NonProtocolOutput, Subscriptions: map[string]int{},
		}
		if status.Err != nil {
			info.Error = status.Err.Error()
		}
		in.serverStates.read(status.Name, func(state *serverState) {
			info.Logs, info.Watching = state.logs, state.stopWatching != nil
			for uri, subscription := range state.subscriptions {
				info.Subscriptions[uri] = subscription.updateCount
			}
			// An idle shutdown must not change the revision, or the page would restart the server to list it.
			info.Revision = fmt.Sprint(state.listChangeCount, status.Startup, status.State == hub.Failed)
		})
		infos = append(infos, info)
	}
	return infos
}
