package config

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/policy"
)

// userPrefix starts the name of a signed-in user's principal, and of a variable that refers to a caller's claim.
const userPrefix = "user:"

// Auth describes the issuer whose access tokens the gateway accepts.
type Auth struct {
	Issuer, Audience string
	Resource         string // the gateway's public URL; the default is Audience
	JWKSURL          string
	Scopes           []string
}

// A Role grants Rules to the signed-in users who have Claims.
type Role struct {
	Claims map[string]json.RawMessage
	Rules  []policy.Rule
}

func (r *fileReader) readAuth(n *node) *Auth {
	if !r.expectKind(n, kindObject) {
		return nil
	}
	r.rejectUnknownKeys(n, "issuer", "audience", "resource", "jwksUrl", "scopes")
	read := func(key string) string { return strings.TrimSpace(r.readString(n.get(key))) }
	auth := &Auth{
		Issuer: read("issuer"), Audience: read("audience"), Resource: read("resource"), JWKSURL: read("jwksUrl"),
		Scopes: strings.Fields(strings.Join(r.readStrings(n.get("scopes")), " ")),
	}
	if auth.Issuer == "" || auth.Audience == "" {
		r.failAt(n, `"auth" needs an "issuer" and an "audience"`)
	}
	return auth
}

// expand returns a with its variables replaced. A value with an unset variable becomes empty, which Validate rejects.
func (a Auth) expand(lookup lookupFunc) *Auth {
	a.Resource = cmp.Or(a.Resource, a.Audience)
	for _, field := range []*string{&a.Issuer, &a.Audience, &a.Resource, &a.JWKSURL} {
		*field, _ = expandVariables(*field, lookup)
	}
	return &a
}

// FindProblem returns the reason that a cannot be used, or "".
func (a *Auth) FindProblem() string {
	isURL := func(text string) bool {
		parsed, err := url.Parse(text)
		return err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
	}
	switch {
	case a.Issuer == "" || a.Audience == "":
		return `"issuer" or "audience" is empty; is its variable set?`
	case !isURL(a.Issuer) || a.JWKSURL != "" && !isURL(a.JWKSURL):
		return `"issuer" and "jwksUrl" must be URLs that start with https://`
	case !isURL(a.Resource):
		return `set "resource" to the URL that clients use, such as "https://mcp.example.com/mcp"`
	}
	return ""
}

func (r *fileReader) readRoles(n *node) (roles []Role) {
	if !r.expectKind(n, kindArray) {
		return nil
	}
	for _, item := range n.children {
		r.rejectUnknownKeys(item, "name", "claims", "rules")
		claims := item.get("claims")
		if !r.expectKind(claims, kindObject) {
			r.failAt(item, `a role needs "claims"; {} matches every signed-in user`)
			continue
		}
		r.readMembers(claims)
		role := Role{Claims: map[string]json.RawMessage{}, Rules: r.readRules(item.get("rules"))}
		for _, claim := range claims.children { // every key is a claim, even one that looks like a comment
			if claim.kind == kindObject || claim.kind == kindNull {
				r.failAt(claim, `the claim %q must be a string, number or boolean, or a list of those; `+
					`write a nested claim as "a.b"`, claim.key)
			}
			role.Claims[claim.key] = claim.encodeJSON()
		}
		roles = append(roles, role)
	}
	return roles
}

// readForwardHeaders rejects the headers that contain the caller's token, belong to the protocol, or identify the user.
func (r *fileReader) readForwardHeaders(n *node, headers map[string]string) (names []string) {
	reserved := strings.Fields("Authorization Proxy-Authorization Host Accept Accept-Encoding Connection Upgrade " +
		"Transfer-Encoding Last-Event-Id")
	for name, value := range headers {
		if strings.Contains(value, "${"+userPrefix) {
			reserved = append(reserved, http.CanonicalHeaderKey(name))
		}
	}
	for _, name := range r.readStrings(n) {
		name = http.CanonicalHeaderKey(strings.TrimSpace(name))
		if slices.Contains(reserved, name) || strings.HasPrefix(name, "Mcp-") || strings.HasPrefix(name, "Content-") {
			r.failAt(n, "the header %s cannot be forwarded", name)
		}
		names = append(names, name)
	}
	return names
}
