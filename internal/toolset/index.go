package toolset

import (
	"fmt"
	"sort"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const maxIndexedNameBytes = 100

// A serverGroup lists the tool names of one server.
type serverGroup struct {
	server string
	names  []string
}

func (t *Toolset) groupByServer() []serverGroup {
	var groups []serverGroup
	indexByServer := map[string]int{}
	for _, tool := range t.tools {
		index, ok := indexByServer[tool.Server]
		if !ok {
			index = len(groups)
			indexByServer[tool.Server] = index
			groups = append(groups, serverGroup{server: text.FormatLine(tool.Server, maxIndexedNameBytes)})
		}
		groups[index].names = append(groups[index].names, text.FormatLine(tool.Name, maxIndexedNameBytes))
	}
	return groups
}

// formatIndex lists the servers, each with as many tool names as a quarter of resultBytes allows.
func (t *Toolset) formatIndex() string {
	groups, maxBytes, largestGroup := t.groupByServer(), t.resultBytes/4, 0
	for _, group := range groups {
		largestGroup = max(largestGroup, len(group.names))
	}
	format := func(serverCount, namesPerServer int) string {
		var index strings.Builder
		fmt.Fprintf(&index, "These servers have %d tools. Get a tool's definition from %s, then run it with %s.\n",
			len(t.tools), SearchTools, CallTool)
		for _, group := range groups[:serverCount] {
			index.WriteString(group.formatLine(namesPerServer))
		}
		if serverCount < len(groups) {
			fmt.Fprintf(&index, "and %d more servers\n", len(groups)-serverCount)
		}
		return strings.TrimSpace(index.String())
	}
	firstTooLarge := sort.Search(largestGroup+1, func(n int) bool { return len(format(len(groups), n)) > maxBytes })
	if firstTooLarge > 0 {
		return format(len(groups), firstTooLarge-1)
	}
	return format(sort.Search(len(groups), func(n int) bool { return len(format(n+1, 0)) > maxBytes }), 0)
}

func (g serverGroup) formatLine(maxNames int) string {
	switch {
	case maxNames == 0:
		return fmt.Sprintf("%s (%d)\n", g.server, len(g.names))
	case maxNames < len(g.names):
		return fmt.Sprintf("%s: %s +%d more\n", g.server, strings.Join(g.names[:maxNames], " "), len(g.names)-maxNames)
	}
	return g.server + ": " + strings.Join(g.names, " ") + "\n"
}
