package auth

import (
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
)

// UserPrefix distinguishes the principal of a signed-in user, "user:SUBJECT", from that of a static token.
const UserPrefix = "user:"

// A Principal is an authenticated caller. Sessions, result handles and limits belong to its Name. It is immutable.
type Principal struct {
	Name  string
	Rules []hub.Rule
	// Confined limits the principal to what its allow and ask rules name.
	Confined bool
	// Claims is the JSON object from which ${user:CLAIM} is expanded, or nil.
	Claims []byte
	// Roles identifies the roles that matched, which can differ between two access tokens of one user.
	Roles string
	// Expiry is zero for a static token.
	Expiry time.Time
}

// An Error is the rejection of a credential. Its message is safe to send to the client.
type Error struct {
	Status  int // the HTTP status
	Message string
	// Principal is set if the credential was authentic.
	Principal string
}

func (e *Error) Error() string { return e.Message }
