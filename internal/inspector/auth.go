package inspector

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/httpserver"
)

// An authenticator validates API credentials. The page stores a session ID that expires when the process exits or the
// token changes, so the browser never stores the persistent token.
type authenticator struct {
	getToken   func() string
	sessionKey string
	// tokenLocation is the file or variable that contains the token. A file is used only on a loopback address.
	tokenLocation string
	code          atomic.Pointer[string]
}

func newAuthenticator(opts Options) *authenticator {
	return &authenticator{
		getToken: opts.GetToken, sessionKey: rand.Text(),
		tokenLocation: cmp.Or(opts.Listener.TokenFile, "PATCHBAY_TOKEN"),
	}
}

func (a *authenticator) newCode() string {
	code := rand.Text()
	a.code.Store(&code)
	return code
}

func (a *authenticator) consumeCode(presented string) bool {
	code := a.code.Load()
	return code != nil && httpserver.TokensEqual(presented, *code) && a.code.CompareAndSwap(code, nil)
}

// isSameOrigin reports whether r has no Origin header or one that equals its Host. It is stricter than the listener,
// which accepts other loopback ports.
func isSameOrigin(r *http.Request) bool {
	_, host, _ := strings.Cut(r.Header.Get("Origin"), "://")
	return r.Header["Origin"] == nil || strings.EqualFold(host, r.Host)
}

func (a *authenticator) getSessionID() string {
	mac := hmac.New(sha256.New, []byte(a.sessionKey))
	mac.Write([]byte(a.getToken()))
	return hex.EncodeToString(mac.Sum(nil))
}

// isValid reports whether credential is the session ID or the token.
func (a *authenticator) isValid(credential string) bool {
	return httpserver.TokensEqual(credential, a.getSessionID()) || httpserver.TokensEqual(credential, a.getToken())
}

func newUnauthorizedError() error {
	err := errors.New("a valid token is required: open the link that Patchbay printed")
	return statusError{http.StatusUnauthorized, err}
}

func (a *authenticator) requireToken(next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !a.isValid(httpserver.GetBearerToken(r)) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return newUnauthorizedError()
		}
		next.ServeHTTP(w, r)
		return nil
	}
}

// handleSession returns the session ID in exchange for the single-use code, the token, or the session ID itself.
func (a *authenticator) handleSession(w http.ResponseWriter, r *http.Request) error {
	var credentials struct{ Code, Token string }
	_ = json.NewDecoder(http.MaxBytesReader(w, r.Body, 16<<10)).Decode(&credentials) // a GET has no body
	if !a.isValid(cmp.Or(credentials.Token, httpserver.GetBearerToken(r))) && !a.consumeCode(credentials.Code) {
		w.Header().Set("Patchbay-Token-Location", url.PathEscape(a.tokenLocation))
		return newUnauthorizedError()
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(map[string]string{"session": a.getSessionID()})
}
