package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	maxExplainedBytes = 16 << 10
	maxExplanations   = 4
)

// The kernel does not report denials to an unprivileged process, so they are inferred from the server's messages.
var (
	fileErrorPattern = compileLazily(`(?i)EACCES|EPERM|EROFS|permission denied|not permitted|read-only file system`)
	readOnlyPattern  = compileLazily(`(?i)EROFS|read-only file system`)
	pathPattern      = compileLazily(`'([^'\n]+)'|"([^"\n]+)"|(?:^|[\s(])(\.{0,2}/[^\s:,'")]+)|` +
		`(\S+): (?i:permission|read-only)`)
	dialErrorPattern = compileLazily(`(?i)ECONNREFUSED|ENETUNREACH|EAI_AGAIN|connection refused|` +
		`network is unreachable|failure in name resolution`)
	addressPattern = compileLazily(`(?:localhost|\d+\.\d+\.\d+\.\d+|\[::1\]):\d+`)
)

func compileLazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// ExplainDenials returns one line for each denial, with the config that would allow the access. It reports the
// connections that the proxy denied since the previous call, and the denials that the server's errorText indicates.
func (p *Process) ExplainDenials(errorText string) []string {
	explanations := p.proxy.takeDenials()
	for line := range strings.Lines(errorText[:min(len(errorText), maxExplainedBytes)]) {
		if len(explanations) >= maxExplanations {
			break
		}
		explanation := ""
		if fileErrorPattern().MatchString(line) {
			explanation = p.explainFileError(line)
		} else if dialErrorPattern().MatchString(line) {
			explanation = explainDialError(p.proxy.rules, line)
		}
		if explanation != "" && !slices.Contains(explanations, explanation) {
			explanations = append(explanations, explanation)
		}
	}
	return explanations
}

// explainFileError explains the first path in line that the process cannot access, or returns "".
func (p *Process) explainFileError(line string) string {
	l := p.layout
	for _, match := range pathPattern().FindAllStringSubmatch(line, 8) {
		path := match[1] + match[2] + match[3] + match[4]
		if !filepath.IsAbs(path) {
			// A word may be part of the message, such as "open" or "error". Python and Node quote the path last.
			isWord := !strings.ContainsAny(path, "./")
			isQuotedLast := strings.HasSuffix(strings.TrimSpace(line), "'"+path+"'") &&
				!fileErrorPattern().MatchString(path)
			path = filepath.Join(p.workingDir, path)
			if isWord && !isQuotedLast && !pathExists(path) {
				continue
			}
		}
		path = resolveLinks(path)
		isReadable := isInsideAny(path, l.Read)
		switch {
		case isInsideAny(path, []string{l.Home, l.Temp}):
		case l.isProtected(path):
			return fmt.Sprintf("sandbox: %s is Patchbay's own data, which no setting makes accessible", path)
		case isInsideAny(path, l.Denied):
			return fmt.Sprintf(`sandbox: %s is denied by "deny" in the server's "sandbox"`, path)
		case isInsideAny(path, l.Write):
		case readOnlyPattern().MatchString(line):
			if _, err := os.Lstat(path); err != nil {
				path = filepath.Dir(path)
			}
			return formatSuggestion("writing to "+path, "write", path)
		case !isReadable:
			return formatSuggestion("reading "+path, "read", path)
		}
	}
	return ""
}

// explainDialError explains a connection that did not use the proxy, or returns "".
func explainDialError(rules networkRules, line string) string {
	host, portText, _ := net.SplitHostPort(addressPattern().FindString(line))
	host, port := normalizeHost(host), parsePort(portText)
	switch {
	case host != "localhost" || port == 53:
		return `sandbox: a server reaches only the hosts in "sandbox": {"network": ["HOST"]}, and only through ` +
			"the proxy in HTTPS_PROXY"
	case rules.allowsHost(host, port):
		return ""
	}
	return explainNetworkDenial(rules, host, port)
}

func explainNetworkDenial(rules networkRules, host string, port uint16) string {
	target := formatTarget(host, port)
	if rules.excludes(host, port) {
		return fmt.Sprintf(`sandbox: connecting to %s is denied by a "!" rule in "network"`, target)
	}
	rule := target
	if port == 80 || port == 443 {
		rule = host
	}
	return formatSuggestion("connecting to "+target, "network", rule)
}

func formatSuggestion(action, key, value string) string {
	return fmt.Sprintf(`sandbox: %s is denied; to allow it, add "sandbox": {%q: [%s]} to the server's entry`,
		action, key, rawjson.Marshal(value))
}
