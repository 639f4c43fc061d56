// Package httpserver opens HTTP listeners with safe defaults: loopback, Host and Origin checks, and a bearer token.
package httpserver

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
)

// Options configure the address and the authentication of a listener.
type Options struct {
	// Addr is HOST:PORT, :PORT or PORT. With no host it is loopback.
	Addr string
	// AllowHosts are the host names, in addition to loopback, that the Host and Origin headers may contain.
	AllowHosts []string
	// Token is the configured token. If it is empty and NamedTokens is false, a token is generated.
	Token       string
	NamedTokens bool
	NoAuth      bool
}

// An OptionError reports invalid or unsafe Options.
type OptionError struct{ error }

// A Listener is a listening socket with its access settings.
type Listener struct {
	net.Listener
	// Token is what clients must send. It is empty with NoAuth, or when there are only named tokens.
	Token string
	// TokenFile is the path of the file that stores the token, if the token was generated.
	TokenFile string

	hosts []string
}

// Open validates opts and starts listening.
func Open(ctx context.Context, opts Options) (*Listener, error) {
	host, port, err := net.SplitHostPort(opts.Addr)
	if _, portErr := strconv.Atoi(opts.Addr); portErr == nil {
		host, port = "", opts.Addr
	} else if err != nil {
		return nil, OptionError{fmt.Errorf("%q is not HOST:PORT", opts.Addr)}
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !IsLoopback(host) {
		if opts.NoAuth {
			return nil, OptionError{errors.New("--no-auth works on loopback only")}
		}
		if opts.Token == "" && !opts.NamedTokens || len(opts.AllowHosts) == 0 {
			const hint = "set PATCHBAY_TOKEN, and give --allow-host with the name that clients use"
			return nil, OptionError{fmt.Errorf("%s is not loopback: %s", host, hint)}
		}
	}
	l := &Listener{}
	for _, allowed := range opts.AllowHosts {
		l.hosts = append(l.hosts, stripPort(allowed))
	}
	switch {
	case opts.NoAuth:
	case opts.Token != "" || opts.NamedTokens:
		l.Token = opts.Token
	default:
		l.TokenFile = appdir.State("token")
		l.Token, err = loadOrCreateToken(l.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("storing the generated token: %w", err)
		}
	}
	l.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	return l, err
}

// loadOrCreateToken returns the token in the one-line file at path, and creates that file if necessary.
func loadOrCreateToken(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	saved, _ := os.ReadFile(path)
	if token := strings.TrimSpace(string(saved)); token != "" {
		return token, os.Chmod(path, 0o600)
	}
	token := "pb1_" + rand.Text() // the prefix is the format's version
	return token, atomicfile.WriteFile(path, []byte(token+"\n"))
}

func stripPort(hostPort string) string {
	if i := strings.LastIndexByte(hostPort, ':'); i > strings.LastIndexByte(hostPort, ']') {
		hostPort = hostPort[:i]
	}
	return strings.ToLower(strings.Trim(hostPort, "[]"))
}

// IsLoopback reports whether host, which has no port, is localhost or a loopback address.
func IsLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback()
}

// ValidateOrigin rejects a request that a cross-site web page could have sent, including through DNS rebinding.
func (l *Listener) ValidateOrigin(r *http.Request) error {
	if host := stripPort(r.Host); !IsLoopback(host) && !slices.Contains(l.hosts, host) {
		return errors.New("this Host is not allowed; see --allow-host")
	}
	for _, origin := range r.Header["Origin"] {
		if !l.allowsOrigin(origin, r) {
			return errors.New("this Origin is not allowed; see --allow-host")
		}
	}
	return nil
}

func (l *Listener) allowsOrigin(header string, r *http.Request) bool {
	origin, err := url.Parse(header)
	if err != nil {
		return false
	}
	host := stripPort(origin.Host)
	// A page on another loopback port is a different site, so it must send a token.
	return slices.Contains(l.hosts, host) ||
		IsLoopback(host) && (strings.EqualFold(origin.Host, r.Host) || GetBearerToken(r) != "")
}

// GetBearerToken returns the bearer token of r, or "".
func GetBearerToken(r *http.Request) string {
	values := r.Header["Authorization"]
	if len(values) != 1 {
		return ""
	}
	scheme, token, _ := strings.Cut(values[0], " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// TokensEqual compares actual with expected in constant time. An empty token matches nothing.
func TokensEqual(actual, expected string) bool {
	return expected != "" && subtle.ConstantTimeCompare([]byte(actual), []byte(expected)) == 1
}
