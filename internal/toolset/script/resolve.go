package script

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

const maxNameListBytes = 600

// A resolver maps the names in a script to tools. It lists a server's tools on first use.
type resolver struct {
	servers   []string
	listTools map[string]func() ([]hub.Tool, error)
}

func newResolver(ctx context.Context, host Host) *resolver {
	r := &resolver{servers: host.Servers, listTools: map[string]func() ([]hub.Tool, error){}}
	for _, server := range host.Servers {
		r.listTools[server] = sync.OnceValues(func() ([]hub.Tool, error) { return host.ListTools(ctx, server) })
	}
	return r
}

// resolve accepts SERVER.TOOL, SERVER__TOOL and a TOOL that only one server has. An unlisted tool of a known server
// is returned without a definition, so that the hub reports whether it is denied or unknown.
func (r *resolver) resolve(name string) (hub.Tool, error) {
	if server, toolName, ok := r.splitName(name); ok {
		tools, err := r.listTools[server]()
		if tool, ok := findTool(tools, toolName); ok {
			return tool, nil
		}
		return hub.Tool{Server: server, Name: toolName}, err
	}
	var matches []hub.Tool
	for _, server := range r.servers {
		tools, _ := r.listTools[server]() // a failed server has no match
		if tool, ok := findTool(tools, name); ok {
			matches = append(matches, tool)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	return hub.Tool{}, fmt.Errorf("expected SERVER.TOOL, where SERVER is one of: %s",
		text.Truncate(strings.Join(r.servers, ", "), maxNameListBytes))
}

func (r *resolver) splitName(name string) (server, tool string, ok bool) {
	for _, candidate := range r.servers {
		if rest, found := toolname.CutServer(name, candidate); found && len(candidate) > len(server) {
			server, tool, ok = candidate, rest, true
		}
	}
	if ok {
		return server, tool, true
	}
	prefix, tool, _ := strings.Cut(name, ".")
	server, ok = findByName(r.servers, prefix, func(server string) string { return server })
	return server, tool, ok && tool != ""
}

func findTool(tools []hub.Tool, name string) (hub.Tool, bool) {
	return findByName(tools, name, func(tool hub.Tool) string { return tool.Name })
}

// findByName returns the item with exactly that name, or else the only one whose name differs in case and
// punctuation alone, as get_sum and getSum do from get-sum.
func findByName[T any](items []T, name string, getName func(T) string) (match T, ok bool) {
	for _, item := range items {
		if getName(item) == name {
			return item, true
		}
	}
	matchCount := 0
	for _, item := range items {
		if foldName(getName(item)) == foldName(name) {
			match = item
			matchCount++
		}
	}
	return match, matchCount == 1
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func (r *resolver) describeTools(server string) string {
	tools, _ := r.listTools[server]()
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return "its tools: " + text.Truncate(strings.Join(names, ", "), maxNameListBytes)
}
