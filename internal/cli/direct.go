package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// runWithHub opens the hub, calls run and closes the hub. It is for commands that use no model.
func (c *CLI) runWithHub(run func(*hub.Hub) error) error {
	h, err := c.openHub(hub.Options{DisableListWatch: true, Elicitation: true})
	if err != nil {
		return err
	}
	defer h.Close()
	if len(h.Servers()) == 0 {
		return newNoServersError()
	}
	c.logServerWarnings(h)
	return run(h)
}

func newNoServersError() error {
	return usageErrorf("there are no servers: try --with demo, or set one up with `patchbay add` or `patchbay import`")
}

// logServerWarnings prints the hub's warnings, and the first non-protocol line on each server's stdout.
func (c *CLI) logServerWarnings(h *hub.Hub) {
	var warnedServers sync.Map
	h.Watch(func(e hub.Event) {
		switch e.Kind {
		case hub.EventWarning:
			c.logf("%s: %s", e.Server, e.Text)
		case hub.EventNonProtocolOutput:
			_, alreadyWarned := warnedServers.LoadOrStore(e.Server, true)
			if !alreadyWarned {
				c.logf("%s: ignored text on stdout that is not protocol: %q", e.Server,
					text.Truncate(c.redactor.String(e.Text), 200))
			}
		}
	})
}

// newUserCallbacks returns callbacks that prompt for a server's input requests, and print progress on a terminal.
func (c *CLI) newUserCallbacks() hub.Callbacks {
	var promptLock sync.Mutex
	callbacks := hub.Callbacks{Ask: func(ctx context.Context, request hub.InputRequest) (json.RawMessage, error) {
		promptLock.Lock()
		defer promptLock.Unlock()
		terminal := console.Open()
		if terminal == nil {
			c.logf("%s asked a question, and there is no terminal to answer it on: %s", request.Server,
				rawjson.String(rawjson.Get(request.Params, "message")))
			return json.RawMessage(console.CancelResult), nil
		}
		defer terminal.Close()
		return terminal.Elicit(ctx, request.Server, request.Params)
	}}
	if console.IsTerminal(c.Err) {
		callbacks.Progress = func(p hub.Progress) {
			amount := fmt.Sprint(p.Progress)
			if p.Total > 0 {
				amount += fmt.Sprint("/", p.Total)
			}
			c.logf("… %s %s", amount, text.FormatLine(p.Message, 200))
		}
	}
	return callbacks
}

// validateServerArg validates the optional SERVER argument of a list command, and returns args.
func validateServerArg(h *hub.Hub, args []string) ([]string, error) {
	if len(args) > 0 && !slices.Contains(h.Servers(), args[0]) {
		return nil, usageErrorf("there is no server %q; there are: %s", args[0], strings.Join(h.Servers(), ", "))
	}
	return args, nil
}

// A qualifiedName identifies a tool or a prompt.
type qualifiedName struct{ server, name string }

func (n qualifiedName) String() string { return toolname.JoinDotted(n.server, n.name) }

// findByName resolves requested, a [SERVER.]NAME, to one of the items that list returns. With SERVER, it starts only
// that server.
func findByName[T any](
	c *CLI, h *hub.Hub, kind, requested string,
	list func(servers ...string) ([]T, error), getName func(T) qualifiedName,
) (found T, err error) {
	var servers []string
	for _, server := range h.Servers() {
		if _, qualified := toolname.CutServer(requested, server); qualified {
			servers = append(servers, server)
		}
	}
	items, listErr := list(servers...)
	var names []qualifiedName
	var matches []T
	for _, item := range items {
		n := getName(item)
		if requested == n.String() || requested == toolname.Join(n.server, n.name) {
			return item, nil
		}
		names = append(names, n)
		if requested == n.name {
			matches = append(matches, item)
		}
	}
	switch {
	case len(matches) > 1:
		var choices []string
		for _, match := range matches {
			choices = append(choices, getName(match).String())
		}
		return found, usageErrorf("several servers have the %s %q; specify one of: %s", kind, requested,
			strings.Join(choices, ", "))
	case len(matches) == 1:
		if listErr != nil {
			c.logf("patchbay: %s", c.formatError(listErr))
		}
		return matches[0], nil
	case listErr != nil:
		return found, listErr
	}
	return found, usageErrorf("there is no %s %q; %s", kind, requested, suggestNames(kind, requested, names))
}

func suggestNames(kind, requested string, names []qualifiedName) string {
	var similarNames []string
	for _, n := range names {
		if text.IsLikelyTypo(requested, n.name) || text.IsLikelyTypo(requested, n.String()) {
			similarNames = append(similarNames, n.String())
		}
	}
	if similarNames == nil {
		return fmt.Sprintf("`patchbay %ss` lists them", kind)
	}
	return "did you mean " + strings.Join(similarNames[:min(len(similarNames), 5)], " or ") + "?"
}

// printJSONList prints the raw definition of each item, with a "server" member added.
func printJSONList[T any](c *CLI, items []T, describe func(T) (server string, raw []byte)) error {
	rawItems := make([][]byte, len(items))
	for i, item := range items {
		server, raw := describe(item)
		rawItems[i] = rawjson.Set(raw, "server", rawjson.Quote(server))
	}
	return c.printText(string(rawjson.Array(rawItems)))
}

// printEntries prints the title of each item, followed by the first line of its description.
func printEntries[T any](c *CLI, items []T, describe func(T) (title, description string)) error {
	var out strings.Builder
	for _, item := range items {
		title, description := describe(item)
		out.WriteString(text.FormatLine(title, 2000) + "\n")
		if first, _, _ := strings.Cut(strings.TrimSpace(description), "\n"); first != "" {
			out.WriteString("    " + text.FormatLine(first, 160) + "\n")
		}
	}
	return c.printText(out.String())
}
