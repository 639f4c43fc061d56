package registry

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// URLVariable is the environment variable that replaces the official registry.
const URLVariable = "PATCHBAY_REGISTRY"

const (
	defaultURL     = "https://registry.modelcontextprotocol.io"
	requestTimeout = 30 * time.Second
	pageSize       = "100"
	maxSearchPages = 20
)

// ErrNotFound means that the registry has no such server or version.
var ErrNotFound = errors.New("not found in the registry")

// A Client reads one registry.
type Client struct {
	baseURL string
	api     webapi.Client
}

// NewClient returns a client for rawURL or, if that is empty, for URLVariable or the official registry.
func NewClient(ctx context.Context, rawURL string, getenv func(string) string) (*Client, error) {
	baseURL, err := webapi.ParseURL(cmp.Or(rawURL, getenv(URLVariable), defaultURL))
	if err != nil {
		return nil, fmt.Errorf("--registry or %s: %w", URLVariable, err)
	}
	// A response determines which program runs, so it needs the same protection as a credential.
	if plainhttp.Check(ctx, baseURL, getenv) != nil {
		return nil, fmt.Errorf("the registry %s is not on a private network: use https://, or set %s=%[1]s",
			baseURL.Host, plainhttp.AllowVariable)
	}
	httpClient := &http.Client{Timeout: requestTimeout, CheckRedirect: webapi.FollowSameOriginRedirects}
	return &Client{
		baseURL: strings.TrimSuffix(strings.TrimRight(baseURL.String(), "/"), "/v0.1"),
		api:     webapi.Client{Service: "the registry", HTTP: httpClient},
	}, nil
}

// Search returns the latest version of up to limit servers, and whether more may match. The API matches one substring
// of the name, so the longest word is sent, and the others are matched here against the name and the description.
func (c *Client) Search(ctx context.Context, words []string, limit int) (records []Record, hasMore bool, err error) {
	longestWord := slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })
	query := url.Values{"search": {longestWord}, "version": {"latest"}, "limit": {pageSize}}
	for range maxSearchPages {
		var page struct {
			Servers  []jsontext.Value `json:"servers"`
			Metadata struct {
				NextCursor string `json:"nextCursor"`
			} `json:"metadata"`
		}
		if err := c.fetchJSON(ctx, "/v0.1/servers?"+query.Encode(), &page); err != nil {
			return nil, false, err
		}
		if page.Servers == nil {
			return nil, false, errors.New("the registry's response has no list of servers: check its URL")
		}
		for _, raw := range page.Servers {
			record, err := decodeRecord(raw)
			if err != nil || record.Status() == StatusDeleted || !record.Server.containsAll(words) {
				continue // one publisher's invalid record must not fail the search
			}
			if len(records) == limit {
				return records, true, nil
			}
			records = append(records, record)
		}
		if page.Metadata.NextCursor == "" {
			return records, false, nil
		}
		query.Set("cursor", page.Metadata.NextCursor)
	}
	return records, true, nil
}

func (s Server) containsAll(words []string) bool {
	content := strings.ToLower(s.Name + " " + s.Title + " " + s.Description)
	return len(words) == 1 || // a downstream registry may match by other criteria
		!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(content, strings.ToLower(word)) })
}

// Get returns the record for spec, which is NAME or NAME@VERSION.
func (c *Client) Get(ctx context.Context, spec string) (Record, error) {
	name, version, _ := strings.Cut(spec, "@")
	var raw jsontext.Value
	path := "/v0.1/servers/" + url.PathEscape(name) + "/versions/" + url.QueryEscape(cmp.Or(version, "latest"))
	if err := c.fetchJSON(ctx, path, &raw); err != nil {
		return Record{}, fmt.Errorf("%s: %w", spec, err)
	}
	record, err := decodeRecord(raw)
	switch {
	case err != nil:
		return record, fmt.Errorf("%s: invalid server.json: %w", spec, err)
	case !strings.EqualFold(record.Server.Name, name):
		return record, fmt.Errorf("%s: the registry returned the server %q", spec, record.Server.Name)
	case record.Status() == StatusDeleted:
		return record, fmt.Errorf("%s: %w: it was deleted", spec, ErrNotFound)
	}
	// The official registry admits only packages in the default indexes. Without their URL, the user's mirror applies.
	if c.baseURL == defaultURL {
		for i := range record.Server.Packages {
			record.Server.Packages[i].RegistryBaseURL = ""
		}
	}
	return record, nil
}

func decodeRecord(raw jsontext.Value) (Record, error) {
	var record Record
	err := webapi.DecodeJSON(raw, &record)
	record.Raw = raw
	return record, err
}

func (c *Client) fetchJSON(ctx context.Context, path string, target any) error {
	response, err := c.api.Do(ctx, webapi.Request{
		Method:     http.MethodGet,
		URL:        c.baseURL + path,
		Header:     http.Header{"Accept": {"application/json"}},
		Idempotent: true,
	})
	switch {
	case err != nil:
		return err
	case response.Status == http.StatusNotFound:
		return ErrNotFound
	case response.Status == http.StatusUnprocessableEntity && strings.Contains(path, "search="):
		return errors.New("the registry rejected the search (HTTP 422): use a word of at least 3 characters")
	case response.Status != http.StatusOK:
		detail := rawjson.String(rawjson.Get(response.Body, "detail")) +
			rawjson.String(rawjson.Get(response.Body, "error"))
		return fmt.Errorf("the registry returned HTTP %d: %s",
			response.Status, text.FormatLine(cmp.Or(detail, http.StatusText(response.Status)), 300))
	}
	if err := webapi.DecodeJSON(response.Body, target); err != nil {
		return fmt.Errorf("the registry's response is invalid, so check its URL: %s", text.FormatLine(err.Error(), 200))
	}
	return nil
}
