package inspector

import "net/http"

// handleReview returns the differences between a server's recorded and current definitions.
func (in *Inspector) handleReview(w http.ResponseWriter, r *http.Request) error {
	review, err := in.opts.Hub.Review(r.Context(), r.URL.Query().Get("server"))
	if err != nil {
		return err
	}
	return in.writeJSON(w, review)
}

// handleAcceptReview records the definitions that have the reviewed digest. It fails if they have changed since.
func (in *Inspector) handleAcceptReview(w http.ResponseWriter, r *http.Request) error {
	var request struct{ Digest string }
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	return in.opts.Hub.AcceptReview(r.Context(), r.URL.Query().Get("server"), request.Digest)
}
