package plainhttp

import (
	"net/http"
)

// A Transport applies Check to each request that carries a credential.
type Transport struct {
	Base   http.RoundTripper
	Getenv func(name string) string
	// HasCredential declares that every request carries a credential. Otherwise, only a request with an
	// Authorization, Cookie or X-Api-Key header is checked.
	HasCredential bool
}

// RoundTrip sends request through t.Base, unless Check rejects it.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	header := request.Header
	if t.HasCredential || header["Authorization"] != nil || header["Cookie"] != nil || header["X-Api-Key"] != nil {
		if err := Check(request.Context(), request.URL, t.Getenv); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
	}
	return t.Base.RoundTrip(request)
}
