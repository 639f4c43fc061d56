package oauth_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// A fakeService is an MCP server and its authorization server. Reusing a refresh token revokes every token.
type fakeService struct {
	*httptest.Server
	issuer *httptest.Server

	mu          sync.Mutex
	resource    string // the resource identifier in its metadata
	tokenTTL    int    // in seconds
	unavailable bool   // the token endpoint fails
	codes       map[string]url.Values
	access      map[string]string // token -> scopes
	refresh     map[string]string
	issued      []string
	grants      []string
	authHeaders []string // Authorization headers

	onTokenRequest func() // if set, runs after the request has been read
}

func newFakeService(t *testing.T) *fakeService {
	s := &fakeService{
		tokenTTL: 3600, codes: map[string]url.Values{}, access: map[string]string{}, refresh: map[string]string{},
	}
	s.mu.Lock() // the handlers read the fields that are set below
	defer s.mu.Unlock()
	serve := func(routes map[string]http.HandlerFunc) *httptest.Server {
		mux := http.NewServeMux()
		for pattern, handler := range routes {
			mux.HandleFunc(pattern,
				func(w http.ResponseWriter, r *http.Request) { s.withLock(func() { handler(w, r) }) })
		}
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		return server
	}
	s.issuer = serve(map[string]http.HandlerFunc{
		"/.well-known/oauth-authorization-server": func(w http.ResponseWriter, _ *http.Request) {
			base := s.issuer.URL
			writeJSON(w, 200, object{
				"issuer": base, "authorization_endpoint": base + "/authorize", "token_endpoint": base + "/token",
				"registration_endpoint": base + "/register", "revocation_endpoint": base + "/revoke",
				"code_challenge_methods_supported": []string{"S256"},
			})
		},
		"/register": func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, 201, object{"client_id": "registered", "token_endpoint_auth_method": "none"})
		},
		"/authorize": func(w http.ResponseWriter, r *http.Request) {
			code, query := rand.Text(), r.URL.Query()
			s.codes[code] = query
			http.Redirect(w, r, query.Get("redirect_uri")+"?code="+code+"&state="+query.Get("state"), http.StatusFound)
		},
		"/token":  s.handleToken,
		"/revoke": func(_ http.ResponseWriter, r *http.Request) { delete(s.refresh, r.FormValue("token")) },
	})
	s.Server = serve(map[string]http.HandlerFunc{
		"/metadata": func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, 200, object{
				"resource": s.resource, "authorization_servers": []string{s.issuer.URL},
				"scopes_supported": []string{"read"},
			})
		},
		"/mcp": s.handleMCP,
	})
	s.resource = s.URL + "/mcp"
	return s
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (s *fakeService) withLock(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

func (s *fakeService) expireTokens() { s.withLock(func() { clear(s.access) }) }

func (s *fakeService) listGrants() (grants string) {
	s.withLock(func() { grants = strings.Join(s.grants, " ") })
	return grants
}

func (s *fakeService) handleToken(w http.ResponseWriter, r *http.Request) {
	if s.onTokenRequest != nil {
		_ = r.ParseForm()
		s.onTokenRequest()
	}
	if s.unavailable {
		writeJSON(w, 503, object{})
		return
	}
	var scopes string
	var isValid bool
	switch r.FormValue("grant_type") {
	case "authorization_code":
		query := s.codes[r.FormValue("code")]
		scopes = query.Get("scope")
		isValid = query.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	case "refresh_token":
		scopes, isValid = s.refresh[r.FormValue("refresh_token")]
		if !isValid {
			clear(s.access)
			clear(s.refresh)
		}
		delete(s.refresh, r.FormValue("refresh_token"))
	case "client_credentials":
		id, secret, _ := r.BasicAuth()
		scopes, isValid = r.FormValue("scope"), id == "robot" && secret == "made-up-secret"
	}
	if !isValid || r.FormValue("resource") != s.resource {
		writeJSON(w, 400, object{"error": "invalid_grant"})
		return
	}
	scopes = strings.Join(slices.Sorted(strings.FieldsSeq(scopes)), " ") // clients send them in any order
	access, refresh := rand.Text(), rand.Text()
	s.access[access], s.refresh[refresh] = scopes, scopes
	s.issued, s.grants = append(s.issued, access, refresh), append(s.grants, r.FormValue("grant_type"))
	writeJSON(w, 200, object{
		"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": s.tokenTTL,
	})
}

// handleMCP serves two tools: "whoami" echoes the token, and "write" requires the scope "write".
func (s *fakeService) handleMCP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     any
		Method string
		Params struct{ Name string }
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	header := r.Header.Get("Authorization")
	s.authHeaders = append(s.authHeaders, header)
	scopes, isKnown := s.access[strings.TrimPrefix(header, "Bearer ")]
	challenge := fmt.Sprintf("Bearer resource_metadata=%q", s.URL+"/metadata")
	schema := object{"type": "object"}
	result := map[string]object{
		"initialize": {
			"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}},
			"serverInfo": object{"name": "fake"},
		},
		"tools/list": {"tools": []object{{"name": "whoami", "inputSchema": schema},
			{"name": "write", "inputSchema": schema}}},
		"tools/call": {"content": []object{{"type": "text", "text": "scopes " + scopes + " for " + header}}},
	}[request.Method]
	switch {
	case !isKnown:
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	case request.Params.Name == "write" && !slices.Contains(strings.Fields(scopes), "write"):
		w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope", scope="write"`)
		w.WriteHeader(http.StatusForbidden)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case request.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case result == nil:
		rpcError := object{"code": -32601, "message": "unknown method"}
		writeJSON(w, 200, object{"jsonrpc": "2.0", "id": request.ID, "error": rpcError})
	default:
		writeJSON(w, 200, object{"jsonrpc": "2.0", "id": request.ID, "result": result})
	}
}

// openInFakeBrowser follows the redirects of loginURL, as for a user who consents.
func openInFakeBrowser(loginURL string) {
	if resp, err := http.Get(loginURL); err == nil {
		resp.Body.Close()
	}
}
