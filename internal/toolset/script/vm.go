package script

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"modernc.org/quickjs"
)

//go:embed runtime.mjs
var runtimeSource string

//go:embed guards.mjs
var guardsSource string

// evalAsync is JS_EVAL_FLAG_ASYNC. Global code may then use await, and evaluates to a promise of {value}.
const evalAsync = 1 << 7

// A machine runs one script. Only the goroutine of run uses it.
type machine struct {
	ctx    context.Context // cancelled with the cause when the script must stop
	cancel context.CancelCauseFunc
	vm     *quickjs.VM
	source string
	opts   *Options
	calls  *dispatcher
	output *output
	marker numberMarker
	scales decimalScales

	runtime      quickjs.Value // the object that runtime.mjs returns
	results      chan callResult
	runningCount int
	startedCount int
	timers       map[int]time.Time
	isFinished   bool
	failure      error
}

type callResult struct {
	id    int
	value string // JSON
	err   error
}

// run evaluates the script, and then runs the event loop until it has no calls or timers left.
func (m *machine) run(args []byte) error {
	m.marker = numberMarker(rand.Text())
	m.results = make(chan callResult, m.opts.Limits.ConcurrentCalls)
	m.scales = decimalScales{}
	m.timers = map[int]time.Time{}
	m.vm.SetMemoryLimit(uintptr(m.opts.Limits.MemoryBytes))
	if err := m.loadRuntime(args); err != nil {
		return m.convertError(err)
	}
	defer m.runtime.Free()

	timeLimit := m.opts.Limits.ExecutionTime
	clock := startClock(timeLimit, func() {
		m.cancel(&Error{Message: fmt.Sprintf("the script exceeded its time limit of %v", timeLimit)})
	})
	defer clock.pause()
	err := m.startScript()
	for err == nil {
		err = m.runPendingJobs()
		if err != nil || m.failure != nil {
			break
		}
		if m.runningCount == 0 && len(m.timers) == 0 {
			break
		}
		err = m.handleNextEvent(clock)
	}
	if m.ctx.Err() != nil {
		return context.Cause(m.ctx)
	}
	if m.failure != nil {
		return m.failure
	}
	if err == nil && !m.isFinished {
		return &Error{Message: "the script awaits a promise that can never settle"}
	}
	return m.convertError(err)
}

func (m *machine) loadRuntime(args []byte) error {
	hostObject := ""
	for name, function := range m.listHostFunctions() {
		if err := m.vm.RegisterHostFunc("__"+name, function); err != nil {
			return err
		}
		hostObject += fmt.Sprintf("%s: take('__%[1]s'),", name)
	}
	// Indirect eval gives the runtime another file name than the script in stack traces.
	loader := `((guards, source, config) => {
		(0, eval)(guards)();
		const take = (name) => { const value = globalThis[name]; delete globalThis[name]; return value; };
		return (0, eval)(source)({` + hostObject + `}, config);
	})`
	var err error
	m.runtime, err = m.vm.CallValue(loader, guardsSource, runtimeSource, map[string]any{
		"numberMarker": m.marker, "maxConcurrentCalls": m.opts.Limits.ConcurrentCalls,
		"args": string(args), "servers": append([]string{}, m.opts.Host.Servers...),
	})
	return err
}

// startScript evaluates the source as global code, which yields its last expression, or else as a function body,
// which allows return.
func (m *machine) startScript() error {
	var syntaxErr error
	for _, stripsExports := range []bool{false, true} {
		source := m.source
		if stripsExports {
			source = stripExports(source)
		}
		for _, isGlobalCode := range []bool{true, false} {
			code, flags := source, quickjs.EvalGlobal|evalAsync
			if !isGlobalCode {
				code, flags = "(async () => {"+source+"\n})()", quickjs.EvalGlobal
			}
			// Asynchronous code reports its exceptions through its promise, so an error here is from the parser.
			completion, err := m.vm.EvalValue(code, flags)
			if err == nil {
				defer completion.Free()
				m.source = source
				return m.callRuntime("awaitScript", completion, isGlobalCode)
			}
			if engineErr, ok := errors.AsType[*quickjs.Error](err); !ok || engineErr.Name != "SyntaxError" {
				return err
			}
			syntaxErr = err
		}
	}
	return syntaxErr
}

func (m *machine) callRuntime(name string, args ...any) error {
	atom, err := m.vm.NewAtom(name)
	if err != nil {
		return err
	}
	function, err := m.vm.GetPropertyValue(m.runtime, atom)
	if err != nil {
		return err
	}
	defer function.Free()
	result, err := function.CallValue(quickjs.UndefinedValue, args...)
	if err == nil {
		result.Free()
	}
	return err
}

// runPendingJobs drains the promise jobs. It starts queued calls afterwards, so that none starts after a failure.
func (m *machine) runPendingJobs() error {
	for jobCount := 1; jobCount > 0; {
		var err error
		jobCount, err = m.vm.ExecutePendingJobs()
		if err != nil {
			return err
		}
		if m.ctx.Err() != nil || m.failure != nil {
			return m.ctx.Err()
		}
	}
	return m.callRuntime("endTurn")
}

// handleNextEvent waits for a call's result or a timer. Only waiting for calls is exempt from the time limit.
func (m *machine) handleNextEvent(clock *clock) error {
	var timerID int
	var timerFired <-chan time.Time
	if len(m.timers) > 0 {
		timerID = slices.MinFunc(slices.Sorted(maps.Keys(m.timers)), func(a, b int) int {
			return m.timers[a].Compare(m.timers[b])
		})
		timerFired = time.After(time.Until(m.timers[timerID]))
	}
	if m.runningCount > 0 {
		clock.pause()
	}
	var result callResult
	select {
	case <-m.ctx.Done():
		return m.ctx.Err()
	case <-timerFired:
	case result = <-m.results:
	}
	if err := m.calls.approvals.waitWhilePrompting(m.ctx); err != nil {
		return err
	}
	clock.resume()
	if result.id == 0 {
		delete(m.timers, timerID)
		return m.callRuntime("fireTimer", timerID)
	}
	m.runningCount--
	if result.err != nil {
		return m.callRuntime("settleCall", result.id, false, result.err.Error(), false)
	}
	m.scales.record(result.value)
	value, hasMarkers := m.marker.mark(result.value)
	return m.callRuntime("settleCall", result.id, true, value, hasMarkers)
}

func (m *machine) convertError(err error) error {
	engineErr, ok := errors.AsType[*quickjs.Error](err)
	if !ok {
		return err
	}
	converted := newError(m.source, engineErr.Error(), engineErr.Stack, m.opts.Limits)
	converted.IsSyntax = engineErr.LineNumber > 0 && engineErr.Name == "SyntaxError"
	return converted
}
