// Package textcall detects tool calls that a model wrote in the text of its reply.
package textcall

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A Position says where in a reply a call was written.
type Position int

// The positions of a call.
const (
	None     Position = iota
	Embedded          // prose follows the call, which may be an example
	Trailing          // the reply ends with a call, but has prose before it or cannot be parsed
	Entire            // the reply consists of well-formed calls alone
)

// maxCandidates bounds the positions at which JSON is parsed, which keeps Detect linear in the length of the text.
const maxCandidates = 64

var (
	// delimiterPattern matches the fences and tags that surround JSON calls.
	delimiterPattern = compileLazily("^(?:\\s|,|```\\w*|`|</?(?:tool_calls?|function_calls?|tools?|code)>|<\\|[\\w]+\\|>|" +
		`\[(?:TOOL_CALLS|TOOL_REQUEST|END_TOOL_REQUEST)\])*`)
	// markupPattern matches the start of a call in the tag syntax of a chat template, at the start of a line.
	markupPattern = compileLazily(`(?m)^\s*(?:<tool_call>|<function=|<invoke name=|<function_calls>|\[TOOL_CALLS\]|<｜tool▁call)`)
	// objectPattern matches the start of an object with a key that calls have.
	objectPattern = compileLazily(`\{\s*"(?:name|tool|tool_name|function|action|type|id|thought|arguments|tool_calls)"\s*:`)
	// inlinePattern matches a qualified name that is followed by arguments, or is the name of an invoke tag.
	inlinePattern = compileLazily(`([\w-]+__[\w-]+)\(\s*(?:\w+\s*=|\{)|<invoke name="([\w.-]+)"`)
	// invocationPattern matches a last line of the form name(…), or name {…}.
	invocationPattern = compileLazily("(?m)^[\\s\\[`]*([\\w.-]+)(?:\\(.*\\)|\\s*\\{.*\\})[\\s\\];`]*\\z")
)

func compileLazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Detect reports where text contains a call. It returns the calls only for Entire, when they are safe to run.
func Detect(text string, tools []llm.Tool) (Position, []llm.Call) {
	if len(tools) == 0 || !strings.ContainsAny(text, "{(<[:") {
		return None, nil
	}
	if calls := parseEntire(text, tools); calls != nil {
		return Entire, calls
	}
	if tag := markupPattern().FindStringIndex(text); tag != nil && strings.Count(text[:tag[0]], "```")%2 == 0 {
		return Trailing, nil
	}
	if match := invocationPattern().FindStringSubmatch(text); match != nil {
		// The bare name of a tool, such as add, also occurs in ordinary code.
		if name, ok := resolveName(match[1], tools); ok && (name == match[1] || strings.TrimSpace(text) == match[0]) {
			return Trailing, nil
		}
	}
	position := max(findObject(text, tools), findOtherSyntax(text, tools))
	if position == None && hasInlineInvocation(text, tools) {
		position = Embedded
	}
	return position, nil
}

func trimDelimiters(text string) string { return text[len(delimiterPattern().FindString(text)):] }

func parseEntire(text string, tools []llm.Tool) []llm.Call {
	var calls []llm.Call
	for text = trimDelimiters(text); text != ""; text = trimDelimiters(text) {
		length := rawjson.Length([]byte(text))
		if length <= 0 || len(calls) > maxCandidates {
			return nil
		}
		parsed := parseValue([]byte(text[:length]), tools)
		if parsed == nil {
			return nil
		}
		calls, text = append(calls, parsed...), text[length:]
	}
	return calls
}

// findObject locates JSON calls among prose, and malformed ones that name a tool.
func findObject(text string, tools []llm.Tool) Position {
	position, data := None, []byte(text)
	for _, match := range objectPattern().FindAllStringIndex(text, maxCandidates) {
		start := match[0]
		length := rawjson.Length(data[start:])
		switch {
		case length < 0:
			if trimDelimiters(text[:start]) == "" && mentionsTool(text, tools) {
				return Trailing
			}
		case parseValue(data[start:start+length], tools) == nil && !namesTool(data[start:start+length], tools):
		case trimDelimiters(strings.TrimLeft(text[start+length:], "]} \n")) == "":
			return Trailing
		default:
			position = Embedded
		}
	}
	return position
}

// namesTool reports whether object has a tool's exact name beside keys that no call has, such as flat arguments.
// An object with a description is that tool's definition.
func namesTool(object []byte, tools []llm.Tool) bool {
	members := rawjson.Members(object)
	return members.Get("description") == nil && slices.ContainsFunc(tools, func(tool llm.Tool) bool {
		return rawjson.String(members.Get("name")) == tool.Name || rawjson.String(members.Get("tool")) == tool.Name
	})
}

// hasInlineInvocation reports whether text has SERVER__TOOL(name=…) or a tag for that tool, anywhere.
func hasInlineInvocation(text string, tools []llm.Tool) bool {
	for _, match := range inlinePattern().FindAllStringSubmatch(text, maxCandidates) {
		if _, ok := resolveName(match[1]+match[2], tools); ok {
			return true
		}
	}
	return false
}

func mentionsTool(text string, tools []llm.Tool) bool {
	return slices.ContainsFunc(tools, func(tool llm.Tool) bool { return strings.Contains(text, `"`+tool.Name+`"`) })
}

// parseValue returns the calls of one JSON value, or nil if any part of it is not a call.
func parseValue(value []byte, tools []llm.Tool) []llm.Call {
	if list := rawjson.Get(value, "tool_calls"); list != nil {
		value = list
	}
	objects := rawjson.Items(value)
	if objects == nil {
		objects = [][]byte{value}
	}
	var calls []llm.Call
	for _, object := range objects {
		call, ok := parseCall(object, tools)
		if !ok {
			return nil
		}
		calls = append(calls, call)
	}
	return calls
}

func parseCall(object []byte, tools []llm.Tool) (llm.Call, bool) {
	if function := rawjson.Get(object, "function"); rawjson.IsObject(function) {
		object = function
	}
	var writtenName, argumentsKey string
	arguments := []byte("{}")
	for _, member := range rawjson.Members(object) {
		switch member.Key {
		case "name", "tool", "tool_name", "function", "action":
			writtenName = rawjson.String(member.Value)
		case "arguments", "parameters", "params", "args", "input", "action_input":
			argumentsKey, arguments = member.Key, member.Value
		case "id", "type", "thought":
		default:
			return llm.Call{}, false
		}
	}
	if rawjson.IsString(arguments) {
		arguments = []byte(rawjson.String(arguments))
	}
	name, isOffered := resolveName(writtenName, tools)
	// A qualified name may be that of a tool on demand. {"name": "add"} alone is more likely data than a call.
	// So is {"action": "add", "params": {}}.
	isQualified := name == writtenName || strings.Contains(writtenName, ".")
	isCall := isOffered && (isQualified || argumentsKey != "" && rawjson.Get(object, "action") == nil) ||
		argumentsKey == "arguments" && strings.Contains(writtenName, "__") && rawjson.IsObject(arguments)
	return llm.Call{ID: "call_" + rand.Text()[:12], Name: name, Arguments: string(arguments)}, isCall
}

// resolveName returns the offered name for SERVER__TOOL, SERVER.TOOL, or a TOOL that only one server has.
func resolveName(writtenName string, tools []llm.Tool) (string, bool) {
	name := strings.TrimPrefix(writtenName, "functions.")
	var matches []string
	for _, tool := range tools {
		if tool.Name == name || tool.Name == strings.Replace(name, ".", "__", 1) {
			return tool.Name, true
		}
		if strings.HasSuffix(tool.Name, "__"+name) {
			matches = append(matches, tool.Name)
		}
	}
	if len(matches) == 1 {
		return matches[0], true
	}
	return writtenName, len(matches) > 1
}
