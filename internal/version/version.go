// Package version reports the version of this build.
package version

import (
	"runtime/debug"
	"strings"
)

// release is set by the linker in release builds.
var release string

// String returns the release, or else the version that Go recorded for the build.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}
