package textcall

import (
	"strings"

	"github.com/patchbay-mcp/patchbay/llm"
)

var (
	// templateTagPattern matches the start of a call in the syntax of a chat template.
	templateTagPattern = compileLazily(`<\|?tool_call>\s*(?:\{|[\w:.-]+\s*[<{])|<function=[\w.-]+>|<｜tool▁call|<｜DSML｜|` +
		`<\|(?:tool_calls?_\w*(?:begin|start)|python_tag)\|>|to=functions\.\w|<(?:use_mcp_tool|tool_use)>\s*<`)
	// namedCallPattern matches a name with arguments in the notation of ReAct, Python, XML, YAML or inexact JSON.
	namedCallPattern = compileLazily(`(?m)^Action: *([\w-]+)\s+Action Input:` +
		`|^\s*(?:print\()?(?:default_api\.)?([\w-]+)\(\s*(?:\w+=|\{)` +
		"|\\A\\s*([\\w-]+)\\s+```\\w*\\s*\\{" +
		`|^<([\w-]+)>\s*<` +
		`|\Aname: *([\w-]+)\s+arguments:` +
		`|\A\s*\{\s*"([\w-]+)"\s*:\s*\{` +
		`|\{\s*['"](?:name|tool|recipient_name)['"]\s*:\s*['"](?:functions\.)?([\w-]+)['"]\s*,\s*` +
		`['"](?:arguments|parameters|tool_input)['"]`)
)

// findOtherSyntax locates a call that is not well-formed JSON. A call after prose may be an example, unless it has
// the tags of a chat template.
func findOtherSyntax(text string, tools []llm.Tool) Position {
	for _, match := range templateTagPattern().FindAllStringIndex(text, maxCandidates) {
		if strings.Count(text[:match[0]], "`")%2 == 0 { // outside a code span or block
			return Trailing
		}
	}
	for _, match := range namedCallPattern().FindAllStringSubmatch(text, maxCandidates) {
		writtenName := strings.Join(match[1:], "") // only one group matches
		if name, ok := resolveName(writtenName, tools); !ok || name != writtenName {
			continue
		}
		if before, _, _ := strings.Cut(text, match[0]); trimDelimiters(before) == "" {
			return Trailing
		}
		return Embedded
	}
	return None
}
