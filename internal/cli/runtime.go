package cli

import (
	"cmp"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/config"
)

// getRuntime returns the runtime. The first call loads it, prompts for trust if needed, and prints its notices.
func (c *CLI) getRuntime() (*app.Runtime, error) {
	if c.runtime != nil {
		return c.runtime, nil
	}
	if err := c.loadRuntime(); err != nil {
		return nil, err
	}
	if project := c.runtime.Config().Project; c.shouldAskTrust(project) {
		if err := c.askTrustOnce(project); err != nil {
			return nil, err
		}
		if err := c.runtime.Reload(); err != nil {
			return nil, err
		}
	}
	for _, notice := range c.runtime.Config().Notices {
		c.logf("patchbay: %s", notice)
	}
	return c.runtime, nil
}

// loadRuntime sets c.runtime without prompting or printing notices.
func (c *CLI) loadRuntime() (err error) {
	c.runtime, err = app.Load(c.options)
	return err
}

// getConfig returns the current config snapshot of getRuntime.
func (c *CLI) getConfig() (*config.Config, error) {
	runtime, err := c.getRuntime()
	if err != nil {
		return nil, err
	}
	return runtime.Config(), nil
}

// openHub opens the runtime's hub and connects it to --trace. The caller closes the hub.
func (c *CLI) openHub(options hub.Options) (*hub.Hub, error) {
	runtime, err := c.getRuntime()
	if err != nil {
		return nil, err
	}
	options.Trace = c.wrapTrace(options.Trace)
	h, err := runtime.OpenHub(options)
	if err != nil {
		return nil, err
	}
	if c.trace {
		h.Watch(func(event hub.Event) {
			if event.Kind == hub.EventStderr || event.Kind == hub.EventNonProtocolOutput {
				c.tracePrinter.PrintLine(time.Now(), "· "+event.Server+" "+string(event.Kind)+": "+event.Text)
			}
		})
	}
	return h, nil
}

// wrapTrace returns a frame handler that prints each frame under --trace and then calls next, which may be nil.
func (c *CLI) wrapTrace(next func(hub.Frame)) func(hub.Frame) {
	if !c.trace {
		return next
	}
	return func(frame hub.Frame) {
		c.tracePrinter.PrintMessage(frame.Time, cmp.Or(frame.Client, frame.Server), frame.Sent, frame.Data)
		if next != nil {
			next(frame)
		}
	}
}
