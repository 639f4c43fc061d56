package cli

import (
	"fmt"

	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

// logAddress prints how a client connects to the gateway.
func (s *serveCommand) logAddress() {
	c, listener := s.cli, s.listener
	if len(s.hub.Servers()) == 0 {
		c.logf("patchbay: %v", newNoServersError())
	}
	if listener == nil {
		if console.IsTerminal(c.In) {
			c.logf("patchbay: serving on stdio: type JSON-RPC, one message a line, or Ctrl-D to end")
		}
		return
	}
	scheme := "http"
	if s.certPath != "" {
		scheme = "https"
	}
	url := fmt.Sprintf("%s://%s/mcp", scheme, listener.Addr())
	s.logger.Info("serving on "+url, "url", url)
	if listener.TokenFile != "" && console.IsTerminal(c.Err) {
		fmt.Fprintf(c.Err, "patchbay: clients send Authorization: Bearer %s\n", listener.Token)
	} else if listener.TokenFile != "" {
		c.logf("patchbay: the token is in %s", listener.TokenFile)
	}
}

// logServerEvents prints the servers' warnings, log messages and failures. It skips a repeated failure.
func (s *serveCommand) logServerEvents() {
	c := s.cli
	c.logServerWarnings(s.hub)
	var lastFailures sync.Map // server name -> error message
	s.hub.Watch(func(event hub.Event) {
		if event.Method == "notifications/message" {
			level := rawjson.String(rawjson.Get(event.Params, "level"))
			c.logf("%s: %s: %.2000s", event.Server, level, rawjson.Get(event.Params, "data"))
		}
		if event.Kind == hub.EventState && event.Err != nil {
			previous, _ := lastFailures.Swap(event.Server, event.Err.Error())
			if previous != event.Err.Error() {
				s.logger.Error(event.Err.Error(), "server", event.Server, "principal", event.Principal)
			}
		}
	})
}

func (s *serveCommand) logReload(err error) {
	if err != nil {
		s.logger.Error("keeping the old configuration", "error", err)
		return
	}
	for _, notice := range s.cli.runtime.Config().Notices {
		s.logger.Warn("warning: " + notice)
	}
	s.logger.Info("reloaded the configuration")
}
