package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/mcp/oauth"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

func newLoginCommand(c *CLI) *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "login NAME|URL",
		Short: "Log in to a remote server",
		Long: `Log in to a remote server with OAuth, in a browser. If the browser is on another
machine, paste the URL that it is redirected to. The token is stored and refreshed as needed.`,
		Example: `  patchbay login docs
  patchbay login https://example.com/mcp --no-browser`,
		Args:              requireOneArg("a server's name or URL"),
		ValidArgsFunction: c.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			entry, err := c.findRemoteServer(args[0])
			if err != nil {
				return err
			}
			if c.options.DryRun {
				return c.printSanitized("would log in to " + entry.Name)
			}
			pastedURLs := make(chan string)
			user := &oauth.Prompter{PastedURLs: pastedURLs,
				OnInvalidURL: func(problem string) { c.logf("%s", problem) }}
			user.OpenURL = func(pageURL string) {
				// logf is not used, because it might redact the client ID in the URL.
				fmt.Fprintf(c.Err, "Log in at this address:\n\n  %s\n\n"+
					"If the browser then cannot reach this machine, paste the address "+
					"that it shows:\n", text.EscapeControlChars(pageURL))
				go c.readLines(cmd.Context(), pastedURLs)
				if !noBrowser {
					go openBrowser(pageURL)
				}
			}
			if err := c.runtime.Login(cmd.Context(), entry, user); errors.Is(err, oauth.ErrNoLogin) {
				return c.printSanitized(entry.Name + " asks for no login")
			} else if err != nil {
				return fmt.Errorf("%s: %w", entry.Name, err)
			}
			return c.printSanitized("logged in to " + entry.Name)
		},
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to log in at")
	return cmd
}

func newLogoutCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:               "logout NAME|URL",
		Short:             "Delete a remote server's login",
		Long:              "Delete a server's stored token, and revoke it if its issuer supports revocation.",
		Example:           "  patchbay logout docs",
		Args:              requireOneArg("a server's name or URL"),
		ValidArgsFunction: c.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			entry, err := c.findRemoteServer(args[0])
			if err != nil {
				return err
			}
			if c.options.DryRun {
				return c.printSanitized("would log out of " + entry.Name)
			}
			transport, err := c.runtime.NewOAuthTransport(entry, nil)
			if err != nil {
				return err
			}
			existed, revoked, err := transport.Logout(cmd.Context())
			switch {
			case err != nil:
				return err
			case !existed:
				return c.printSanitized("there was no login for " + entry.Name)
			case revoked:
				return c.printSanitized("logged out of " + entry.Name + ", and its token is revoked")
			}
			return c.printSanitized("logged out of " + entry.Name)
		},
	}
}

func (c *CLI) findRemoteServer(name string) (config.Server, error) {
	cfg, err := c.getConfig()
	if err != nil {
		return config.Server{}, err
	}
	if strings.Contains(name, "://") {
		if i := slices.IndexFunc(cfg.Servers, func(s config.Server) bool { return s.URL == name }); i >= 0 {
			return cfg.Servers[i], nil
		}
		entry := config.Server{URL: name, Required: true}
		entry.Name = entry.Summary()
		return entry, nil
	}
	entry, err := findConfiguredServer(cfg, name)
	switch {
	case err != nil:
		return entry, err
	case entry.Err != nil:
		return entry, usageErrorf("%s: %w", name, entry.Err)
	case entry.URL == "":
		return entry, usageErrorf(`%s runs on this machine and has no login; it takes its keys from its "env"`, name)
	}
	return entry, nil
}

func (c *CLI) readLines(ctx context.Context, lines chan<- string) {
	defer close(lines)
	for scanner := bufio.NewScanner(c.In); scanner.Scan(); {
		select {
		case lines <- scanner.Text():
		case <-ctx.Done():
			return
		}
	}
}

// openBrowser opens pageURL with $BROWSER or the desktop's browser, and waits for that command. It ignores errors,
// because the caller has printed the URL.
func openBrowser(pageURL string) {
	command, _ := config.SplitCommandLine(os.Getenv("BROWSER"))
	switch {
	case len(command) > 0:
	case runtime.GOOS == "darwin":
		command = []string{"open"}
	case runtime.GOOS == "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler"}
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("WSL_DISTRO_NAME") != "":
		command = []string{"xdg-open"}
	default:
		return
	}
	_ = exec.Command(command[0], append(command[1:], pageURL)...).Run()
}
