package timeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/inspector/timeline"
)

func newTimeline() *timeline.Timeline {
	return timeline.New(strings.NewReplacer("a-long-credential", "***").Replace)
}

func newFrame(server, client string, sent bool, label, members string) hub.Frame {
	data := []byte(`{"jsonrpc":"2.0",` + members + `}`)
	return hub.Frame{Time: time.Now(), Server: server, Client: client, Sent: sent, Label: label, Data: data}
}

func assertEntries(t *testing.T, callTimeline *timeline.Timeline, expected string) {
	t.Helper()
	changes, _ := callTimeline.ChangesSince(0)
	var rows []string
	for _, e := range changes.Entries {
		rows = append(rows, fmt.Sprintf("%d<%d %s %s", e.ID, e.Parent, e.Name, e.Status))
	}
	if got := strings.Join(rows, ", "); got != expected {
		t.Errorf("got  %s\nexpected %s", got, expected)
	}
}

func TestFramesAreChildrenOfTheirCall(t *testing.T) {
	callTimeline := newTimeline()
	recorder := callTimeline.NewRecorder()
	recorder.RecordEvent(agent.Event{Type: agent.EventCall, ID: "c", Server: "s", Tool: "add"})
	callTimeline.RecordFrame(newFrame("s", "", true, "c", `"id":1,"method":"tools/call"`))
	callTimeline.RecordFrame(newFrame("s", "", false, "", `"id":1,"method":"elicitation/create"`))
	callTimeline.RecordFrame(newFrame("s", "", true, "", `"id":1,"result":{}`))
	assertEntries(t, callTimeline, "1<0 add running, 2<1 tools/call running, 3<1 elicitation/create ok")
	callTimeline.RecordFrame(newFrame("s", "", false, "c", `"id":1,"result":{"isError":true}`))
	recorder.RecordEvent(agent.Event{Type: agent.EventResult, ID: "c", Outcome: agent.OutcomeError})
	assertEntries(t, callTimeline, "1<0 add error, 2<1 tools/call error, 3<1 elicitation/create ok")
}

func TestDuplicateRequestIDsAreMatchedByLabel(t *testing.T) {
	callTimeline := newTimeline()
	callTimeline.RecordFrame(newFrame("", "host", false, "a", `"id":1,"method":"tools/call"`))
	callTimeline.RecordFrame(newFrame("", "host", false, "b", `"id":1,"method":"prompts/get"`))
	callTimeline.RecordFrame(newFrame("s", "", true, "b", `"id":9,"method":"prompts/get"`))
	callTimeline.RecordFrame(newFrame("s", "", false, "b", `"id":9,"result":{}`))
	callTimeline.RecordFrame(newFrame("", "host", true, "b", `"id":1,"result":{}`))
	assertEntries(t, callTimeline, "1<0 tools/call running, 2<0 prompts/get ok, 3<2 prompts/get ok")
}

func TestCancelledAndPendingRequestsFail(t *testing.T) {
	callTimeline := newTimeline()
	callTimeline.RecordFrame(newFrame("s", "", true, "", `"id":1,"method":"a"`))
	callTimeline.RecordFrame(newFrame("s", "", true, "", `"id":2,"method":"b"`))
	callTimeline.RecordFrame(newFrame("other", "", true, "", `"id":2,"method":"c"`))
	callTimeline.RecordFrame(newFrame("s", "", true, "", `"method":"notifications/cancelled","params":{"requestId":1}`))
	assertEntries(t, callTimeline, "1<0 a error, 2<0 b running, 3<0 c running, 4<0 notifications/cancelled ok")
	_, revision := callTimeline.ChangesSince(0)
	callTimeline.FailPending("s")
	changes, _ := callTimeline.ChangesSince(revision)
	if len(changes.Entries) != 1 || changes.Entries[0].Name != "b" || changes.Entries[0].Status != timeline.Failed {
		t.Errorf("changes: %+v", changes)
	}
}

func TestLimitsDropOldestEntriesAndBodies(t *testing.T) {
	callTimeline := newTimeline()
	callTimeline.RecordFrame(newFrame("s", "", true, "", `"id":1,"method":"slow"`))
	smallFrame := newFrame("s", "", false, "", `"method":"note"`)
	for range timeline.MaxEntries {
		callTimeline.RecordFrame(smallFrame)
	}
	changes, _ := callTimeline.ChangesSince(0)
	if len(changes.Entries) != timeline.MaxEntries || changes.Dropped != 1 || changes.First != 2 {
		t.Errorf("%d entries from %d, %d dropped", len(changes.Entries), changes.First, changes.Dropped)
	}
	padding := strings.Repeat("x", timeline.MaxBodyBytes/3)
	largeFrame := newFrame("s", "", false, "", `"method":"note","params":{"x":"`+padding+`"}`)
	for range 3 {
		callTimeline.RecordFrame(largeFrame)
	}
	for offset, evicted := range []bool{true, true, false, false} {
		if detail, found := callTimeline.GetDetail(timeline.MaxEntries + 1 + offset); !found ||
			detail.Evicted != evicted {
			t.Errorf("entry %d: found %v, evicted %v", offset, found, detail.Evicted)
		}
	}
}

func TestSubjectIsRedactedBeforeTruncation(t *testing.T) {
	for pad := range 200 {
		callTimeline := newTimeline()
		message := strings.Repeat("x", pad) + "a-long-credential"
		callTimeline.RecordFrame(newFrame("s", "", false, "", `"method":"note","params":{"message":"`+message+`"}`))
		if changes, _ := callTimeline.ChangesSince(0); strings.Contains(changes.Entries[0].Subject, "a-") {
			t.Fatal(changes.Entries[0].Subject)
		}
	}
}

func TestEachRetryIsItsOwnEntry(t *testing.T) {
	callTimeline := newTimeline()
	recorder := callTimeline.NewRecorder()
	recorder.RecordEvent(agent.Event{Type: agent.EventRequest})
	recorder.RecordEvent(agent.Event{Type: agent.EventRetry, Text: "overloaded"})
	recorder.RecordEvent(agent.Event{Type: agent.EventReply})
	assertEntries(t, callTimeline, "1<0  error, 2<0  ok")
}

func TestSamplingEntryHasRequestBody(t *testing.T) {
	callTimeline := newTimeline()
	callTimeline.NewRecorder().RecordEvent(agent.Event{Type: agent.EventSampling, Arguments: []byte(`{"maxTokens":9}`)})
	if detail, _ := callTimeline.GetDetail(1); fmt.Sprintf("%s", detail.Request) != `{"maxTokens":9}` {
		t.Errorf("request: %s", detail.Request)
	}
}
