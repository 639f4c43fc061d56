package cli

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config"
)

// ancestorsVariable lists the gateways among a process's ancestors, each as a digest of its servers.
const ancestorsVariable = "PATCHBAY_GATEWAYS"

// excludeSelf prevents the recursion that config.Load cannot detect. It disables an entry with this gateway's
// URL, and fails if a wrapper script has started this gateway as a descendant of one with the same servers.
func (s *serveCommand) excludeSelf(cfg *config.Config) error {
	hash := sha256.New()
	for _, entry := range cfg.Servers {
		fmt.Fprintf(hash, "%q %q %q\n", entry.Name, entry.Command, entry.Args)
	}
	digest, ancestors := fmt.Sprintf("%x ", hash.Sum(nil)[:8]), os.Getenv(ancestorsVariable)
	if strings.Contains(ancestors, digest) {
		return usageErrorf("this gateway is among its own servers, and does not start itself again")
	}
	if s.lineage == "" {
		s.lineage = ancestors + digest // set once, because a new value would restart every server on reload
	}
	for i := range cfg.Servers {
		entry := &cfg.Servers[i]
		if !entry.Disabled && s.isOwnURL(entry.URL) {
			entry.Disabled = true
			s.cli.logf("patchbay: leaving out %q, which is this gateway", entry.Name)
		} else if entry.Command != "" {
			env := map[string]string{ancestorsVariable: s.lineage}
			maps.Copy(env, entry.Env)
			entry.Env = env
		}
	}
	return nil
}

func (s *serveCommand) isOwnURL(rawURL string) bool {
	target, err := url.Parse(rawURL)
	if err != nil || s.listener == nil {
		return false
	}
	host, port, _ := net.SplitHostPort(s.listener.Addr().String())
	ownHosts := append([]string{host, "localhost", "127.0.0.1", "::1"}, s.listenerOptions.AllowHosts...)
	return target.Port() == port && slices.Contains(ownHosts, target.Hostname())
}
