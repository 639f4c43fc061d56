package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// seatbeltBase allows what every process needs. Go programs verify certificates through trustd.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
`

// buildSeatbeltArgs returns the options of sandbox-exec that enforce l and allow connections to loopbackPorts.
// Paths are parameters, so they need no quoting. In a profile, a later rule overrides an earlier one.
func buildSeatbeltArgs(l *layout, loopbackPorts []uint16) (args []string) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	addRules := func(action, filter string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprintf("PATH_%d", len(args)/2)
			args = append(args, "-D", name+"="+path)
			fmt.Fprintf(&profile, "(%s (%s (param %q)))\n", action, filter, name)
		}
	}
	const (
		allowRead  = "allow file-read* file-map-executable"
		allowWrite = allowRead + " file-write*"
		denyAll    = "deny file-read-data file-read-xattr file-write*"
	)
	isOutsideConfigDir := func(path string) bool { return !isInside(path, l.ConfigDir) }
	addRules(allowRead, "subpath", l.Read...)
	addRules(allowWrite, "subpath", l.Write...)
	addRules(denyAll, "subpath", l.ConfigDir)
	addRules(allowRead, "subpath", slices.DeleteFunc(slices.Clone(l.Read), isOutsideConfigDir)...)
	addRules(allowWrite, "subpath", slices.DeleteFunc(slices.Clone(l.Write), isOutsideConfigDir)...)
	deniedPaths := slices.Concat(l.Protected, l.Denied)
	addRules(denyAll, "subpath", deniedPaths...)
	addRules("deny file-write-unlink", "literal", listWritableAncestors(append(deniedPaths, l.ConfigDir), l.Write)...)
	addRules(allowWrite, "subpath", l.Home, l.Temp)
	for _, port := range loopbackPorts {
		fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port)
	}
	return append(args, "-p", profile.String())
}
