package webapi

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

func newCountingWrite(sendCount *atomic.Int32) Write[int32] {
	return Write[int32]{
		Content:       "text",
		HasSameTarget: func(int32) bool { return true },
		Send: func() (int32, error) {
			time.Sleep(time.Second)
			return sendCount.Add(1), nil
		},
	}
}

func TestDeduplicatorSuppressesDuplicatesPerCallerWithinWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var deduplicator Deduplicator[int32]
		write := newCountingWrite(new(atomic.Int32))
		assertResult := func(callerID string, expected int32) {
			t.Helper()
			ctx := context.WithValue(t.Context(), callStateKey{}, &callState{caller: builtin.Caller{ID: callerID}})
			if actual, _, err := deduplicator.Do(ctx, write); err != nil || actual != expected {
				t.Errorf("caller %q: got result %d, %v; expected %d", callerID, actual, err, expected)
			}
		}
		assertResult("a", 1)
		assertResult("b", 2)
		time.Sleep(DuplicateWindow - 2*time.Second)
		assertResult("a", 1)
		time.Sleep(2 * time.Second)
		assertResult("a", 3)
	})
}

func TestDeduplicatorSendsConcurrentDuplicatesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var deduplicator Deduplicator[int32]
		var sendCount atomic.Int32
		var group sync.WaitGroup
		for range 5 {
			group.Go(func() { _, _, _ = deduplicator.Do(t.Context(), newCountingWrite(&sendCount)) })
		}
		group.Wait()
		if sendCount.Load() != 1 {
			t.Errorf("sent %d times, expected 1", sendCount.Load())
		}
	})
}

func TestDeduplicatorDoesNotRecordFailedWrite(t *testing.T) {
	var deduplicator Deduplicator[int32]
	write := newCountingWrite(nil)
	write.Send = func() (int32, error) { return 0, errors.New("rejected") }
	for range 2 {
		if _, isDuplicate, err := deduplicator.Do(t.Context(), write); isDuplicate || err == nil {
			t.Errorf("got isDuplicate %v and error %v, expected the error of Send", isDuplicate, err)
		}
	}
}
