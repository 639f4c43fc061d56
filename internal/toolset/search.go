package toolset

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolset/search"
)

const (
	minDefinitions   = 5
	maxDefinitions   = 8 // if they are short
	maxSearchResults = 20
)

// Search returns up to limit tools for query, in the order in which search_tools ranks them.
func Search(tools []hub.Tool, instructions map[string]string, query string, limit int) []hub.Tool {
	var found []hub.Tool
	for _, i := range newSearchIndex(tools, instructions).Search(query, limit) {
		found = append(found, tools[i])
	}
	return found
}

func newSearchIndex(tools []hub.Tool, instructions map[string]string) *search.Index {
	entries := make([]search.Tool, len(tools))
	for i, tool := range tools {
		entries[i] = search.Tool{Server: tool.Server, Name: tool.Name, Description: tool.Description,
			Schema: tool.Schema}
	}
	return search.New(entries, instructions)
}

func (t *Toolset) searchTools(query string) Resolution {
	found := t.searchIndex().Search(query, maxSearchResults)
	matchCount := len(found)
	var output strings.Builder
	if matchCount == 0 {
		output.WriteString("No tool matches. Try other words, or a server's name. ")
	}
	for i := 0; i < len(t.tools) && len(found) < minDefinitions; i++ {
		if !slices.Contains(found, i) {
			found = append(found, i)
		}
	}
	if t.opts.Constrained {
		found = found[:min(len(found), maxDefinitions)]
		t.selection.add(&t.selection.found, found, maxConstrainedTools)
		output.WriteString("You can now use these tools:\n")
	} else {
		fmt.Fprintf(&output, "Run one of these with %s:\n", CallTool)
	}
	shownCount := 0
	for ; shownCount < min(len(found), maxDefinitions); shownCount++ {
		description := t.addResultType(t.describeTool(found[shownCount], query), found[shownCount])
		if shownCount >= minDefinitions && output.Len()+len(description) > t.resultBytes/8 {
			break
		}
		output.WriteString(description + "\n")
	}
	if shownCount < len(found) {
		fmt.Fprintf(&output, "Next best (search for a name to get its definition): %s\n",
			t.joinNames(found[shownCount:]))
	}
	query = strings.TrimSpace(query)
	t.writeServerDetails(&output, query)
	t.writeInstructions(&output, query, found[:min(shownCount, matchCount)])
	return newTextResolution(output.String())
}

// describeTool returns, on one line, what the model needs in order to call a tool. query may be empty.
func (t *Toolset) describeTool(index int, query string) string {
	tool := t.tools[index]
	if t.opts.Constrained {
		return arguments.Summarize(t.names[index], tool.Description, tool.Schema, query)
	}
	return string(rawjson.Marshal(struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"inputSchema,omitempty"`
	}{t.names[index], tool.Description, tool.Schema}))
}

// writeServerDetails writes all tool names and the instructions of server, if there is a server of that name.
func (t *Toolset) writeServerDetails(output *strings.Builder, server string) {
	var indexes []int
	for i, tool := range t.tools {
		if tool.Server == server {
			indexes = append(indexes, i)
		}
	}
	if indexes == nil {
		return
	}
	maxBytes := t.resultBytes / 2
	fmt.Fprintf(output, "All %d tools of %s: %s\n", len(indexes), server, text.Truncate(t.joinNames(indexes), maxBytes))
	if instructions := t.opts.Instructions[server]; instructions != "" {
		fmt.Fprintf(output, "Instructions from %s: %s\n", server, text.Truncate(instructions, maxBytes))
	}
}

// writeInstructions writes the start of the instructions of each server of the tools at indexes, except skippedServer.
func (t *Toolset) writeInstructions(output *strings.Builder, skippedServer string, indexes []int) {
	isWritten, maxBytes := map[string]bool{skippedServer: true}, t.resultBytes/32
	for _, index := range indexes {
		server := t.tools[index].Server
		instructions := t.opts.Instructions[server]
		if instructions == "" || isWritten[server] {
			continue
		}
		isWritten[server] = true
		if len(instructions) > maxBytes {
			instructions = text.Truncate(instructions, maxBytes) + " (search for the server's name to read the rest)"
		}
		fmt.Fprintf(output, "Instructions from %s: %s\n", server, instructions)
	}
}

func (t *Toolset) joinNames(indexes []int) string {
	names := make([]string, len(indexes))
	for i, index := range indexes {
		names[i] = t.names[index]
	}
	return strings.Join(names, ", ")
}
