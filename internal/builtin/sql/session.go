package sql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	// maxWriters is the number of write connections above which idle ones are closed.
	maxWriters = 8
	// maxSessions bounds the sessions that are remembered for their state after their connection was closed.
	maxSessions = 10_000
	// maxStateStatements bounds each of a session's two lists of statements.
	maxStateStatements = 200
)

// sessionStatePattern matches the statements that leave state in a session, such as a temporary table or a variable.
var sessionStatePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(create|into)\s+((or\s+replace|global|local)\s+)*temp(orary)?\b|` +
		`\b(pg_)?temp\.|\bset_config\b|:=|\binto\s+@|^(set|prepare|declare|listen)\b|^pragma[^=]*=`)
})

// A session is the write connection of one caller. Its settings and temporary tables last between calls, and other
// callers do not see them.
type session struct {
	callerID string
	users    int // calls that hold or wait for lock; guarded by sessionTable.mu

	lock         chan struct{} // a mutex for the fields below, with a cancellable wait
	conn         connection    // nil until the first statement, and after the connection is closed
	settings     []string      // statements that are replayed on a new connection
	unrestorable []string      // statements whose effect a new connection would lack
	lossErr      error         // fails the calls that were waiting when the loss of that state was detected
}

func (s *session) hasState() bool { return len(s.settings)+len(s.unrestorable) > 0 }

func (s *session) disconnect() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

// run runs sql on the session's connection. It replaces a dead connection if that is safe.
func (s *session) run(ctx context.Context, db *database, sql string, params []any, out *result) error {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := s.runOnce(ctx, db, sql, params, out)
	if errors.Is(err, errStaleConnection) && ctx.Err() == nil {
		err = s.runOnce(ctx, db, sql, params, out)
	}
	if err == nil {
		s.recordState(db.dialect, trimLeadingComments(sql))
	}
	return err
}

func (s *session) runOnce(ctx context.Context, db *database, sql string, params []any, out *result) error {
	if s.conn == nil && len(s.unrestorable) > 0 {
		s.lossErr = fmt.Errorf("this statement was not run: the connection to the database was closed, and the "+
			"effect of these earlier statements is gone; repeat those that it depends on:\n%s",
			strings.Join(s.unrestorable, "\n"))
		s.unrestorable = nil
	}
	if s.lossErr != nil {
		return s.lossErr
	}
	if s.conn == nil {
		if err := s.connect(ctx, db); err != nil {
			return err
		}
	}
	err := s.conn.run(ctx, sql, params, out)
	if !s.conn.isUsable() {
		s.disconnect()
	}
	return err
}

func (s *session) connect(ctx context.Context, db *database) error {
	conn, err := db.openConnection(ctx, true)
	if err != nil {
		return err
	}
	for i, setting := range s.settings {
		err := conn.run(ctx, setting, nil, &result{limits: db.limits})
		if err == nil {
			continue
		}
		if conn.isUsable() && ctx.Err() == nil { // the server rejects it now, so the next call reports it as lost
			s.unrestorable = append(s.unrestorable, setting)
			s.settings = slices.Delete(s.settings, i, i+1)
		}
		conn.close()
		return fmt.Errorf("this statement was not run: cannot restore %q on a new connection: %w", setting, err)
	}
	s.conn = conn
	return nil
}

func (s *session) recordState(dialect *dialect, sql string) {
	isSame := func(recorded string) bool { return recorded == sql }
	switch {
	case dialect.isSetting(sql) && len(s.settings) < maxStateStatements:
		s.settings = append(slices.DeleteFunc(s.settings, isSame), sql)
	case sessionStatePattern().MatchString(sql) && len(s.unrestorable) < maxStateStatements:
		s.unrestorable = append(s.unrestorable, text.FormatLine(sql, 100))
	}
}

// A sessionTable stores the session of each caller.
type sessionTable struct {
	mu       sync.Mutex
	sessions []*session // least recently used first
	isClosed bool
}

// acquire returns the session of callerID, which the caller must pass to release.
func (t *sessionTable) acquire(callerID string) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &session{callerID: callerID, lock: make(chan struct{}, 1)}
	if i := slices.IndexFunc(t.sessions, func(s *session) bool { return s.callerID == callerID }); i >= 0 {
		s = t.sessions[i]
		t.sessions = slices.Delete(t.sessions, i, i+1)
	}
	t.sessions = append(t.sessions, s)
	s.users++
	return s
}

func (t *sessionTable) release(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.users--
	if s.users == 0 {
		s.lossErr = nil
	}
	t.evictLocked()
}

func (t *sessionTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isClosed = true
	t.evictLocked()
}

// evictLocked closes the idle connections above maxWriters, those with no unrestorable state first.
func (t *sessionTable) evictLocked() {
	excess := -maxWriters
	if t.isClosed {
		excess = 0
	}
	for _, s := range t.sessions {
		if s.users > 0 || s.conn != nil {
			excess++
		}
	}
	for _, losesState := range []bool{false, true} {
		for _, s := range t.sessions {
			if excess > 0 && s.users == 0 && s.conn != nil && losesState == (len(s.unrestorable) > 0) {
				s.disconnect()
				excess--
			}
		}
	}
	excessCount := len(t.sessions) - maxSessions
	t.sessions = slices.DeleteFunc(t.sessions, func(s *session) bool {
		excessCount--
		return s.users == 0 && s.conn == nil && (!s.hasState() || excessCount >= 0)
	})
}
