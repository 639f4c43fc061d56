package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// scriptsServerName is the server whose tools are the saved scripts.
const scriptsServerName = "scripts"

// Scripts is the value of the "scripts" key: a boolean, or the files of the saved scripts.
type Scripts struct {
	Enabled     *bool             // nil if no file has the key
	PathsByName map[string]string // absolute
	source      string            // the last config file that names a script
}

// IsDisabled reports whether "scripts" is false.
func (s Scripts) IsDisabled() bool { return s.Enabled != nil && !*s.Enabled }

// readScripts resolves each path relative to the config file.
func (r *fileReader) readScripts(n *node) Scripts {
	switch {
	case n == nil || n.hasKind(kindNull):
		return Scripts{}
	case !n.hasKind(kindObject):
		return Scripts{Enabled: new(r.readBool(n))}
	}
	scripts := Scripts{PathsByName: map[string]string{}, source: r.path}
	validName := regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)
	for _, member := range r.readMembers(n) {
		switch {
		case !validName.MatchString(member.key):
			r.failAt(member, "the script name %q may contain only letters, digits, _, . and -", member.key)
		case r.expectKind(member, kindString):
			scripts.PathsByName[member.key] = resolvePath(filepath.Dir(r.path), member.text)
		}
	}
	return scripts
}

// mergeScripts merges scripts into c. Saved scripts depend on their file's servers, so they require withServers.
func (c *Config) mergeScripts(scripts Scripts, withServers bool) {
	if scripts.Enabled != nil {
		c.Scripts.Enabled = scripts.Enabled
	}
	if !withServers || len(scripts.PathsByName) == 0 {
		return
	}
	if c.Scripts.PathsByName == nil {
		c.Scripts.PathsByName = map[string]string{}
	}
	c.Scripts.source = scripts.source
	maps.Copy(c.Scripts.PathsByName, scripts.PathsByName)
	c.Files = append(c.Files, slices.Sorted(maps.Values(scripts.PathsByName))...)
}

// checkScriptsServerName rejects a server whose name the saved scripts need.
func (c *Config) checkScriptsServerName() error {
	if len(c.Scripts.PathsByName) > 0 && c.Server(scriptsServerName) != nil {
		return fmt.Errorf("saved scripts are served under the name %q, which a server already has; rename that server",
			scriptsServerName)
	}
	return nil
}

// DescribeScripts returns an entry that represents the saved scripts in reports, or none if there are no scripts.
// The entry cannot be started.
func (c *Config) DescribeScripts() []Server {
	if len(c.Scripts.PathsByName) == 0 {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(c.Scripts.PathsByName)), ", ")
	return []Server{{
		Name: scriptsServerName, Builtin: scriptsServerName, Args: []string{names}, Source: c.Scripts.source,
	}}
}
