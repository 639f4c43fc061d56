package inspector

import "testing"

func TestTokenRotationRevokesOldTokenAndSession(t *testing.T) {
	token := "first"
	a := &authenticator{getToken: func() string { return token }, sessionKey: "key"}
	session := a.getSessionID()
	if !a.isValid("first") || !a.isValid(session) {
		t.Error("the current token or session was rejected")
	}
	for _, token = range []string{"second", ""} {
		if a.isValid("first") || a.isValid(session) || a.isValid("") {
			t.Errorf("with token %q, an old or empty credential was accepted", token)
		}
	}
}
