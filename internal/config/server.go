package config

import (
	"cmp"
	"fmt"
	"time"
)

// A Server is one entry from a config in any dialect. Exactly one of Builtin, Command and URL is set, unless Err is
// set.
type Server struct {
	Name   string
	Source string // a file's path, or "--with"

	Builtin string
	Command string
	Args    []string
	Env     map[string]string
	EnvFile string // already merged into Env by Load
	Dir     string
	Sandbox *Sandbox // nil if the command is not sandboxed

	URL            string
	Headers        map[string]string // ${user:CLAIM} is left for the hub to expand
	ForwardHeaders []string
	Transport      string // "http", "sse", or empty to try both
	OAuth          OAuth

	Protocol         string
	Timeout, Idle    time.Duration
	Lazy, Isolate    bool
	TrustHints       bool
	Lock             bool
	Disabled         bool
	Required         bool     // named by --with
	Include, Exclude []string // patterns of tool names

	// Principal is the token whose env was used to expand the variables, or "".
	Principal string

	// Err is returned when this server is started. It does not affect other servers.
	Err error

	origin
}

// origin describes the file that a Server was read from.
type origin struct {
	line        int
	groupPath   []string          // the key path of the object that contains the entry
	baseDir     string            // the base of relative paths
	workspace   string            // the value of ${workspaceFolder}
	isUserLevel bool              // the file is user-level, not a project's
	inputs      map[string]string // variable name -> description of the VS Code input that it replaces
	unexpanded  *Server           // the entry before its variables were expanded
}

// OAuth configures the login to a remote server. The zero value uses discovery.
type OAuth struct {
	Disabled          bool     `json:"-"`
	Grant             string   `json:"grant,omitempty"` // "client_credentials", or empty for an interactive login
	ClientID          string   `json:"clientId,omitempty"`
	ClientSecret      string   `json:"clientSecret,omitempty"`
	ClientMetadataURL string   `json:"clientMetadataUrl,omitempty"`
	Issuer            string   `json:"issuer,omitempty"` // the only authorization server that may receive ClientSecret
	Scopes            []string `json:"scopes,omitempty"`
	CallbackPort      int      `json:"callbackPort,omitempty"`
}

// Kind returns "builtin", "stdio", "http" or "sse".
func (s Server) Kind() string {
	switch {
	case s.Builtin != "":
		return "builtin"
	case s.URL != "":
		return cmp.Or(s.Transport, "http")
	}
	return "stdio"
}

// IsFromFlag reports whether --with defines the server.
func (s Server) IsFromFlag() bool { return s.Source == withSource }

// Unexpanded returns the entry as it was before its variables were expanded.
func (s Server) Unexpanded() Server {
	if s.unexpanded != nil {
		return *s.unexpanded
	}
	return s
}

func (s Server) formatLocation() string {
	if s.line == 0 {
		return s.Source
	}
	return fmt.Sprintf("%s:%d", s.Source, s.line)
}
