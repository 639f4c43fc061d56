package script

import (
	"reflect"
	"sync"
	"sync/atomic"

	"modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// An interrupter stops an engine from another goroutine.
//
// The engine checks for an interrupt once per 10,000 jumps and calls, which takes many minutes in a loop whose body
// is a slow built-in function. The interrupter therefore also resets the engine's countdown, for which the
// library has no method.
type interrupter struct {
	vm *quickjs.VM

	mu        sync.Mutex
	countdown *int32 // in the engine's memory; nil once the engine is closed
}

func newInterrupter(vm *quickjs.VM) *interrupter {
	field := reflect.ValueOf(vm).Elem().FieldByName("cContext")
	engineContext := *(**libquickjs.TJSContext)(field.Addr().UnsafePointer())
	return &interrupter{vm: vm, countdown: &engineContext.Finterrupt_counter}
}

// interrupt requests a stop at the next jump or call. The engine can overwrite the request, so callers repeat it.
func (i *interrupter) interrupt() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.countdown != nil {
		i.vm.Interrupt()
		atomic.StoreInt32(i.countdown, 0)
	}
}

// closeEngine frees the engine. Later interrupts have no effect.
func (i *interrupter) closeEngine() {
	i.mu.Lock()
	i.countdown = nil
	i.mu.Unlock()
	_ = i.vm.Close()
}
