package hub

import (
	"encoding/json"
	"time"
)

// A State is a server's position in its lifecycle.
type State string

// The states of a server.
const (
	Stopped  State = "stopped"
	Starting State = "starting"
	Ready    State = "ready"
	Failed   State = "failed"
)

// Status describes a server.
type Status struct {
	Name  string
	State State
	Err   error // set if State is Failed

	// InstanceCount is the number of the server's instances that have a gateway caller's own credentials.
	InstanceCount int
	// Unreviewed is the number of differences between the server's latest tool list and its record.
	Unreviewed int

	// The results of the server's last handshake.
	Protocol     string
	Capabilities json.RawMessage
	Info         json.RawMessage
	Instructions string
	Startup      time.Duration

	// Stderr contains the server's last stderr lines.
	Stderr []string
	// NonProtocolOutput contains its last stdout lines that were not protocol messages.
	NonProtocolOutput []string
}

// Status returns the current status of every server, without starting any.
func (h *Hub) Status() []Status {
	var statuses []Status
	for _, u := range h.config.Load().servers {
		status := u.getStatus("")
		status.InstanceCount = u.instances.len()
		status.Unreviewed = u.countUnreviewed()
		statuses = append(statuses, status)
	}
	return statuses
}

// getStatus returns the status of principal's primary connection.
func (u *upstream) getStatus(principal string) Status {
	u.mu.Lock()
	defer u.mu.Unlock()
	status := Status{Name: u.Name, State: Stopped}
	attempt := u.findAttemptLocked(slotKey{principal: principal})
	if attempt == nil {
		return status
	}
	status.Stderr = attempt.stderr.getLastLines(maxTailLines)
	status.NonProtocolOutput = attempt.stdout.getLastLines(maxTailLines)
	conn := attempt.conn
	switch {
	case !attempt.isFinished():
		status.State = Starting
	case conn == nil:
		status.State, status.Err = Failed, attempt.err
	default:
		status.Protocol, status.Capabilities, status.Info = conn.version, conn.capabilities, conn.serverInfo
		status.Instructions, status.Startup = conn.instructions, attempt.endTime.Sub(attempt.startTime)
		if conn.isReady() {
			status.State = Ready
		} else if !conn.state.load().isDrained() {
			status.State, status.Err = Failed, conn.closeError()
		}
	}
	return status
}
