package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// truncatedKey is the _meta key with which a built-in server marks an incomplete result.
const truncatedKey = "io.patchbay/truncated"

// insideScriptKey marks the context of a script's calls.
type insideScriptKey struct{}

// A Call is one tool call of a script.
type Call struct {
	Number    int // from 1, in the order in which the calls started
	Tool      hub.Tool
	Arguments json.RawMessage

	approvals *approvals
}

// A request is a call as the script wrote it.
type request struct {
	number int
	name   string
	input  []byte
	asText bool // the value is the unparsed text
}

// A dispatcher sends the calls of one script, and records their outcomes.
type dispatcher struct {
	// ctx outlives the script, so that a call in flight when the script fails still has a known outcome.
	ctx       context.Context
	host      Host
	resolver  *resolver
	approvals *approvals
	running   sync.WaitGroup

	mu         sync.Mutex
	lastNumber int
	summary    CallSummary
}

func newDispatcher(ctx, scriptCtx context.Context, host Host) *dispatcher {
	d := &dispatcher{ctx: context.WithValue(ctx, insideScriptKey{}, true), host: host, resolver: newResolver(ctx, host)}
	d.approvals = &approvals{
		scriptCtx: scriptCtx, promptLock: make(chan struct{}, 1),
		granted: map[approvalScope]bool{}, declinedThrough: map[approvalScope]int{},
		getLastNumber: func() int {
			d.mu.Lock()
			defer d.mu.Unlock()
			return d.lastNumber
		},
	}
	return d
}

// start sends r on a new goroutine, and passes done its value as JSON. After the script has ended,
// it does nothing.
func (d *dispatcher) start(r request, done func(value string, err error)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.approvals.scriptCtx.Err() != nil {
		return
	}
	d.lastNumber = r.number
	d.running.Go(func() { done(d.send(r)) })
}

// wait returns the summary once all calls have ended. The script's context must be done.
func (d *dispatcher) wait() CallSummary {
	d.approvals.getLastNumber() // takes mu, and so follows any start that has seen a live context
	d.running.Wait()
	return d.summary
}

func (d *dispatcher) send(r request) (string, error) {
	name, input := r.name, r.input
	tool, err := d.resolver.resolve(name)
	switch {
	case err != nil:
	case !rawjson.IsObject(input):
		err = fmt.Errorf("the arguments must be one object, as in {%s}", arguments.Signature(tool.Schema))
	case len(input) > transport.MaxMessage:
		err = fmt.Errorf("the arguments exceed %d MB; send the data in parts", transport.MaxMessage>>20)
	}
	call := &Call{Number: r.number, Tool: tool, Arguments: input, approvals: d.approvals}
	if err != nil {
		err = fmt.Errorf("%s: %w", text.Truncate(name, 200), err)
		d.record(call, outcomeFailed, err.Error())
		return "", err
	}
	call.Arguments = arguments.Repair(tool.Schema, input)
	name = toolname.JoinDotted(tool.Server, tool.Name)
	result, err := d.host.Send(d.ctx, call)
	if err == nil {
		err = checkResult(hub.Result(result))
		if err == nil {
			value := extractValue(hub.Result(result))
			if r.asText {
				value = string(rawjson.Quote(hub.Result(result).Text()))
			}
			d.record(call, outcomeSucceeded, value)
			return value, nil
		}
		err = fmt.Errorf("%s: %w", name, err)
		d.record(call, outcomeFailed, err.Error())
		return "", err
	}
	outcome := outcomeFailed
	switch {
	case errors.Is(err, hub.ErrDryRun):
		d.record(call, outcomeSkipped, "")
		return `{"dryRun":true}`, nil
	case errors.Is(err, hub.ErrUnknownTool):
		err = fmt.Errorf("%w; %s", err, d.resolver.describeTools(tool.Server))
	case mayHaveRun(err):
		outcome = outcomeUnknown
	}
	d.record(call, outcome, err.Error())
	return "", err
}

// mayHaveRun reports whether a call that failed with err may have taken effect.
func mayHaveRun(err error) bool {
	for _, rejection := range []error{
		hub.ErrDenied, hub.ErrDeclined, hub.ErrUnapproved, hub.ErrUnknownServer, ErrEnded,
	} {
		if errors.Is(err, rejection) {
			return false
		}
	}
	_, isRPCError := errors.AsType[*hub.RPCError](err)
	return !isRPCError
}

func (d *dispatcher) record(call *Call, outcome outcome, detail string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.summary.add(call, outcome, detail)
}

// checkResult returns an error if result reports one, or is incomplete.
func checkResult(result hub.Result) error {
	members := rawjson.Members(result)
	switch resultType := rawjson.String(members.Get("resultType")); {
	case string(members.Get("isError")) == "true":
		return errors.New(text.Truncate(result.Text(), maxMessageBytes))
	case resultType != "" && resultType != "complete":
		return fmt.Errorf("a script cannot use a result of type %q", resultType)
	case string(rawjson.Get(members.Get("_meta"), truncatedKey)) == "true":
		notice := ""
		if blocks := result.Content(); len(blocks) > 0 {
			notice = strings.TrimSpace(blocks[len(blocks)-1].Text)
		}
		return fmt.Errorf("the result is truncated: %s",
			text.Truncate(notice[strings.LastIndexByte(notice, '\n')+1:], 500))
	}
	return nil
}

// extractValue returns, as JSON, the structured content of result, or else its text, parsed if it is JSON.
// A result with binary content yields its content blocks, so that no data is lost.
func extractValue(result hub.Result) string {
	if structured := result.Structured(); structured != nil {
		return string(structured)
	}
	result, _ = result.SplitNotes()
	var texts []string
	for _, block := range result.Content() {
		if len(block.Data) > 0 {
			return string(rawjson.Get(result, "content"))
		}
		texts = append(texts, block.String())
	}
	return encodeText(strings.Join(texts, "\n"))
}
