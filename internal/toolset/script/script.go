// Package script runs JavaScript that calls tools. A script has no access to files, the network or the environment,
// and each of its calls goes through its Host, so rules and approval apply to it.
package script

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"time"

	"modernc.org/quickjs"

	"github.com/patchbay-mcp/patchbay/hub"
)

// A Host provides the tools of a script. Its functions are called concurrently.
type Host struct {
	Servers []string
	// ListTools returns the tools of one of Servers.
	ListTools func(ctx context.Context, server string) ([]hub.Tool, error)
	// Send sends call through the hub, and returns its MCP result.
	Send func(ctx context.Context, call *Call) (json.RawMessage, error)
	// ReadResult returns a stored large result. It may be nil.
	ReadResult func(handle string) (text string, ok bool)
	// Log receives each console line; isError is set for console.error and console.warn. If Log is nil, the lines
	// are collected in Result.Log.
	Log func(line string, isError bool)
}

// Limits bound one run. A zero field selects the default.
type Limits struct {
	MemoryBytes     int           // 256 MB
	ExecutionTime   time.Duration // 60 s of elapsed time, excluding the waits for calls
	Calls           int           // 10,000
	ConcurrentCalls int           // 16
}

// Options configure Run.
type Options struct {
	Host   Host
	Args   json.RawMessage // the object in the global args; nil means {}
	Limits Limits
	// Semaphore, if set, limits the engines that exist at once to its capacity. Run waits for a free slot.
	Semaphore chan struct{}
}

const (
	// MaxSourceBytes is the maximum size of a script.
	MaxSourceBytes = 4 << 20
	// The engine clears an interrupt whenever Go calls into it, so interrupts are repeated.
	interruptInterval = 5 * time.Millisecond
	// interruptGracePeriod bounds the wait for a built-in function that does not check for interrupts.
	interruptGracePeriod = time.Second
)

// Run runs source to its end, and returns after all of its calls have ended. Cancelling ctx cancels those calls.
func Run(ctx context.Context, source string, opts Options) *Result {
	if len(source) > MaxSourceBytes {
		return &Result{
			Err: &Error{Message: fmt.Sprintf("the script exceeds %d MB", MaxSourceBytes>>20), IsSyntax: true},
		}
	}
	opts.Limits = Limits{
		MemoryBytes:     cmp.Or(opts.Limits.MemoryBytes, 256<<20),
		ExecutionTime:   cmp.Or(opts.Limits.ExecutionTime, time.Minute),
		Calls:           cmp.Or(opts.Limits.Calls, 10_000),
		ConcurrentCalls: cmp.Or(opts.Limits.ConcurrentCalls, 16),
	}
	if opts.Args == nil {
		opts.Args = json.RawMessage("{}")
	}
	scriptCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	m := &machine{
		ctx: scriptCtx, cancel: cancel, source: stripFence(source), opts: &opts,
		calls: newDispatcher(ctx, scriptCtx, opts.Host), output: &output{forwardLog: opts.Host.Log},
	}
	calls, output := m.calls, m.output
	err := supervise(m)
	cancel(nil)
	result := output.close()
	result.Err, result.Calls = err, calls.wait()
	return result
}

// supervise runs m on its own goroutine, and interrupts it when m.ctx is done. If the engine does not stop within
// interruptGracePeriod, supervise returns, and that goroutine releases the engine when it does.
func supervise(m *machine) error {
	release := func() {}
	if semaphore := m.opts.Semaphore; semaphore != nil {
		select {
		case semaphore <- struct{}{}:
			release = func() { <-semaphore }
		case <-m.ctx.Done():
			return context.Cause(m.ctx)
		}
	}
	vm, err := quickjs.NewVM()
	if err != nil {
		release()
		return err
	}
	m.vm = vm
	interrupter := newInterrupter(vm)
	ctx, done := m.ctx, make(chan error, 2)
	go func() {
		defer release()
		defer func() {
			if value := recover(); value != nil {
				done <- fmt.Errorf("the JavaScript engine failed: %v", value)
			}
		}()
		debug.SetPanicOnFault(true)
		done <- m.run(m.opts.Args)
		interrupter.closeEngine()
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(interruptInterval); ; {
			interrupter.interrupt()
			select {
			case <-done: //nolint:errcheck // the interruption has already been reported
				return
			case <-ticks:
			}
		}
	}()
	select {
	case <-stopped:
	case <-time.After(interruptGracePeriod):
	}
	return context.Cause(ctx)
}
