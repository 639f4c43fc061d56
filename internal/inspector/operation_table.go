package inspector

import (
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// shutdownTimeout is how long Close waits for cancelled operations, so that a turn can save how it ended.
const shutdownTimeout = time.Second

// An operationTable contains the running operations. The zero value is empty and ready to use.
type operationTable struct {
	revision atomic.Int64
	byID     sync.Map // ID -> *operation
}

func (t *operationTable) markChanged() { t.revision.Add(1) }

func (t *operationTable) add(op *operation) error {
	if _, exists := t.byID.LoadOrStore(op.info.ID, op); exists {
		return statusError{http.StatusConflict, errors.New("an operation with this ID is already running")}
	}
	t.markChanged()
	return nil
}

func (t *operationTable) remove(id string) {
	t.byID.Delete(id)
	t.markChanged()
}

func (t *operationTable) find(id string) (*operation, error) {
	op, ok := t.byID.Load(id)
	if !ok {
		return nil, statusError{http.StatusNotFound, errors.New("the operation has ended; the timeline has its result")}
	}
	return op.(*operation), nil
}

// listAttachable returns the operations that have a key, by which a page finds the view that displays them.
func (t *operationTable) listAttachable() []operationInfo {
	var infos []operationInfo
	for _, value := range t.byID.Range {
		op := value.(*operation)
		op.mu.Lock()
		// A chat turn has the key "chat" alone until its conversation has an ID.
		if len(op.info.Key) > 1 && !op.finished {
			infos = append(infos, op.info)
		}
		op.mu.Unlock()
	}
	return infos
}

// waitForAll waits until all operations have finished, or until shutdownTimeout.
func (t *operationTable) waitForAll() {
	timeout := time.After(shutdownTimeout)
	for _, value := range t.byID.Range {
		select {
		case <-value.(*operation).done:
		case <-timeout:
			return
		}
	}
}

func (in *Inspector) handleAttach(w http.ResponseWriter, r *http.Request) error {
	op, err := in.operations.find(r.PathValue("id"))
	if err == nil {
		op.streamLines(w, r)
	}
	return err
}

func (in *Inspector) handleCancel(_ http.ResponseWriter, r *http.Request) error {
	op, err := in.operations.find(r.PathValue("id"))
	if err == nil {
		op.cancel()
	}
	return err
}
