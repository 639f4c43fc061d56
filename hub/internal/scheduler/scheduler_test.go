package scheduler

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

const testTimeout = time.Minute

// A testCall is a Call with a fake exchange that counts the delivered frames.
type testCall struct {
	Call
	frameCount int
	acquired   chan error
}

func (c *testCall) IsComplete() bool { return false }

func (c *testCall) Deliver(transport.Frame) bool {
	c.frameCount++
	return true
}

func (c *testCall) isAdmitted() bool {
	synctest.Wait()
	return len(c.acquired) == 1
}

func startCall(ctx context.Context, s *Scheduler, client Client) *testCall {
	call := &testCall{Client: client, AllowsInput: true, acquired: make(chan error, 1)}
	call.Exchange = call
	go func() { call.acquired <- s.Acquire(ctx, &call.Call, testTimeout) }()
	synctest.Wait()
	return call
}

// startSerialized returns a serialized scheduler with one running call of client.
func startSerialized(t *testing.T, client Client) (*Scheduler, *testCall) {
	s := &Scheduler{}
	call := startCall(t.Context(), s, client)
	s.Serialize()
	return s, call
}

func newInputRequest() transport.Frame {
	return transport.Frame{ID: []byte("1"), Method: "elicitation/create"}
}

func TestClientsRunConcurrentlyUntilSerializedAndAreNotRouted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Scheduler{}
		s.Serialize() // no effect without a running call
		first, second := startCall(t.Context(), s, Client{IsLocal: true}), startCall(t.Context(), s, Client{})
		if !first.isAdmitted() || !second.isAdmitted() {
			t.Fatal("a call was blocked")
		}
		if s.Route(newInputRequest()) {
			t.Error("a request was routed although two clients have calls in flight")
		}
	})
}

func TestSerializedSchedulerAdmitsClientsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, first := startSerialized(t, Client{Session: "a"})
		sameClient := startCall(t.Context(), s, Client{Session: "a"})
		otherClient := startCall(t.Context(), s, Client{Session: "b"})
		last := startCall(t.Context(), s, Client{Session: "a"})
		if !sameClient.isAdmitted() || otherClient.isAdmitted() || last.isAdmitted() {
			t.Fatal("expected only the second call of client a to be admitted")
		}
		if err := s.Acquire(t.Context(), &Call{Client: Client{Session: "c"}}, testTimeout); err != nil {
			t.Fatalf("a call without input requests failed: %v", err)
		}
		s.Release(&first.Call)
		s.Release(&sameClient.Call)
		if !otherClient.isAdmitted() || last.isAdmitted() {
			t.Fatal("expected only client b to be admitted")
		}
		s.Release(&otherClient.Call)
		if !last.isAdmitted() {
			t.Error("the last call is still blocked")
		}
	})
}

func TestAcquireFailsOnCancellationAndTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := startSerialized(t, Client{Session: "a"})
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, expired := startCall(ctx, s, Client{Session: "b"}), startCall(t.Context(), s, Client{Session: "c"})
		cancel()
		if err := <-cancelled.acquired; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, expected context.Canceled", err)
		}
		if err := <-expired.acquired; err == nil || !strings.Contains(err.Error(), "timed out after 1m0s") {
			t.Errorf("got %v, expected a timeout", err)
		}
		if !startCall(t.Context(), s, Client{Session: "a"}).isAdmitted() {
			t.Error("a failed call is still queued")
		}
	})
}

func TestAbandonedCallBlocksOtherClientsAndReceivesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, abandoned := startSerialized(t, Client{Session: "a"})
		next := startCall(t.Context(), s, Client{Session: "b"})
		s.Abandon(&abandoned.Call)
		if next.isAdmitted() || s.Route(newInputRequest()) {
			t.Fatal("the next client was admitted, or a request was routed")
		}
		s.Release(&abandoned.Call)
		if !next.isAdmitted() || !s.Route(newInputRequest()) || next.frameCount != 1 {
			t.Error("the request did not reach the next client")
		}
	})
}

func TestSuspendedCallIsOvertakenOnlyByItsPrincipal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, suspended := startSerialized(t, Client{Principal: "a"})
		resume := s.Suspend(&suspended.Call)
		samePrincipal := startCall(t.Context(), s, Client{Principal: "a"})
		otherPrincipal := startCall(t.Context(), s, Client{Principal: "b"})
		if samePrincipal.isAdmitted() {
			t.Fatal("a call was admitted before suspendDelay")
		}
		time.Sleep(suspendDelay)
		if !samePrincipal.isAdmitted() || !s.Route(newInputRequest()) || samePrincipal.frameCount != 1 {
			t.Fatal("the request did not reach the overtaking call")
		}
		time.AfterFunc(time.Second, func() { s.Release(&samePrincipal.Call) })
		start := time.Now()
		err := resume(t.Context(), testTimeout)
		if err != nil || time.Since(start) != time.Second || otherPrincipal.isAdmitted() {
			t.Fatalf("resume returned %v after %v, expected it to wait for the overtaking call", err, time.Since(start))
		}
		s.Release(&suspended.Call)
		if !otherPrincipal.isAdmitted() {
			t.Error("the other principal is still blocked")
		}
	})
}

func TestInputRequestIsCancelledWithLastCallOfItsClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, first := startSerialized(t, Client{IsLocal: true})
		second := startCall(t.Context(), s, Client{IsLocal: true})
		cancelCount := 0
		s.TrackInputRequest(&first.Call, func() { cancelCount++ })
		s.Release(&first.Call)
		if cancelCount != 0 || !s.Reroute(&first.Call, newInputRequest()) || second.frameCount != 1 {
			t.Fatalf("got %d cancellations and %d rerouted requests", cancelCount, second.frameCount)
		}
		s.Release(&second.Call)
		if cancelCount != 1 {
			t.Errorf("got %d cancellations, expected 1", cancelCount)
		}
	})
}

func TestRemainingTimeoutExcludesTimeSpentOnInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, call := startSerialized(t, Client{IsLocal: true})
		markComplete := s.TrackInputRequest(&call.Call, func() {})
		time.Sleep(time.Hour)
		if remaining := call.RemainingTimeout(testTimeout); remaining != testTimeout {
			t.Errorf("got %v during the input request", remaining)
		}
		markComplete()
		time.Sleep(time.Second)
		if remaining := call.RemainingTimeout(testTimeout); remaining != testTimeout-time.Second {
			t.Errorf("got %v one second after the response", remaining)
		}
	})
}
