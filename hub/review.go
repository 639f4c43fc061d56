package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub/internal/record"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Review lists the differences between a server's recorded definitions and its current ones.
type Review struct {
	Server  string             `json:"server"`
	Changes []DefinitionChange `json:"changes"`
	// Digest identifies Changes, for AcceptReview. It is empty if there are none.
	Digest string `json:"digest,omitempty"`
}

// A DefinitionChange is one difference in a tool, or in the server's instructions.
type DefinitionChange struct {
	Kind string `json:"kind"`           // "tool" or "server"
	Name string `json:"name,omitempty"` // of the tool
	// Path is the dotted path of the changed value. It is empty if the whole tool was added or removed.
	Path string `json:"path,omitempty"`
	// Message describes the change, with long values truncated. Before and After are complete, and nil if absent.
	Message string          `json:"message"`
	Before  json.RawMessage `json:"before,omitempty"`
	After   json.RawMessage `json:"after,omitempty"`
	// Breaking is set if the change can break an existing client.
	Breaking bool `json:"breaking"`
}

// Review lists the tools of server, and compares them with its record. A server without a RecordPath has no changes.
func (h *Hub) Review(ctx context.Context, server string) (*Review, error) {
	_, comparison, err := h.fetchComparison(ctx, server)
	if err != nil {
		return nil, err
	}
	review := &Review{Server: server, Changes: []DefinitionChange{}}
	if comparison != nil {
		review.Digest = comparison.digest
		for _, change := range comparison.changes {
			review.Changes = append(review.Changes, DefinitionChange(change))
		}
		review.Changes = append(review.Changes, comparison.listChangedSchemas()...)
	}
	return review, nil
}

// listChangedSchemas returns each changed schema in full. The single changes omit what does not affect validation,
// such as an unreferenced definition, although a model reads it.
func (c *comparison) listChangedSchemas() (schemas []DefinitionChange) {
	isListed := map[[2]string]bool{}
	for _, change := range c.changes {
		member, _, _ := strings.Cut(change.Path, ".")
		key := [2]string{change.Name, member}
		if (member == "inputSchema" || member == "outputSchema") && !isListed[key] {
			isListed[key] = true
			schema := rawjson.Get(c.list.toolsByName[change.Name].Raw, member)
			if !bytes.Equal(schema, change.After) {
				schemas = append(schemas, DefinitionChange{
					Kind: change.Kind, Name: change.Name, Path: member, Message: "is now, in full", After: schema,
				})
			}
		}
	}
	return schemas
}

// AcceptReview records the current definitions of server. It fails unless their changes are still those of the Review
// that has digest, so that nothing is accepted unseen.
func (h *Hub) AcceptReview(ctx context.Context, server, digest string) error {
	u, comparison, err := h.fetchComparison(ctx, server)
	if err != nil || comparison == nil {
		return err
	}
	if comparison.digest != digest {
		return fmt.Errorf("%s: its definitions changed again during the review; review it again", server)
	}
	err = u.updateRecord(func(*record.Record) *record.Record { return comparison.list.newRecord(server) })
	if err != nil {
		return fmt.Errorf("%s: %w", server, err)
	}
	u.record.mu.Lock()
	u.record.isLoaded, u.record.comparisons, u.record.notified = false, nil, ""
	u.record.mu.Unlock()
	h.emit(Event{Kind: EventTools, Server: server})
	return nil
}

func (h *Hub) fetchComparison(ctx context.Context, server string) (*upstream, *comparison, error) {
	u, err := h.findUpstream(server)
	if err != nil || u.RecordPath == "" {
		return u, nil, err
	}
	l, err := h.fetchList(ctx, server, &h.localCaller, "tools/list")
	if err != nil {
		return nil, nil, err
	}
	return u, u.compareWithRecord(l), nil
}

func newLockedToolError(server, name string) error {
	return fmt.Errorf("%w: it is new or has changed, and the server is locked; run `patchbay review %s`",
		newUnknownToolError(server, name), server)
}
