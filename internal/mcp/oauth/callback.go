package oauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const loginTimeout = 10 * time.Minute

// A Prompter connects the authorization code flow to the user and a browser.
type Prompter struct {
	// OpenURL opens or displays the login page.
	OpenURL func(loginURL string)
	// PastedURLs delivers the redirect URL that the user pastes when the browser cannot reach this machine.
	PastedURLs <-chan string
	// OnInvalidURL reports that a pasted URL is invalid, and that the user may paste another.
	OnInvalidURL func(message string)
}

// A callbackServer receives the browser's redirect on a loopback address.
type callbackServer struct {
	listener      net.Listener
	url           string
	browserOpened bool
}

func listenForCallback(port int) (*callbackServer, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("listening for the OAuth redirect: %w", err)
	}
	host := listener.Addr().String()
	if port != 0 {
		host = "localhost:" + strconv.Itoa(port) // the form that services require in a registration
	}
	return &callbackServer{listener: listener, url: "http://" + host + "/callback"}, nil
}

func (c *callbackServer) close() { c.listener.Close() }

// awaitAuthorization opens loginURL, and returns the result from the browser's redirect or from a pasted URL.
func (c *callbackServer) awaitAuthorization(
	ctx context.Context, prompter *Prompter, loginURL *url.URL,
) (*auth.AuthorizationResult, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errors.New("the login timed out after 10 minutes"))
	defer cancel()
	state, queries := loginURL.Query().Get("state"), make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: newRedirectHandler(state, queries)}
	go func() { _ = server.Serve(c.listener) }()
	defer server.Close()

	c.browserOpened = true
	prompter.OpenURL(loginURL.String())
	for pastedURLs := prompter.PastedURLs; ; {
		select {
		case query := <-queries:
			return parseAuthorizationResult(query)
		case line, open := <-pastedURLs:
			switch query := parsePastedQuery(line); {
			case !open:
				pastedURLs = nil
			case query.Get("state") == state && (query.Has("code") || query.Has("error")):
				return parseAuthorizationResult(query)
			case strings.TrimSpace(line) != "":
				prompter.OnInvalidURL("that is not this login's redirect URL: paste the complete URL that starts with " +
					c.url)
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// newRedirectHandler returns a handler that sends the query of a redirect with the expected state to queries.
func newRedirectHandler(state string, queries chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("state") != state {
			http.Error(w, "This is not the login that Patchbay is waiting for.", http.StatusBadRequest)
			return
		}
		const message = "Patchbay received the response. Close this tab and return to the terminal.\n"
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(message)))
		fmt.Fprint(w, message)
		_ = http.NewResponseController(w).Flush() // the server is closed as soon as the query is received
		select {
		case queries <- query:
		default:
		}
	}
}

// parsePastedQuery returns the query of the URL in line, or nil if line is not a URL.
func parsePastedQuery(line string) url.Values {
	redirectURL, err := url.Parse(strings.Trim(line, " \t\r\n\"'<>"))
	if err != nil {
		return nil
	}
	return redirectURL.Query()
}

func parseAuthorizationResult(query url.Values) (*auth.AuthorizationResult, error) {
	if query.Get("code") == "" {
		reason := text.FormatLine(query.Get("error")+" "+query.Get("error_description"), 300)
		return nil, fmt.Errorf("the login was rejected: %s", reason)
	}
	return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
}
