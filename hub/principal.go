package hub

import "errors"

// DisconnectPrincipal stops the processes and connections that principal does not share with others, and fails the
// calls in flight on them. A gateway calls it when it revokes a credential.
func (h *Hub) DisconnectPrincipal(principal string) {
	for _, u := range h.config.Load().servers {
		u.instances.disconnectPrincipal(principal)
		if u.Isolate {
			u.disconnectPrincipal(principal)
		}
	}
}

func (u *upstream) disconnectPrincipal(principal string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for key, s := range u.slots {
		if key.principal == principal {
			delete(u.slots, key)
			s.attempt.cancel(errors.New("was stopped, because the caller's credential was revoked"))
		}
	}
}
