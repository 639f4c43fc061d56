package testrunner

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/tooldiff"
)

// probeTimeout bounds each request that a check makes up.
const probeTimeout = 15 * time.Second

// A ServerCheck checks the definitions and the protocol of any server. It calls only read-only tools.
type ServerCheck struct {
	Server string
	// Timeout replaces probeTimeout, unless it is 0.
	Timeout time.Duration

	hub         *hub.Hub
	status      hub.Status
	definitions tooldiff.Definitions
	tools       []hub.Tool
	failures    map[Failure]bool // reported by Run
}

// Run checks the server through h, and passes each result to report.
func (c *ServerCheck) Run(ctx context.Context, h *hub.Hub, report func(Result)) {
	c.hub, c.failures = h, map[Failure]bool{}
	runCheck := func(name string, check func(context.Context, *Result)) {
		result := runTest(h, c.Server, name, func(result *Result) { check(ctx, result) })
		for _, failure := range result.Failures {
			c.failures[failure] = true
		}
		if ctx.Err() == nil {
			report(result)
		}
	}
	runCheck("start", c.checkStart)
	if c.status.Protocol == "" {
		return
	}
	runCheck("definitions", c.checkDefinitions)
	for _, tool := range c.tools {
		runCheck("call "+tool.Name, func(ctx context.Context, result *Result) { c.checkTool(ctx, tool, result) })
	}
	if c.definitions.Resources != nil {
		runCheck("resources", c.checkResources)
	}
	runCheck("unknown method", c.checkUnknownMethod)
	runCheck("stdout", c.checkStdout)
}

func (c *ServerCheck) checkStart(ctx context.Context, result *Result) {
	var err error
	c.definitions, err = listDefinitions(ctx, c.hub, c.Server)
	if err == nil {
		c.tools, err = c.hub.Tools(ctx, c.Server) // unlike c.definitions, these keep an explicit destructiveHint
	}
	c.status = getStatus(c.hub, c.Server)
	if err != nil {
		result.addFailures(Failure{Message: err.Error()})
		return
	}
	result.Detail = fmt.Sprintf("protocol %s; tools: %d, prompts: %d, resources: %d", c.status.Protocol, len(c.tools),
		len(c.definitions.Prompts), len(c.definitions.Resources)+len(c.definitions.ResourceTemplates))
}

func (c *ServerCheck) checkDefinitions(ctx context.Context, result *Result) {
	for _, tool := range c.tools {
		result.addFindings(tool.Name+": ", doctor.CheckDefinition(tool))
		if strings.TrimSpace(tool.Description) == "" {
			result.addWarning("%s: there is no description, by which a model would select the tool", tool.Name)
		}
	}
	// The hub drops unnamed and duplicate tools, so the list is requested again. checkStart has reported any error.
	page, _ := c.hub.Relay(ctx, hub.Request{Server: c.Server, Method: "tools/list"})
	isListed := map[string]bool{}
	for _, definition := range rawjson.Items(rawjson.Get(page, "tools")) {
		name := rawjson.String(rawjson.Get(definition, "name"))
		if name == "" {
			result.addFailures(Failure{Message: "a tool has no name", Actual: string(definition)})
		} else if isListed[name] {
			result.addFailures(Failure{Message: name + ": duplicate tool name", Next: "give each tool a unique name"})
		}
		isListed[name] = true
	}
}

func (c *ServerCheck) checkResources(ctx context.Context, result *Result) {
	const maxResourceCount = 10
	resources := c.definitions.Resources[:min(len(c.definitions.Resources), maxResourceCount)]
	result.Detail = fmt.Sprintf("read %d of %d", len(resources), len(c.definitions.Resources))
	for _, resource := range resources {
		uri := rawjson.Get(resource, "uri")
		response, err := c.sendProbe(ctx, "resources/read", rawjson.Set(nil, "uri", uri))
		if err != nil {
			result.addFailures(Failure{Message: fmt.Sprintf("%s is listed, but cannot be read: %v", uri, err)})
		} else if !strings.HasPrefix(string(rawjson.Get(response, "contents")), "[") {
			result.addFailures(Failure{Message: fmt.Sprintf("%s: the result has no contents array", uri)})
		}
	}
}

func (c *ServerCheck) checkUnknownMethod(ctx context.Context, result *Result) {
	expected := fmt.Sprint("error ", protocol.CodeMethodNotFound)
	response, err := c.sendProbe(ctx, "patchbay/unknownMethod", nil)
	rpcErr, isRPCError := errors.AsType[*hub.RPCError](err)
	switch {
	case err == nil:
		result.addFailures(Failure{Message: "an unknown method succeeded", Expected: expected,
			Actual: string(response)})
	case !isRPCError:
		result.addFailures(Failure{Message: "an unknown method got no response", Expected: expected,
			Actual: err.Error()})
	case rpcErr.Code != protocol.CodeMethodNotFound:
		result.addWarning("an unknown method returned error %d; expected %s", rpcErr.Code, expected)
	}
}

func (c *ServerCheck) checkStdout(_ context.Context, result *Result) {
	lines := append(c.status.NonProtocolOutput, getStatus(c.hub, c.Server).NonProtocolOutput...)
	if len(lines) > 0 {
		result.addFailures(Failure{
			Message: "the server writes text that is not protocol to stdout", Actual: strconv.Quote(lines[0]),
			Next: "log to stderr; other hosts fail on such lines",
		})
	}
}

// OtherEra returns the era, "modern" or "legacy", that Run did not use, or "" if the server did not start.
func (c *ServerCheck) OtherEra() string {
	switch c.status.Protocol {
	case "":
		return ""
	case protocol.Modern:
		return "legacy"
	}
	return "modern"
}

// RunInOtherEra repeats Run through h, which is pinned to OtherEra. Its Result has the failures that are new.
func (c *ServerCheck) RunInOtherEra(ctx context.Context, h *hub.Hub) Result {
	era := c.OtherEra()
	return runTest(h, c.Server, era+" era", func(result *Result) {
		// A legacy server may never answer a modern handshake.
		startCtx, cancel := context.WithTimeout(ctx, 3*c.status.Startup+probeTimeout/3)
		defer cancel()
		if era == "legacy" {
			startCtx = ctx
		}
		if _, err := h.Tools(startCtx, c.Server); err != nil && getStatus(h, c.Server).Protocol == "" {
			result.Verdict, result.Detail = Skipped, "the server does not support it"
			if era == "legacy" {
				result.addWarning("hosts that predate %s cannot connect: %v", protocol.Modern, err)
			}
			return
		}
		other := ServerCheck{Server: c.Server, Timeout: c.Timeout}
		other.Run(ctx, h, func(check Result) {
			for _, failure := range check.Failures {
				if !c.failures[failure] {
					failure.Message = check.Name + ": " + failure.Message
					result.addFailures(failure)
				}
			}
		})
		result.Detail = "protocol " + other.status.Protocol
		changes := tooldiff.Compare(tooldiff.Definitions{Tools: c.definitions.Tools},
			tooldiff.Definitions{Tools: other.definitions.Tools})
		for _, change := range changes {
			// An SDK may wrap a non-object outputSchema for the legacy era.
			if change.Path == "" || change.Breaking && strings.HasPrefix(change.Path, "inputSchema") {
				description := strings.TrimSpace(change.Name + " " + change.Path)
				result.addFailures(Failure{Message: fmt.Sprintf("the eras' tools differ: in the %s era, %s %s", era,
					description, change.Message)})
			}
		}
	})
}
