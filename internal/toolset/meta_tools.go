package toolset

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The meta tools, which a Toolset adds to the servers' tools.
const (
	SearchTools = "search_tools"
	CallTool    = "call_tool"
	ReadResult  = "read_result"
	RunScript   = "run_script"

	metaToolCount = 3 // besides run_script
)

func isMetaTool(name string) bool {
	return name == SearchTools || name == CallTool || name == ReadResult || name == RunScript
}

func defineSearchTools(index string) Definition {
	const description = "Find tools and get their full definitions. " +
		"Say what you want to do, or give a tool's or a server's name.\n\n"
	return defineMetaTool(SearchTools, true, strings.TrimSpace(description+index),
		`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`)
}

func defineCallTool() Definition {
	return defineMetaTool(CallTool, false, "Run a tool that search_tools found.",
		`{"type":"object","properties":{"name":{"type":"string"},`+
			`"arguments":{"type":"object","description":"As the tool's inputSchema describes them",`+
			`"additionalProperties":true}},"required":["name","arguments"]}`)
}

func defineReadResult() Definition {
	const description = "Read more of a large result. Only for a handle that an earlier result gave you."
	return defineMetaTool(ReadResult, true, description,
		`{"type":"object","properties":{"handle":{"type":"string"},`+
			`"grep":{"type":"string","description":"Regular expression, any case"},`+
			`"context":{"type":"integer","description":"Lines around each match"},`+
			`"path":{"type":"string","description":"JSON path, such as $.items[0:5].name"},`+
			`"line":{"type":"integer","description":"First line"},`+
			`"offset":{"type":"integer","description":"First byte"}},"required":["handle"]}`)
}

func defineMetaTool(name string, readOnly bool, description, schema string) Definition {
	raw := fmt.Appendf(nil,
		`{"name":%q,"description":%s,"inputSchema":%s,"annotations":{"readOnlyHint":%t,"openWorldHint":%t}}`,
		name, rawjson.Quote(description), schema, readOnly, !readOnly)
	return Definition{Name: name, Description: description, Schema: json.RawMessage(schema), Raw: raw,
		ReadOnly: readOnly}
}
