package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
	"github.com/patchbay-mcp/patchbay/internal/process/sandbox"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Sandbox is the "sandbox" of an entry. The zero value corresponds to true.
type Sandbox struct {
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	Deny    []string `json:"deny,omitempty"`
	Network []string `json:"network,omitempty"`
}

// IsZero reports whether b lists no path and no host.
func (b *Sandbox) IsZero() bool { return len(b.Read)+len(b.Write)+len(b.Deny)+len(b.Network) == 0 }

// MapPaths returns a copy of b with transform applied to each path. b may be nil.
func (b *Sandbox) MapPaths(transform func(string) string) *Sandbox {
	if b == nil {
		return nil
	}
	return &Sandbox{
		Read: mapSlice(b.Read, transform), Write: mapSlice(b.Write, transform), Deny: mapSlice(b.Deny, transform),
		Network: b.Network,
	}
}

// resolvePaths returns a copy of b, which may be nil, with its paths resolved against dir. An empty path stays empty.
func (b *Sandbox) resolvePaths(dir string) *Sandbox {
	return b.MapPaths(func(path string) string {
		if strings.TrimSpace(path) == "" {
			return ""
		}
		return filepath.Clean(resolvePath(dir, path))
	})
}

// mapStrings is MapPaths for the hosts too.
func (b *Sandbox) mapStrings(transform func(string) string) *Sandbox {
	if b = b.MapPaths(transform); b != nil {
		b.Network = mapSlice(b.Network, transform)
	}
	return b
}

func mapSlice(items []string, transform func(string) string) (mapped []string) {
	for _, item := range items {
		mapped = append(mapped, transform(item))
	}
	return mapped
}

// Validate returns an error if b, which may be nil, has an invalid host or a pattern in Deny.
func (b *Sandbox) Validate() error {
	if b == nil {
		return nil
	}
	for _, rule := range b.Network {
		if err := sandbox.ValidateNetworkRule(rule); err != nil && !strings.Contains(rule, "${") {
			return fmt.Errorf("sandbox: %w", err)
		}
	}
	for _, path := range slices.Concat(b.Read, b.Write, b.Deny) {
		if strings.ContainsAny(path, "*?") && !isFile(path) {
			return fmt.Errorf("sandbox: %q is a pattern, and only files and directories can be enforced", path)
		}
	}
	return nil
}

func (b *Sandbox) encode() []byte {
	if b.IsZero() {
		return []byte("true")
	}
	return rawjson.Marshal(b)
}

// resolveSandbox makes the sandbox's paths absolute, and sets s.Err if the sandbox cannot apply to s.
func (s *Server) resolveSandbox() {
	if s.Sandbox == nil {
		return
	}
	var err error
	s.Sandbox = s.Sandbox.resolvePaths(s.Dir)
	switch {
	case s.Command == "":
		err = errors.New(`"sandbox" applies only to a server with a "command"`)
	case slices.Contains(slices.Concat(s.Sandbox.Read, s.Sandbox.Write, s.Sandbox.Deny), ""):
		err = errors.New("sandbox: a path is empty")
	default:
		err = s.Sandbox.Validate()
	}
	if err != nil && s.Err == nil {
		s.Err = fmt.Errorf("%w (%s)", err, s.formatLocation())
	}
}

// checkSandboxFlag returns an error if box, which may be nil, is invalid or applies to no server. It adds a notice for
// each server that has no sandbox despite box.
func (c *Config) checkSandboxFlag(box *Sandbox) error {
	if box == nil {
		return nil
	}
	if !slices.ContainsFunc(c.Servers, func(s Server) bool { return s.Source == withSource && s.Command != "" }) {
		return errors.New("--sandbox needs a --with server that runs a command; " +
			`in a config file, write "sandbox": true`)
	}
	for _, s := range c.Servers {
		if s.Source == withSource && s.Command == "" {
			c.Notices = append(c.Notices, fmt.Sprintf("--sandbox does not apply to %s, which runs no command", s.Name))
		} else if s.Command != "" && s.Sandbox == nil {
			c.Notices = append(c.Notices, fmt.Sprintf(
				`--sandbox does not apply to the configured server %s; add "sandbox": true to its entry`, s.Name))
		}
	}
	return box.Validate()
}

// readSandbox reads the "sandbox" of entry, or VS Code's "sandboxEnabled".
func (r *fileReader) readSandbox(s *Server, entry *node) {
	value := entry.get("sandbox")
	isVSCodeForm := value.get("filesystem") != nil || value.get("network").hasKind(kindObject)
	isEnabled := s.Command != "" && r.readBool(entry.get("sandboxEnabled"))
	switch {
	case isEnabled && (value == nil || isVSCodeForm):
		s.Sandbox = r.readVSCodeSandbox(r.sharedSandbox, value)
	case isVSCodeForm && r.client.Name != clients.Patchbay:
	case value.hasKind(kindObject):
		knownKeys := []string{"read", "write", "deny", "network"}
		for _, member := range r.readMembers(value) {
			if !slices.Contains(knownKeys, member.key) {
				r.failAt(member, `unknown key %q in "sandbox"%s`, member.key,
					formatSuggestion(findSimilarKey(member.key, knownKeys), knownKeys))
			}
		}
		s.Sandbox = &Sandbox{
			Read: r.readStrings(value.get("read")), Write: r.readStrings(value.get("write")),
			Deny: r.readStrings(value.get("deny")), Network: r.readStrings(value.get("network")),
		}
	case r.readBool(value) || isEnabled:
		s.Sandbox = &Sandbox{}
	}
}

// readVSCodeSandbox converts VS Code's top-level "sandbox" and that of an entry, which may both be nil. As in VS Code,
// only the deny rules of topLevel apply.
func (r *fileReader) readVSCodeSandbox(topLevel, entry *node) *Sandbox {
	box := &Sandbox{
		Read:    []string{"${workspaceFolder}"},
		Write:   r.readStrings(entry.get("filesystem").get("allowWrite")),
		Network: r.readStrings(entry.get("network").get("allowedDomains")),
	}
	for _, object := range []*node{topLevel, entry} {
		files := object.get("filesystem")
		box.Deny = slices.Concat(box.Deny, r.readStrings(files.get("denyRead")), r.readStrings(files.get("denyWrite")))
		for _, host := range r.readStrings(object.get("network").get("deniedDomains")) {
			box.Network = append(box.Network, "!"+host)
		}
	}
	return box
}
