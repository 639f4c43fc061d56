package hub

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/hub/internal/record"
	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/tooldiff"
)

const (
	// recordPollInterval is how often a server with unreviewed changes looks for a review by another process.
	recordPollInterval = time.Second
	// maxCachedComparisons covers a server's connections in both eras, and its cached list.
	maxCachedComparisons = 4
	// maxNotifiedDigests exceeds 1 because commands that declare different capabilities see different changes.
	maxNotifiedDigests = 8
)

// A recordState contains a server's recorded definitions, and their comparisons with its recent tool lists.
type recordState struct {
	mu          sync.Mutex
	isLoaded    bool
	record      *record.Record // nil before the server's first use
	loadErr     error          // if set, record is empty, so that every tool is unreviewed
	fileInfo    fs.FileInfo    // of the file when record was loaded
	comparisons []*comparison  // the latest is last
	notified    string         // the digest of this process's last notice
	isPolling   bool
}

// compareWithRecord returns the comparison of the tool list l with the record, or nil if nothing differs.
// If l is the first list that the running server has ever returned, it becomes the record.
func (u *upstream) compareWithRecord(l *list) *comparison {
	if u.RecordPath == "" {
		return nil
	}
	state := &u.record
	state.mu.Lock()
	defer state.mu.Unlock()
	index := slices.IndexFunc(state.comparisons, func(c *comparison) bool { return c.list == l })
	if index < 0 {
		u.loadRecordLocked()
		if state.record == nil {
			u.recordFirstUseLocked(l)
			return nil
		}
		state.comparisons = append(state.comparisons[max(len(state.comparisons)+1-maxCachedComparisons, 0):],
			u.newComparison(state.record, l))
		index = len(state.comparisons) - 1
	}
	if len(state.comparisons[index].changes) == 0 {
		return nil
	}
	if !state.isPolling {
		state.isPolling = true
		go u.pollRecord()
	}
	return state.comparisons[index]
}

// loadRecordLocked reads the file unless it is unchanged, and reports whether it did.
func (u *upstream) loadRecordLocked() bool {
	state := &u.record
	info, _ := os.Stat(u.RecordPath)
	isSame := info == nil && state.fileInfo == nil || info != nil && state.fileInfo != nil &&
		os.SameFile(info, state.fileInfo) && info.ModTime().Equal(state.fileInfo.ModTime())
	if state.isLoaded && isSame {
		return false
	}
	state.isLoaded, state.fileInfo, state.comparisons = true, info, nil
	state.record, state.loadErr = record.Load(u.RecordPath)
	if info == nil { // for example, the state directory is not accessible
		state.record, state.loadErr = nil, nil
	} else if state.loadErr != nil {
		state.record = &record.Record{}
	}
	return true
}

// recordFirstUseLocked stores l. If that fails, the record still applies until the process ends.
func (u *upstream) recordFirstUseLocked(l *list) {
	// A server that awaits a login may list nothing, and an instance lists only what one caller may use.
	if !l.isLive || !u.Lock && (len(l.tools) == 0 || u.isInstance) {
		return
	}
	u.record.record = l.newRecord(u.Name)
	if err := u.record.record.Save(u.RecordPath); err != nil && u.Lock {
		go u.hub.emit(Event{Kind: EventWarning, Server: u.Name,
			Text: "its definitions were not recorded: " + err.Error()})
	}
}

// pollRecord emits EventTools when another process has changed the record. It ends when the server is removed.
func (u *upstream) pollRecord() {
	for {
		sleep(u.ctx, recordPollInterval)
		if u.ctx.Err() != nil {
			return
		}
		u.record.mu.Lock()
		previous := u.record.record
		isReloaded, current := u.loadRecordLocked(), u.record.record
		u.record.mu.Unlock()
		if isReloaded && (previous == nil || current == nil ||
			len(tooldiff.Compare(previous.Definitions, current.Definitions)) > 0) {
			u.hub.emit(Event{Kind: EventTools, Server: u.Name})
		}
	}
}

// checkDefinitions compares l, which the server has just returned, with the record, and emits one notice for each
// new set of changes. The notice is repeated in every process while tools are hidden.
func (u *upstream) checkDefinitions(l *list) {
	comparison := u.compareWithRecord(l)
	if comparison == nil || u.isInstance {
		return
	}
	state := &u.record
	state.mu.Lock()
	isRepeated := state.notified == comparison.digest
	isStored := state.record != nil && slices.Contains(state.record.Notified, comparison.digest)
	state.notified = comparison.digest
	loadErr := state.loadErr
	state.mu.Unlock()
	if isRepeated || isStored && len(comparison.hidden) == 0 {
		return
	}
	notice := comparison.formatNotice(u.Name)
	if loadErr != nil {
		notice = loadErr.Error() + "; " + notice
	}
	u.hub.emit(Event{Kind: EventWarning, Server: u.Name, Text: notice})
	if !isStored && len(u.hub.watchers.load()) > 0 {
		// After a failure the next process repeats the notice.
		_ = u.updateRecord(func(stored *record.Record) *record.Record {
			if stored != nil {
				retainedDigests := stored.Notified[max(len(stored.Notified)+1-maxNotifiedDigests, 0):]
				stored.Notified = append(retainedDigests, comparison.digest)
			}
			return stored
		})
	}
}

// updateRecord replaces the stored record with the result of update, unless that is nil.
// update receives nil if the file is missing or damaged.
func (u *upstream) updateRecord(update func(*record.Record) *record.Record) error {
	if unlock, err := atomicfile.Lock(u.ctx, u.RecordPath); err == nil { // it fails if there is no directory yet
		defer unlock()
	}
	stored, err := record.Load(u.RecordPath)
	if errors.Is(err, record.ErrNewerVersion) {
		return err
	}
	if updated := update(stored); updated != nil {
		return updated.Save(u.RecordPath)
	}
	return nil
}

// filterInstructions returns the recorded instructions of a locked server, and otherwise instructions.
func (u *upstream) filterInstructions(instructions string) string {
	if !u.Lock || u.RecordPath == "" {
		return instructions
	}
	u.record.mu.Lock()
	defer u.record.mu.Unlock()
	if !u.record.isLoaded {
		u.loadRecordLocked()
	}
	if u.record.record == nil {
		return instructions
	}
	return u.record.record.Instructions
}

// countUnreviewed returns the number of changes in the server's latest tool list.
func (u *upstream) countUnreviewed() int {
	if u.RecordPath == "" {
		return 0
	}
	if metadata := u.metadata.Get(); metadata.IsLive && metadata.Tools != nil {
		if comparison := u.compareWithRecord(metadata.Tools); comparison != nil {
			return len(comparison.changes)
		}
	}
	return 0
}
