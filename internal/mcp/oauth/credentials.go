package oauth

import (
	"time"

	"golang.org/x/oauth2"
)

// credentials contain a token and the data needed to renew it. They are immutable once shared.
type credentials struct {
	Issuer       string           `json:"issuer"`
	Resource     string           `json:"resource"`
	TokenURL     string           `json:"tokenUrl"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"` // from dynamic registration, never from the config

	Scopes         []string `json:"scopes,omitempty"` // requested at login
	RequiredScopes []string `json:"wanted,omitempty"` // required by the server since then

	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
	RenewAt      time.Time `json:"renewAt,omitzero"`
}

func (c *credentials) needsRenewal() bool { return !c.RenewAt.IsZero() && time.Now().After(c.RenewAt) }

func (c *credentials) isExpired() bool { return !c.Expiry.IsZero() && time.Now().After(c.Expiry) }

// withToken returns a copy of c that contains token.
func (c *credentials) withToken(token *oauth2.Token) *credentials {
	next := *c
	next.AccessToken, next.RefreshToken = token.AccessToken, token.RefreshToken
	next.Expiry, next.RenewAt = token.Expiry, time.Time{}
	if !token.Expiry.IsZero() {
		next.RenewAt = token.Expiry.Add(-min(time.Until(token.Expiry)/10, time.Minute))
	}
	return &next
}
