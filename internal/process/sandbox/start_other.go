//go:build !linux && !darwin

package sandbox

import (
	"errors"

	"github.com/patchbay-mcp/patchbay/internal/process"
)

// RunInitIfRequested does nothing, because only Linux uses an init process.
func RunInitIfRequested() {}

func checkSupport() error { return errors.New("it needs Linux or macOS") }

func startConfined(process.Spec, string, *layout, *proxy) (*process.Process, error) {
	return nil, newEnforcementError(checkSupport())
}
