// Package inspector serves the inspector page, which is built from the TypeScript in /web, and its HTTP API.
package inspector

import (
	"context"
	"embed"
	"io/fs"
	"net"
	"net/http"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/httpserver"
	"github.com/patchbay-mcp/patchbay/internal/inspector/appframe"
	"github.com/patchbay-mcp/patchbay/internal/inspector/timeline"
)

//go:embed dist
var dist embed.FS

// Options configures an Inspector.
type Options struct {
	Hub *hub.Hub
	// Timeline must be the timeline that receives the hub's Trace frames.
	Timeline *timeline.Timeline
	// Listener validates Host and Origin.
	Listener *httpserver.Listener
	// GetToken returns the current API token, which is never sent to the page. An empty token matches nothing.
	GetToken func() string
	// Redact replaces credentials in everything that is sent to the page.
	Redact func(string) string
	Setup  Setup
	// Chat is nil if chat is unavailable, as in `serve --ui`.
	Chat Chat
	// WatchAdded restarts a stdio server that is added in the page when its source files change.
	WatchAdded bool
}

// A Setup reads and modifies the configuration of the hub.
type Setup interface {
	GetInfo() Info
	DescribeServer(server string) ServerDescription
	// Reload reads the config files again.
	Reload() error
	Add(server ServerForm) (name string, err error)
	Remove(server string) error
	// Login runs the OAuth flow for server, and calls openURL with the authorization URL.
	Login(ctx context.Context, server string, openURL func(url string)) error
	// Allow saves a rule that allows a tool.
	Allow(server, tool string) error
}

// Info describes the running process.
type Info struct {
	Model string `json:"model"` // empty if no model is configured
	// CanManage reports whether servers can be added. Saves reports whether the next run would load a saved server.
	CanManage          bool     `json:"manage"`
	CanSave            bool     `json:"saves"`
	SavesConversations bool     `json:"savesConversations"`
	Directory          string   `json:"directory"` // the working directory
	Warnings           []string `json:"warnings"`
}

// A ServerDescription is a server's configuration entry and its source.
type ServerDescription struct {
	Entry config.Server
	// Spec is the --with value that starts the server, or "" for a server from a config file. Headers are the --header
	// values that it needs. In both, credentials are replaced by variable references.
	Spec    string
	Headers []string
	// ConfigFiles are the values of --config.
	ConfigFiles []string
	Removable   bool
}

// listFlags returns the command-line flags that select the server, or nil if the default config files do.
func (d ServerDescription) listFlags() (flags []string) {
	for _, path := range d.ConfigFiles {
		flags = append(flags, "--config", path)
	}
	if d.Spec != "" {
		flags = append(flags, "--with", d.Spec)
	}
	for _, header := range d.Headers {
		flags = append(flags, "--header", header)
	}
	return flags
}

// An Inspector serves the page and its API.
type Inspector struct {
	opts          Options
	mux           *http.ServeMux
	api           *http.ServeMux // the routes that require authentication
	authenticator *authenticator
	serverStates  *serverStates
	operations    operationTable
	appFrames     *appframe.Server

	pendingInputs  sync.Map // input request ID -> *pendingInput
	appPermissions sync.Map // appPermission -> true
	unsavedEvents  sync.Map // conversation ID -> []agent.Event, under --no-save
	testFileMu     sync.Mutex

	ctx     context.Context
	cancel  context.CancelFunc
	unwatch func()
}

// New returns an Inspector, which must be closed.
func New(opts Options) *Inspector {
	files, _ := fs.Sub(dist, "dist")
	in := &Inspector{
		opts:          opts,
		mux:           http.NewServeMux(),
		api:           http.NewServeMux(),
		authenticator: newAuthenticator(opts),
		serverStates:  newServerStates(opts.Redact),
		appFrames:     &appframe.Server{IP: opts.Listener.Addr().(*net.TCPAddr).IP, Files: files},
	}
	in.ctx, in.cancel = context.WithCancel(context.Background())
	opts.Timeline.OnLog(in.serverStates.appendLogMessage)
	in.unwatch = opts.Hub.Watch(in.handleHubEvent)
	in.registerAPI()
	in.registerFiles(files)
	return in
}

// Link returns a URL under origin with a single-use sign-in code.
func (in *Inspector) Link(origin string) string {
	return origin + "/#code=" + in.authenticator.newCode()
}

// Close cancels all requests and operations, and waits up to shutdownTimeout for the operations to finish.
func (in *Inspector) Close() {
	in.cancel()
	in.unwatch()
	in.operations.waitForAll()
}
