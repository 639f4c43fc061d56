package testrunner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// sendRequest sends the request of c, a direct case. A JSON-RPC error in response to it is an output, not an error.
func (r *Runner) sendRequest(ctx context.Context, c Case) (output, []doctor.Finding, error) {
	switch {
	case c.Read != "":
		actual, err := r.readResource(ctx, c)
		return actual, nil, err
	case c.GetPrompt != "":
		actual, err := r.getPrompt(ctx, c)
		return actual, nil, err
	}
	tool, err := r.findTool(ctx, c.Call)
	if err != nil {
		return output{}, nil, err
	}
	result, err := r.Hub.Call(ctx, hub.Call{
		Server: tool.Server, Tool: tool.Name, Arguments: c.Arguments, Origin: hub.OriginUser,
		Callbacks: r.Callbacks,
	})
	if err != nil {
		actual, err := convertResponse(nil, err)
		return actual, nil, err
	}
	data, _ := result.SplitNotes()
	actual, _ := convertResponse(data.Content(), nil)
	actual.text, actual.structured, actual.isError = data.Text(), data.Structured(), data.IsError()
	return actual, doctor.CheckResult(tool, result), nil
}

// convertResponse returns the output for blocks, or for err if it is a JSON-RPC error. It returns any other err.
func convertResponse(blocks []hub.Content, err error) (output, error) {
	_, isServerFailure := errors.AsType[*hub.ServerError](err)
	if rpcErr, ok := errors.AsType[*hub.RPCError](err); ok && !isServerFailure {
		return output{text: rpcErr.Message, isError: true}, nil
	}
	var actual output
	var parts []string
	for _, block := range blocks {
		parts = append(parts, block.String())
		actual.binarySize += len(block.Data)
	}
	actual.text = strings.Join(parts, "\n")
	return actual, err
}

// findTool resolves name, a [SERVER.]TOOL, and returns the tool's current definition.
func (r *Runner) findTool(ctx context.Context, name string) (hub.Tool, error) {
	getName := func(tool hub.Tool) (string, string) { return tool.Server, tool.Name }
	tool, err := findDefinition("tool", name, r.tools, getName)
	if err != nil {
		var listErr error
		r.tools, listErr = r.Hub.Tools(ctx)
		tool, err = findDefinition("tool", name, r.tools, getName)
		if err != nil {
			return tool, cmp.Or(listErr, err)
		}
	}
	return r.Hub.Tool(ctx, tool.Server, tool.Name)
}

// findDefinition returns the one of definitions that requested, a [SERVER.]NAME, refers to.
func findDefinition[T any](
	kind, requested string, definitions []T, getName func(T) (server, name string),
) (found T, err error) {
	var matches []T
	var qualifiedNames []string
	for _, definition := range definitions {
		server, name := getName(definition)
		if unqualified, isQualified := toolname.CutServer(requested, server); isQualified && unqualified == name {
			return definition, nil
		}
		if requested == name {
			matches = append(matches, definition)
		}
		qualifiedNames = append(qualifiedNames, toolname.JoinDotted(server, name))
	}
	switch len(matches) {
	case 0:
		return found, fmt.Errorf("there is no %s %q; %s", kind, requested,
			suggestAlternative(requested, qualifiedNames))
	case 1:
		return matches[0], nil
	}
	return found, fmt.Errorf("several servers have the %s %q; write SERVER.%[2]s", kind, requested)
}

func (r *Runner) readResource(ctx context.Context, c Case) (output, error) {
	servers := r.Hub.Servers()
	if c.Server != "" {
		servers = []string{c.Server}
	}
	if len(servers) > 1 {
		var err error
		servers, err = r.Hub.Locate(ctx, nil, c.Read)
		if err != nil {
			return output{}, err
		}
	}
	if len(servers) != 1 {
		return output{}, fmt.Errorf(`%d servers offer %s; select one with "server"`, len(servers), c.Read)
	}
	result, err := r.Hub.Read(ctx, servers[0], c.Read, r.Callbacks)
	var blocks []hub.Content
	for _, item := range rawjson.Items(rawjson.Get(result, "contents")) {
		blocks = append(blocks, hub.ParseContent(item))
	}
	return convertResponse(blocks, err)
}

func (r *Runner) getPrompt(ctx context.Context, c Case) (output, error) {
	prompts, listErr := r.Hub.Prompts(ctx)
	prompt, err := findDefinition("prompt", c.GetPrompt, prompts,
		func(item hub.Item) (string, string) { return item.Server, item.Name })
	if err != nil {
		return output{}, cmp.Or(listErr, err)
	}
	arguments := map[string]string{}
	for _, member := range rawjson.Members(c.Arguments) {
		arguments[member.Key] = string(member.Value)
		if rawjson.IsString(member.Value) {
			arguments[member.Key] = rawjson.String(member.Value)
		}
	}
	result, err := r.Hub.Prompt(ctx, prompt.Server, prompt.Name, arguments, r.Callbacks)
	var blocks []hub.Content
	for _, message := range rawjson.Items(rawjson.Get(result, "messages")) {
		blocks = append(blocks, hub.ParseContent(rawjson.Get(message, "content")))
	}
	return convertResponse(blocks, err)
}
