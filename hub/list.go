package hub

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// An Item is a resource, a resource template, a prompt or a skill.
type Item struct {
	Server      string
	Name        string
	URI         string // or the URI template
	Description string
	Raw         json.RawMessage // as received
}

// A listKind describes a list method: the key of the items in its result, and the capability that declares it.
type listKind struct{ method, key, capability string }

func getListKind(method string) listKind {
	switch method {
	case "prompts/list":
		return listKind{method, "prompts", "prompts"}
	case "skills/list":
		return listKind{method, "skills", "resources"}
	case "resources/list":
		return listKind{method, "resources", "resources"}
	case "resources/templates/list":
		return listKind{method, "resourceTemplates", "resources"}
	}
	return listKind{"tools/list", "tools", "tools"}
}

// isDeclaredIn reports whether a server's capabilities include the list.
func (k listKind) isDeclaredIn(capabilities []byte) bool {
	if k.key == "skills" {
		return protocol.HasExtension(capabilities, protocol.ExtensionSkills)
	}
	return isEnabled(rawjson.Get(capabilities, k.capability))
}

// isEnabled reports whether value, a capability or one of its flags, is present and neither false nor null.
func isEnabled(value []byte) bool {
	return value != nil && string(value) != "false" && string(value) != "null"
}

func (k listKind) isTools() bool { return k.key == "tools" }

// A list contains all pages of one of a server's lists. It is immutable once it is cached.
type list struct {
	cachePolicy
	isModern           bool
	items              []Item
	firstPage          []byte // a gateway forwards its other members
	fetchTime          time.Time
	isLive             bool     // the tools are from the running server, not from the metadata cache
	instructions       string   // of that server
	clientCapabilities []string // with which the tools were requested, as in a record
	tools              []Tool
	toolsByName        map[string]*Tool
}

func newList(server string, kind listKind, rawItems [][]byte) *list {
	l := &list{fetchTime: time.Now()}
	if kind.isTools() {
		l.setTools(server, rawItems)
		return l
	}
	for _, raw := range rawItems {
		members := rawjson.Members(raw)
		getString := func(key string) string { return rawjson.String(members.Get(key)) }
		l.items = append(l.items, Item{
			Server: server, Name: getString("name"), URI: getString("uri") + getString("uriTemplate"),
			Description: getString("description"), Raw: raw,
		})
	}
	return l
}

func (h *Hub) fetchList(ctx context.Context, server string, caller *Caller, method string) (l *list, err error) {
	err = h.withConnection(ctx, server, caller, func(conn *connection) error {
		l, err = conn.fetchList(ctx, caller, method)
		return err
	})
	return l, wrapWithServerName(server, err)
}

// collectLists fetches a list from servers, or from all servers, concurrently. It returns
// the concatenated results of extract for those that succeeded, and the errors of the others.
func collectLists[T any](
	ctx context.Context, h *Hub, servers []string, method string, extract func(server string, l *list) []T,
) ([]T, error) {
	type outcome struct {
		values []T
		err    error
	}
	outcomes := mapServers(h, servers, func(server string) outcome {
		if !getListKind(method).isTools() && h.hidesItems(&h.localCaller, server) {
			return outcome{}
		}
		l, err := h.fetchList(ctx, server, &h.localCaller, method)
		if err != nil {
			return outcome{err: err}
		}
		return outcome{values: extract(server, l)}
	})
	var values []T
	var errs []error
	for _, result := range outcomes {
		values = append(values, result.values...)
		errs = append(errs, result.err)
	}
	return values, errors.Join(errs...)
}

func extractItems(_ string, l *list) []Item { return l.items }

// Resources lists the resources of servers, or of all servers. If some servers fail,
// it returns their errors together with the resources of the others.
func (h *Hub) Resources(ctx context.Context, servers ...string) ([]Item, error) {
	return collectLists(ctx, h, servers, "resources/list", extractItems)
}

// Templates is like Resources, for resource templates.
func (h *Hub) Templates(ctx context.Context, servers ...string) ([]Item, error) {
	return collectLists(ctx, h, servers, "resources/templates/list", extractItems)
}

// Prompts is like Resources, for prompts.
func (h *Hub) Prompts(ctx context.Context, servers ...string) ([]Item, error) {
	return collectLists(ctx, h, servers, "prompts/list", extractItems)
}
