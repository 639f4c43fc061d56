package auth

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	fetchTimeout = 5 * time.Second
	// minFetchInterval limits the requests to the issuer that invalid tokens can cause.
	minFetchInterval = 500 * time.Millisecond
	// keysTTL is the age at which the keys are fetched again in the background.
	keysTTL          = 5 * time.Minute
	maxDocumentBytes = 1 << 20
)

// A keySet is one version of an issuer's signing keys. It is immutable.
type keySet struct {
	keys     []jose.JSONWebKey
	document string
}

// A keySource fetches and caches the keys of one issuer.
type keySource struct {
	issuer, jwksURL string // jwksURL is empty if it is discovered
	validateURL     func(ctx context.Context, url string) error
	onError         func(error)
	client          *http.Client

	current     atomic.Pointer[keySet] // replaced only if the keys have changed
	lastAttempt atomic.Int64           // in Unix nanoseconds

	mu        sync.Mutex
	next      *keyFetch // the fetch that has not started yet
	fetchLock sync.Mutex
}

type keyFetch struct {
	done chan struct{}
	err  error
}

// refresh returns the keys from a fetch that starts after this call. Concurrent callers share that fetch.
func (s *keySource) refresh(ctx context.Context) (*keySet, error) {
	fetch := s.scheduleFetch()
	select {
	case <-fetch.done:
		return s.current.Load(), fetch.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// getKeys returns the cached keys, or nil, and schedules a fetch if they are older than keysTTL.
func (s *keySource) getKeys(now time.Time) *keySet {
	if now.UnixNano()-s.lastAttempt.Load() > int64(keysTTL) && s.current.Load() != nil {
		s.scheduleFetch()
	}
	return s.current.Load()
}

func (s *keySource) scheduleFetch() *keyFetch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &keyFetch{done: make(chan struct{})}
		go s.runFetch(s.next)
	}
	return s.next
}

func (s *keySource) runFetch(fetch *keyFetch) {
	defer close(fetch.done)
	s.fetchLock.Lock()
	defer s.fetchLock.Unlock()
	time.Sleep(time.Until(time.Unix(0, s.lastAttempt.Load()).Add(minFetchInterval)))
	s.lastAttempt.Store(time.Now().UnixNano())
	s.mu.Lock()
	s.next = nil
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	keys, err := s.fetchKeys(ctx)
	fetch.err = err
	if err != nil {
		s.onError(err)
	} else if previous := s.current.Load(); previous == nil || previous.document != keys.document {
		s.current.Store(keys)
	}
}

func (s *keySource) fetchKeys(ctx context.Context) (*keySet, error) {
	jwksURL := s.jwksURL
	if jwksURL == "" {
		var err error
		jwksURL, err = s.discoverJWKSURL(ctx)
		if err != nil {
			return nil, err
		}
	}
	var document struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := s.fetchJSON(ctx, jwksURL, &document); err != nil {
		return nil, err
	}
	set := &keySet{}
	for _, raw := range document.Keys {
		// RFC 7517 requires that a key of an unknown type be ignored.
		var key jose.JSONWebKey
		if err := key.UnmarshalJSON(raw); err == nil && key.IsPublic() && key.Use != "enc" {
			set.keys = append(set.keys, key)
			set.document += string(raw)
		}
	}
	return set, nil
}

// discoverJWKSURL reads the issuer's OpenID Connect or RFC 8414 metadata.
func (s *keySource) discoverJWKSURL(ctx context.Context) (string, error) {
	base := strings.TrimSuffix(s.issuer, "/")
	issuer, err := url.Parse(base)
	if err != nil {
		return "", err
	}
	var errs []error
	for _, metadataURL := range []string{
		base + "/.well-known/openid-configuration",
		issuer.Scheme + "://" + issuer.Host + "/.well-known/oauth-authorization-server" + issuer.EscapedPath(),
	} {
		var metadata struct {
			Issuer  string `json:"issuer"`
			JWKSURL string `json:"jwks_uri"`
		}
		switch err := s.fetchJSON(ctx, metadataURL, &metadata); {
		case err != nil:
			errs = append(errs, err)
		case !isSameIssuer(metadata.Issuer, s.issuer):
			errs = append(errs, fmt.Errorf("%s names the issuer %q", metadataURL, metadata.Issuer))
		case metadata.JWKSURL == "":
			errs = append(errs, fmt.Errorf("%s has no jwks_uri", metadataURL))
		default:
			return metadata.JWKSURL, nil
		}
	}
	return "", errors.Join(errs...)
}

func isSameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func (s *keySource) fetchJSON(ctx context.Context, url string, result any) error {
	if err := s.validateURL(ctx, url); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s returned %s", url, resp.Status)
	}
	if err := json.UnmarshalRead(io.LimitReader(resp.Body, maxDocumentBytes), result); err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	return nil
}

// verify reports whether one of the keys signed token. set may be nil.
func (set *keySet) verify(token *jose.JSONWebSignature) bool {
	if set == nil {
		return false
	}
	header := token.Signatures[0].Header
	for _, key := range set.keys {
		if header.KeyID != "" && key.KeyID != header.KeyID || key.Algorithm != "" && key.Algorithm != header.Algorithm {
			continue
		}
		if _, err := token.Verify(key); err == nil {
			return true
		}
	}
	return false
}
