// Package timeline records model requests, approvals, tool calls and the
// JSON-RPC frames under them, in bounded memory.
package timeline

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

// Above MaxEntries the oldest entries are dropped. Above MaxBodyBytes the oldest entries' bodies are evicted.
const (
	MaxEntries   = 100_000
	MaxBodyBytes = 64 << 20
)

const maxSummaryBytes = 160

// Kind is the type of an entry.
type Kind string

// The kinds of entry. A Request entry includes its response.
const (
	Task         Kind = "task"
	Model        Kind = "model"
	Approval     Kind = "approval"
	Call         Kind = "call"
	Request      Kind = "request"
	Notification Kind = "notification"
)

// Status is the completion state of an entry.
type Status string

// The statuses of an entry.
const (
	Running Status = "running"
	OK      Status = "ok"
	Failed  Status = "error"
	Skipped Status = "skipped" // declined, denied or cancelled
)

// An Entry is one row of the waterfall.
type Entry struct {
	ID      int    `json:"id"`
	Parent  int    `json:"parent,omitempty"`
	Kind    Kind   `json:"kind"`
	Peer    string `json:"peer"`
	Name    string `json:"name"`
	Subject string `json:"subject,omitempty"`
	Client  bool   `json:"client,omitempty"`  // Peer is a client of the gateway
	Inbound bool   `json:"inbound,omitempty"` // Peer sent the request or notification
	Status  Status `json:"status"`
	// Outcome refines Status: the agent.Outcome of a call, the answer to an approval, or an Outcome constant.
	Outcome string `json:"outcome,omitempty"`

	Start         float64    `json:"start"` // Unix milliseconds
	DurationMS    float64    `json:"ms"`
	SentBytes     int        `json:"sent"`
	ReceivedBytes int        `json:"received"`
	Tokens        *llm.Usage `json:"tokens,omitempty"`
}

// A ReplayRequest contains what is needed to resend a request.
type ReplayRequest struct {
	Server, Method string
	Params         json.RawMessage
}

// A Detail is an entry's request and response bodies, not yet redacted.
type Detail struct {
	Request       any            `json:"request,omitempty"`
	Response      any            `json:"response,omitempty"`
	Evicted       bool           `json:"evicted,omitempty"`
	ReplayRequest *ReplayRequest `json:"-"`
}

type record struct {
	Entry
	Detail
	label           string
	bodyBytes       int // size of Detail
	revision        int
	runningChildren map[*record]bool // children with status Running
	parent          *record
	requestKey      requestKey
}

// A Timeline is safe for concurrent use.
type Timeline struct {
	redact func(string) string
	onLog  atomic.Pointer[func(server string, params []byte)]

	mu             sync.Mutex
	records        []*record // ordered by ID, starting at firstID
	firstID        int
	firstBodyID    int // records with a lower ID have no body
	bodyBytes      int
	droppedCount   int
	revision       int
	runningByLabel map[string]*record       // parents for frames that carry the label
	pending        map[requestKey][]*record // requests with no response yet
}

// New returns an empty timeline. redact replaces credentials in text before the text is truncated.
func New(redact func(string) string) *Timeline {
	return &Timeline{
		redact: redact, firstID: 1, revision: 1,
		runningByLabel: map[string]*record{}, pending: map[requestKey][]*record{},
	}
}

// Changes contains the entries that were added or modified after a revision.
type Changes struct {
	Entries []Entry `json:"entries"`
	First   int     `json:"first"` // entries with a lower ID were dropped
	Dropped int     `json:"dropped"`
}

// ChangesSince returns the changes after revision, or nil if there are none, and the current revision. Revision 0
// selects all entries.
func (t *Timeline) ChangesSince(revision int) (*Changes, int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if revision == t.revision {
		return nil, revision
	}
	changes := &Changes{First: t.firstID, Dropped: t.droppedCount}
	for _, r := range t.records {
		if r.revision > revision {
			changes.Entries = append(changes.Entries, r.Entry)
		}
	}
	return changes, t.revision
}

// GetDetail returns the bodies of the entry id, and false if there is no such entry.
func (t *Timeline) GetDetail(id int) (Detail, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if id < t.firstID || id >= t.firstID+len(t.records) {
		return Detail{}, false
	}
	return t.records[id-t.firstID].Detail, true
}

// Clear removes all entries.
func (t *Timeline) Clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.records) > 0 {
		t.dropOldest()
	}
	t.droppedCount = 0
	t.revision++
}

func (t *Timeline) summarize(s string) string { return text.Truncate(t.redact(s), maxSummaryBytes) }

// summarizeJSON redacts the strings of value before truncation, because escaping changes a credential's text.
func (t *Timeline) summarizeJSON(value []byte) string {
	return t.summarize(string(rawjson.MapStrings(value, t.redact)))
}

// beginRecord adds entry with status Running. Until it ends, frames that carry label become its children.
func (t *Timeline) beginRecord(entry Entry, parent *record, label string, at time.Time) *record {
	if len(t.records) == MaxEntries {
		t.dropOldest()
		t.droppedCount++
	}
	r := &record{Entry: entry, label: label, parent: parent}
	r.ID, r.Status, r.Start = t.firstID+len(t.records), Running, toUnixMillis(at)
	if parent != nil {
		r.Parent = parent.ID
		if parent.runningChildren == nil {
			parent.runningChildren = map[*record]bool{}
		}
		parent.runningChildren[r] = true
	}
	if label != "" && t.runningByLabel[label] == nil {
		t.runningByLabel[label] = r
	}
	t.records = append(t.records, r)
	t.markChanged(r)
	return r
}

// endRecord sets the status and duration of r, and fails its running children.
func (t *Timeline) endRecord(r *record, status Status, at time.Time) {
	if r.Status != Running {
		return
	}
	r.Status, r.DurationMS = status, max(0, float64(at.UnixMicro()-int64(r.Start*1000))/1000)
	for child := range r.runningChildren {
		t.endRecord(child, Failed, at)
	}
	t.detachRecord(r)
	t.markChanged(r)
}

func (t *Timeline) detachRecord(r *record) {
	if r.parent != nil {
		delete(r.parent.runningChildren, r)
	}
	if t.runningByLabel[r.label] == r {
		delete(t.runningByLabel, r.label)
	}
	t.removePending(r)
	r.parent, r.runningChildren = nil, nil
}

func (t *Timeline) markChanged(r *record) {
	t.revision++
	r.revision = t.revision
}

// addBodyBytes accounts for bytes added to r.Detail, and evicts the oldest bodies above MaxBodyBytes.
func (t *Timeline) addBodyBytes(r *record, bytes int) {
	r.bodyBytes, t.bodyBytes = r.bodyBytes+bytes, t.bodyBytes+bytes
	if r.ID < t.firstID || r.bodyBytes > MaxBodyBytes {
		t.evictBody(r)
		return
	}
	for t.firstBodyID = max(min(t.firstBodyID, r.ID), t.firstID); t.bodyBytes > MaxBodyBytes; t.firstBodyID++ {
		t.evictBody(t.records[t.firstBodyID-t.firstID])
	}
}

func (t *Timeline) evictBody(r *record) {
	if r.bodyBytes > 0 {
		t.bodyBytes, r.bodyBytes, r.Detail = t.bodyBytes-r.bodyBytes, 0, Detail{Evicted: true}
	}
}

func (t *Timeline) dropOldest() {
	t.evictBody(t.records[0])
	t.detachRecord(t.records[0])
	t.records[0] = nil
	t.records, t.firstID = t.records[1:], t.firstID+1
}

func toUnixMillis(at time.Time) float64 { return float64(at.UnixMicro()) / 1000 }
