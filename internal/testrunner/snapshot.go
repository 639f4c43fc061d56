package testrunner

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/tooldiff"
)

const snapshotVersion = 1

// snapshotData is the stored format of a snapshot.
type snapshotData struct {
	Version int                             `json:"version"`
	Servers map[string]tooldiff.Definitions `json:"servers"`
}

// A Snapshot is a file of the servers' definitions.
type Snapshot struct {
	path  string
	saved *snapshotData // nil if the file does not exist or is empty
}

// LoadSnapshot reads the snapshot at path, which need not exist. It rejects any other file, so that Run cannot
// overwrite one.
func LoadSnapshot(path string) (*Snapshot, error) {
	data, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return &Snapshot{path: path}, nil
	} else if err != nil {
		return nil, err
	}
	var saved snapshotData
	err = json.Unmarshal(data, &saved, jsontext.AllowDuplicateNames(true))
	switch {
	case saved.Version > snapshotVersion:
		return nil, fmt.Errorf("%s has version %d, and this Patchbay reads version %d", path, saved.Version,
			snapshotVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is not a valid snapshot: %w", path, err)
	case saved.Version < 1 || saved.Servers == nil:
		return nil, fmt.Errorf(`%s is not a snapshot: expected "version" and "servers"`, path)
	}
	return &Snapshot{path: path, saved: &saved}, nil
}

// Run compares the definitions of the servers of h with s. Any change fails, unless update is set, which writes the
// file instead. redact removes credentials from JSON.
func (s *Snapshot) Run(ctx context.Context, h *hub.Hub, update bool, redact func([]byte) []byte) Result {
	result := runTest(h, "", "snapshot "+filepath.Base(s.path), func(result *Result) {
		data, err := encodeSnapshot(ctx, h)
		var current snapshotData
		if err == nil {
			data = redact(data)
			err = json.Unmarshal(data, &current, jsontext.AllowDuplicateNames(true))
		}
		if err == nil && s.saved != nil {
			result.Changes = compareSnapshots(*s.saved, current)
		}
		switch {
		case err != nil:
		case update && (s.saved == nil || result.Changes != nil):
			result.Detail, err = "written", s.write(data)
		case s.saved == nil:
			result.addFailures(Failure{Message: s.path + " does not exist", Next: "write it with --update"})
		case result.Changes != nil:
			result.addFailures(Failure{Message: "the definitions have changed",
				Next: "accept the changes with --update"})
		}
		if err != nil {
			result.Detail = ""
			result.addFailures(Failure{Message: err.Error()})
		}
	})
	result.Stderr = nil // a server's failure includes its own
	return result
}

func (s *Snapshot) write(data []byte) error {
	indented := jsontext.Value(data)
	if err := indented.Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	return atomicfile.WriteFile(s.path, append(indented, '\n'))
}

func encodeSnapshot(ctx context.Context, h *hub.Hub) ([]byte, error) {
	snapshot := snapshotData{Version: snapshotVersion, Servers: map[string]tooldiff.Definitions{}}
	for _, server := range h.Servers() {
		definitions, err := listDefinitions(ctx, h, server)
		if err != nil {
			return nil, err
		}
		snapshot.Servers[server] = definitions
	}
	return json.Marshal(snapshot, json.Deterministic(true), jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true))
}

// listDefinitions returns the normalized definitions of server, sorted by name or URI.
func listDefinitions(ctx context.Context, h *hub.Hub, server string) (definitions tooldiff.Definitions, err error) {
	tools, err := h.Tools(ctx, server)
	if err != nil {
		return definitions, err
	}
	slices.SortFunc(tools, func(a, b hub.Tool) int { return cmp.Compare(a.Name, b.Name) })
	for _, tool := range tools {
		definitions.Tools = append(definitions.Tools, tooldiff.Normalize(tool.Raw))
	}
	listItems := func(list func(context.Context, ...string) ([]hub.Item, error)) (normalized []jsontext.Value) {
		items, listErr := list(ctx, server)
		err = errors.Join(err, listErr)
		slices.SortFunc(items, func(a, b hub.Item) int { return cmp.Compare(a.URI+a.Name, b.URI+b.Name) })
		for _, item := range items {
			normalized = append(normalized, tooldiff.Normalize(item.Raw))
		}
		return normalized
	}
	definitions.Prompts = listItems(h.Prompts)
	definitions.Resources = listItems(h.Resources)
	definitions.ResourceTemplates = listItems(h.Templates)
	definitions.Instructions = getStatus(h, server).Instructions
	return definitions, err
}

func getStatus(h *hub.Hub, server string) hub.Status {
	statuses := h.Status()
	return statuses[slices.IndexFunc(statuses, func(status hub.Status) bool { return status.Name == server })]
}

// compareSnapshots returns the changes from saved to current, with each name qualified by its server.
func compareSnapshots(saved, current snapshotData) (changes []tooldiff.Change) {
	servers := maps.Clone(saved.Servers)
	maps.Copy(servers, current.Servers)
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		before, wasPresent := saved.Servers[server]
		after, isPresent := current.Servers[server]
		switch {
		case !isPresent:
			changes = append(changes,
				tooldiff.Change{Kind: "server", Name: server, Message: "was removed", Breaking: true})
		case !wasPresent:
			changes = append(changes, tooldiff.Change{Kind: "server", Name: server, Message: "was added"})
		default:
			for _, change := range tooldiff.Compare(before, after) {
				switch change.Kind {
				case "server":
					change.Name = server
				case "tool", "prompt":
					change.Name = server + "." + change.Name
				}
				changes = append(changes, change)
			}
		}
	}
	return changes
}
