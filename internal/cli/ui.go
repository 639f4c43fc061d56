package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/httpserver"
	"github.com/patchbay-mcp/patchbay/internal/inspector"
	"github.com/patchbay-mcp/patchbay/internal/inspector/timeline"
)

// defaultUIPort is fixed because the browser stores the page's settings by origin.
const defaultUIPort = "6280"

type uiOptions struct {
	modelFlags
	addr          string
	allowHosts    []string
	noOpen, watch bool
}

func newUICommand(c *CLI) *cobra.Command {
	var options uiOptions
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Inspect servers, and chat, in a browser",
		Long: `Open the inspector: call tools, resources and prompts from forms, chat with a
model that uses them, and see every request and frame on one timeline.
The printed link works once. Only the chat needs a model.`,
		Example: `  patchbay ui --with demo
  patchbay ui --with "node server.mjs" --watch`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.runUI(cmd.Context(), &options) },
	}
	options.registerModel(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.addr, "http", "", "listen on `ADDR` (default 127.0.0.1:"+defaultUIPort+", or a free port)")
	flags.StringArrayVar(&options.allowHosts, "allow-host", nil, "accept this `NAME` as Host and Origin (repeatable)")
	flags.BoolVar(&options.noOpen, "no-open", false, "print the link without opening a browser")
	flags.BoolVar(&options.watch, "watch", false, "restart each stdio server when its source changes")
	return cmd
}

func (c *CLI) runUI(ctx context.Context, options *uiOptions) error {
	server := c.newInspectorServer()
	session, err := c.openSession(&options.modelFlags, hub.Options{Trace: server.trace, LogLevel: "debug", Apps: true})
	if err != nil {
		return err
	}
	defer session.Close()
	server.conversations = app.NewConversationPool(session)
	server.allowHosts = options.allowHosts
	server.watchAdded = options.watch
	server.savesConversations = !session.Options.Host.NoSave
	stop, err := server.start(ctx, session.Hub, options.addr)
	if err != nil {
		return err
	}
	defer stop()
	if !options.noOpen {
		go openBrowser(server.link)
	}
	for _, entry := range c.runtime.Config().Servers {
		if options.watch && entry.Kind() == "stdio" {
			server.inspector.WatchFiles(entry.Name, true)
		}
		if !entry.Lazy && !entry.Disabled {
			go session.Hub.Tools(ctx, entry.Name) //nolint:errcheck // the page displays the error
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

// An inspectorServer serves the inspector over HTTP. It is created before the hub, which needs its trace function.
type inspectorServer struct {
	cli                            *CLI
	timeline                       *timeline.Timeline
	trace                          func(hub.Frame)
	conversations                  *app.ConversationPool // nil under `serve --ui`
	allowHosts                     []string
	watchAdded, savesConversations bool

	// start sets these fields.
	inspector *inspector.Inspector
	link      string
}

func (c *CLI) newInspectorServer() *inspectorServer {
	recorder := timeline.New(c.redactor.String)
	return &inspectorServer{cli: c, timeline: recorder, trace: recorder.RecordFrame}
}

// start serves the inspector on addr in the background and prints its link. An empty addr selects the default.
func (s *inspectorServer) start(ctx context.Context, h *hub.Hub, addr string) (stop func(), err error) {
	c := s.cli
	listener, err := s.openListener(ctx, addr)
	if err != nil {
		return nil, err
	}
	c.redactor.Add(listener.Token)

	options := inspector.Options{
		Hub:      h,
		Timeline: s.timeline,
		Listener: listener,
		GetToken: func() string { return listener.Token },
		Redact:   c.redactor.String,
		Setup: &inspectorSetup{
			cli: c, hub: h, conversations: s.conversations, savesConversations: s.savesConversations,
		},
		WatchAdded: s.watchAdded,
	}
	if listener.TokenFile == "" {
		options.GetToken = func() string { return c.runtime.Getenv("PATCHBAY_TOKEN") }
	}
	output := c.Err // a gateway may use stdout for the protocol
	if s.conversations != nil {
		options.Chat, output = s.conversations, c.Out
	}
	s.inspector = inspector.New(options)
	s.link = s.inspector.Link(s.formatOrigin(listener))
	server := &http.Server{
		Handler:           s.inspector,
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go server.Serve(listener) //nolint:errcheck // it returns only after stop
	fmt.Fprintln(output, "The inspector is at", s.link)
	c.logf("That link works once. Another browser needs the token in %s.", cmp.Or(listener.TokenFile, "PATCHBAY_TOKEN"))
	return func() {
		s.inspector.Close()
		_ = server.Close()
	}, nil
}

// openListener listens on addr. If addr is empty, it tries defaultUIPort and then any free port.
func (s *inspectorServer) openListener(ctx context.Context, addr string) (*httpserver.Listener, error) {
	options := httpserver.Options{
		Addr:       cmp.Or(addr, defaultUIPort),
		AllowHosts: s.allowHosts,
		Token:      s.cli.runtime.Config().Getenv("PATCHBAY_TOKEN"),
	}
	listener, err := httpserver.Open(ctx, options)
	if err != nil && addr == "" {
		options.Addr = "0"
		listener, err = httpserver.Open(ctx, options)
	}
	if errors.As(err, new(httpserver.OptionError)) {
		return nil, wrapUsageError(err)
	}
	return listener, err
}

func (s *inspectorServer) formatOrigin(listener *httpserver.Listener) string {
	addr := listener.Addr().(*net.TCPAddr)
	if addr.IP.IsLoopback() {
		return "http://" + addr.String()
	}
	host := s.allowHosts[0] // httpserver.Open requires one for a non-loopback address
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return "http://" + net.JoinHostPort(host, fmt.Sprint(addr.Port))
}
