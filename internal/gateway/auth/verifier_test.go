package auth_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/issuertest"
)

type claims = issuertest.Claims

// newVerifier returns a verifier with one role for each of conditions. The role allows the pattern that equals it.
func newVerifier(issuer *issuertest.Issuer, conditions ...string) *auth.Verifier {
	config := auth.IssuerConfig{
		Issuer: issuer.URL, Audience: issuertest.Audience,
		ValidateURL: func(context.Context, string) error { return nil },
	}
	for _, condition := range conditions {
		role := auth.Role{Rules: []hub.Rule{{Allow: condition}}}
		_ = json.Unmarshal([]byte(condition), &role.Claims)
		config.Roles = append(config.Roles, role)
	}
	return auth.NewVerifier(config, slog.New(slog.DiscardHandler))
}

// verifyToken returns the principal's name, or the message of the rejection.
func verifyToken(t *testing.T, verifier *auth.Verifier, token string) string {
	principal, rejection := verifier.Verify(t.Context(), token)
	if rejection != nil {
		return rejection.Message
	}
	return principal.Name
}

func TestVerifyRejectsInvalidTokens(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	verifier := newVerifier(issuer, "{}")
	annParts, bob := strings.Split(issuer.Sign("ann", nil), "."), strings.Split(issuer.Sign("bob", nil), ".")
	encodeHeader := func(algorithm string) string {
		return base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"` + algorithm + `"}`))
	}
	for token, expected := range map[string]string{
		strings.Join(annParts, "."): "user:ann",
		issuer.Sign("ann", claims{"aud": []string{"other", issuertest.Audience}}): "user:ann",

		issuer.Sign("ann", claims{"exp": time.Now().Unix() - 1}):    "has expired",
		issuer.Sign("ann", claims{"nbf": time.Now().Unix() + 3600}): "not valid yet",
		issuer.Sign("ann", claims{"aud": "other"}):                  "another audience",
		issuer.Sign("ann", claims{"aud": nil}):                      "another audience",
		issuer.Sign("ann", claims{"iss": issuer.URL + "/other"}):    "another issuer",
		issuer.Sign("ann", claims{"exp": nil}):                      "no exp claim",
		issuer.Sign("", nil):                                        "no sub claim",

		issuertest.New(t).Sign("ann", claims{"iss": issuer.URL}):      "signature is not",
		annParts[0] + "." + bob[1] + "." + annParts[2]:                "signature is not",
		encodeHeader("none") + "." + annParts[1] + ".":                "not a JWT",
		encodeHeader("HS256") + "." + annParts[1] + "." + annParts[2]: "not a JWT",
		"opaque": "not a JWT",
	} {
		testutil.AssertContains(t, verifyToken(t, verifier, token), expected)
	}
}

func TestCachedTokenExpires(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	verifier, token := newVerifier(issuer, "{}"), issuer.Sign("ann", claims{"exp": time.Now().Unix() + 2})
	testutil.WaitUntil(t, "the token expires", func() bool {
		return strings.Contains(verifyToken(t, verifier, token), "has expired")
	})
}

func TestKeyRotationAcceptsNewKeyAndRevokesOldKey(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	verifier, oldToken := newVerifier(issuer, "{}"), issuer.Sign("ann", nil)
	for range 10 {
		testutil.AssertContains(t, verifyToken(t, verifier, oldToken), "user:ann")
	}
	if count := issuer.KeyRequests.Load(); count != 1 {
		t.Errorf("the keys were fetched %d times, expected 1", count)
	}
	issuer.RotateKey()
	testutil.AssertContains(t, verifyToken(t, verifier, issuer.Sign("ann", nil)), "user:ann")
	testutil.AssertContains(t, verifyToken(t, verifier, oldToken), "signature is not")
}

func TestUnreachableIssuerAdmitsOnlyKnownUsers(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	verifier := newVerifier(issuer, "{}")
	testutil.AssertContains(t, verifyToken(t, verifier, issuer.Sign("ann", nil)), "user:ann")
	issuer.IsDown.Store(true)
	testutil.AssertContains(t, verifyToken(t, verifier, issuer.Sign("ann", nil)), "user:ann")
	testutil.AssertContains(t, verifyToken(t, verifier, issuer.Sign("bob", nil)), "unreachable")
	issuer.IsDown.Store(false)
	testutil.AssertContains(t, verifyToken(t, verifier, issuer.Sign("bob", nil)), "user:bob")
}

func TestRolesMatchClaims(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	verifier := newVerifier(issuer, `{"groups":"support"}`, `{"groups":["ops","管理"],"verified":true}`,
		`{"scope":"write"}`, `{"realm.roles":"admin"}`, `{"https://a.example/id":9007199254740993}`)
	for _, test := range []struct {
		claims   claims
		expected string
	}{
		{claims{"groups": "support"}, "0,"},
		{claims{"groups": []string{"support", "管理"}, "verified": "true"}, "0,1,"},
		{claims{"groups": "ops"}, ""},
		{claims{"groups": "tech support"}, ""},
		{claims{"scope": "read write"}, "2,"},
		{claims{"scope": "rewrite"}, ""},
		{claims{"realm": claims{"roles": []string{"admin"}}}, "3,"},
		{claims{"https://a.example/id": 9007199254740993}, "4,"},
		{claims{"https://a.example/id": 9007199254740992}, ""},
	} {
		principal, rejection := verifier.Verify(t.Context(), issuer.Sign("ann", test.claims))
		if test.expected == "" && (rejection == nil || rejection.Status != 403) ||
			test.expected != "" && (rejection != nil || principal.Roles != test.expected) {
			t.Errorf("%v: got %+v, %v; expected the roles %q", test.claims, principal, rejection, test.expected)
		}
	}
}

func TestInheritRevokesUsersWhoLoseTheirRole(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	previous, bob := newVerifier(issuer, `{"sub":"ann"}`, `{"sub":"bob"}`), issuer.Sign("bob", nil)
	verifyToken(t, previous, issuer.Sign("ann", nil))
	verifyToken(t, previous, bob)
	next := newVerifier(issuer, `{"sub":"ann"}`)
	if revoked := next.Inherit(previous); !slices.Equal(revoked, []string{"user:bob"}) {
		t.Errorf("revoked %q", revoked)
	}
	testutil.AssertContains(t, verifyToken(t, next, bob), "no role")
}
