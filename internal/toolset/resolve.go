package toolset

import (
	"errors"
	"fmt"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
	"github.com/patchbay-mcp/patchbay/internal/toolset/results"
)

const maxErrorBytes = 500

// Resolve maps a call of name to a real tool, or answers it. Handles are looked up for owner.
func (t *Toolset) Resolve(owner, name string, input []byte) Resolution {
	if isMetaTool(name) {
		return t.resolveMetaTool(owner, name, input)
	}
	index, ok := t.indexByName[name]
	if !ok {
		return t.rejectUnknownTool(name)
	}
	// A tool on demand is also callable by its own name.
	return t.resolveTool(index, input, !t.isDirect[name])
}

// resolveTool repairs input. It validates input only for a wrapped call, whose schema the model's API has not seen.
func (t *Toolset) resolveTool(index int, input []byte, wrapped bool) Resolution {
	tool := t.tools[index]
	input, err := parseObject(input)
	if err == nil {
		input = arguments.Repair(tool.Schema, input)
		if wrapped {
			err = validateArguments(input, tool.Schema)
		}
	}
	if err != nil {
		rejection := newRejectionf("%s was not run. Invalid arguments: %s\nIts definition: %s",
			t.names[index], text.Truncate(err.Error(), maxErrorBytes), t.describeTool(index, ""))
		rejection.Tool, rejection.Wrapped = tool, wrapped
		return rejection
	}
	return Resolution{Tool: tool, Arguments: input, Wrapped: wrapped}
}

func (t *Toolset) resolveMetaTool(owner, name string, input []byte) Resolution {
	rejectArguments := func(definition Definition, err error) Resolution {
		return newRejectionf("Invalid arguments: %s\nThe schema of %s: %s",
			text.Truncate(err.Error(), maxErrorBytes), name, definition.Schema)
	}
	switch name {
	case SearchTools:
		var params struct{ Query *string }
		if err := decodeArguments(input, defineSearchTools(""), &params, false); err != nil || params.Query == nil {
			return rejectArguments(defineSearchTools(""), errors.Join(err, errors.New("query must be a string")))
		}
		return t.searchTools(*params.Query)
	case RunScript:
		return t.resolveRunScript(input)
	case ReadResult:
		var params struct {
			Handle string
			results.Query
		}
		if err := decodeArguments(input, defineReadResult(), &params, true); err != nil {
			return rejectArguments(defineReadResult(), err)
		}
		return t.readResult(owner, params.Handle, params.Query)
	}
	input, err := parseObject(input)
	if err != nil {
		return rejectArguments(defineCallTool(), err)
	}
	params := rawjson.Members(input)
	if !rawjson.IsString(params.Get("name")) {
		return rejectArguments(defineCallTool(), errors.New("name must be a tool's name"))
	}
	return t.resolveInnerCall(owner, params)
}

// resolveInnerCall resolves the call that the params of call_tool describe.
func (t *Toolset) resolveInnerCall(owner string, params rawjson.Object) Resolution {
	name, input := rawjson.String(params.Get("name")), params.Get("arguments")
	if rawjson.IsString(input) {
		input = []byte(rawjson.String(input)) // some models can write a free-form object only as text
	}
	index, ok := t.findTool(name)
	switch {
	case !ok && isMetaTool(name) && name != CallTool:
		return t.resolveMetaTool(owner, name, input)
	case !ok:
		return t.rejectUnknownTool(name)
	}
	for _, member := range params {
		if member.Key != "name" && member.Key != "arguments" {
			return newRejectionf("%s was not run. %q belongs inside \"arguments\".\nIts definition: %s",
				t.names[index], text.Truncate(member.Key, 100), t.describeTool(index, ""))
		}
	}
	return t.resolveTool(index, input, true)
}

// findTool accepts an offered name, or any other exact spelling that matches only one tool.
func (t *Toolset) findTool(name string) (index int, ok bool) {
	if index, ok := t.indexByName[name]; ok {
		return index, true
	}
	matchCount := 0
	for i, tool := range t.tools {
		if unqualified, _ := toolname.CutServer(name, tool.Server); name == tool.Name || unqualified == tool.Name {
			index = i
			matchCount++
		}
	}
	return index, matchCount == 1
}

func (t *Toolset) rejectUnknownTool(name string) Resolution {
	message := fmt.Sprintf("There is no tool named %q.", text.Truncate(name, 200))
	if nearestTools := t.searchIndex().Search(name, minDefinitions); len(nearestTools) > 0 {
		message += " The nearest names: " + t.joinNames(nearestTools) + "."
	}
	if t.fullOffer == nil {
		message += " Use " + SearchTools + " to find a tool and its definition."
	}
	rejection := newRejectionf("%s", message)
	rejection.Unknown = true
	return rejection
}
