package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/policy"
)

// A Server describes how to connect to one MCP server: by Command, URL or Open.
type Server struct {
	Name string

	// Command runs in Dir, without a shell. Its environment is Env plus an allowlist of inherited variables.
	Command string
	Args    []string
	Env     map[string]string
	Dir     string
	// Sandbox, if set, restricts the files and hosts that Command can access.
	Sandbox *Sandbox

	URL string
	// Headers may contain ${user:CLAIM}, which is replaced with a member of Caller.Claims.
	Headers map[string]string
	// ForwardHeaders names the headers of Caller.Header that are sent too. Callers whose headers differ use
	// separate instances of the server.
	ForwardHeaders []string
	// Transport "sse" selects the deprecated HTTP+SSE transport, which is otherwise the fallback.
	Transport string
	// HTTPClient, if set, supplies the http.RoundTripper for requests, for example one that implements OAuth.
	HTTPClient *http.Client

	// Open connects to an in-process server that uses the stdio framing.
	// ctx is cancelled when the hub is closed or the server is removed.
	Open func(ctx context.Context) (io.ReadWriteCloser, error)
	// HandleCall, if set, receives each tools/call in place of the server. It must have no effect except through
	// the hub, because only rules apply to its tools: they need no other approval, and they run in a dry run.
	HandleCall func(ctx context.Context, request Request) (json.RawMessage, error)

	// ResolvePath, if set, lets the conditions of rules see the file that an argument of tool refers to.
	// It returns the zero value if the argument is not a path.
	ResolvePath func(tool, argument, value string) PathForms

	// ConfigFingerprint must change whenever HTTPClient or Open does, since Hub.Update cannot compare those.
	ConfigFingerprint string

	// Err, if set, is the reason that the server cannot start. It is returned when the server is used.
	Err error

	// Protocol pins a revision, such as "2025-11-25", or an era: "modern" or "legacy".
	Protocol string
	// Timeout, if set, replaces Options.Timeout.
	Timeout time.Duration
	// Idle, if set, is the time without a call after which the server is stopped.
	Idle time.Duration
	// Lazy defers the start of a server with a cached tool list until a tool is called.
	Lazy bool
	// Required makes Catalog wait for the server until its startup timeout.
	Required bool
	// Isolate gives each principal a separate connection, and therefore a separate process.
	Isolate bool
	// Variants maps a principal to the definition of its own instance of the server, which has the same Name.
	Variants map[string]Server
	// TrustHints lets read-only tools run without approval even if they are open-world.
	TrustHints bool
	// Private marks the server's results as the user's private data. See Labels.
	Private bool
	// OwnAccount states that the server's read-only tools reach only the user's own account, so that Labels do not
	// apply to them.
	OwnAccount bool
	// RecordPath, if set, is the file in which the server's definitions are recorded on first use. A later change
	// then cannot make a call run without approval, until Hub.AcceptReview.
	RecordPath string
	// Lock hides the tools that differ from the record. Otherwise AcceptNewTools trusts the hints of unrecorded tools.
	Lock, AcceptNewTools bool
	// Include, if set, lists the only tools to use, and Exclude lists tools to omit. * matches any substring.
	Include, Exclude []string
}

func (s *Server) validate() error {
	switch {
	case s.Name == "":
		return errors.New("a server has an empty name")
	case s.Command == "" && s.URL == "" && s.Open == nil && s.Err == nil:
		return fmt.Errorf("%s: a command or a URL is required", s.Name)
	case s.Sandbox != nil && (s.URL != "" || s.Open != nil) && s.Err == nil:
		return fmt.Errorf("%s: Sandbox applies only to a Command", s.Name)
	case s.Protocol != "" && !slices.Contains(protocol.Versions(), s.pinnedRevision()):
		return fmt.Errorf("%s: unknown protocol %q; use modern, legacy or one of %s",
			s.Name, s.Protocol, strings.Join(protocol.Versions(), ", "))
	}
	return nil
}

// pinnedRevision returns the revision that s.Protocol selects, or "".
func (s *Server) pinnedRevision() string {
	switch s.Protocol {
	case "modern":
		return protocol.Modern
	case "legacy":
		return protocol.Legacy
	}
	return s.Protocol
}

// buildComparisonKey returns a string that is equal for equivalent servers.
func (s *Server) buildComparisonKey() string {
	fields := *s
	fields.Variants = nil
	fields.HTTPClient, fields.Open, fields.HandleCall, fields.Err = nil, nil, nil, nil
	fields.ResolvePath, fields.Sandbox = nil, nil
	return fmt.Sprintf("%#v %#v %t %v", fields, s.Sandbox, s.Open != nil, s.Err)
}

// excludesTool reports whether s.Include or s.Exclude filters out tool.
func (s *Server) excludesTool(tool string) bool {
	matches := func(pattern string) bool { return policy.MatchGlob(pattern, tool) }
	return len(s.Include) > 0 && !slices.ContainsFunc(s.Include, matches) || slices.ContainsFunc(s.Exclude, matches)
}

// statArguments returns the file information of each of s.Args that is an existing path.
func (s *Server) statArguments() []os.FileInfo {
	var infos []os.FileInfo
	for _, arg := range s.Args {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if arg == "" {
			continue
		}
		path := appdir.ExpandHome(arg)
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.Dir, path)
		}
		if info, err := os.Stat(path); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}
