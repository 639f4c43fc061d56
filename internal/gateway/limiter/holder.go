package limiter

import "sync"

// A Holder keeps a call's slot occupied until its response has been written. Its zero value is empty.
type Holder struct {
	mu       sync.Mutex
	slot     *Semaphore
	released bool
}

// Hold takes over an acquired slot. It frees the slot at once if h has been released or already has one.
func (h *Holder) Hold(slot *Semaphore) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released || h.slot != nil {
		slot.Release()
		return
	}
	h.slot = slot
}

// Release frees the slot, if there is one.
func (h *Holder) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.slot != nil {
		h.slot.Release()
	}
	h.slot, h.released = nil, true
}
