//go:build unix

package testutil

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// detachTerminal starts cmd without a controlling terminal, so that it cannot prompt for approval.
func detachTerminal(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// PeakMB returns the peak resident set size of an exited process in MiB.
func PeakMB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // Maxrss is in bytes on macOS, and in KiB elsewhere
		return peak / 1024
	}
	return peak
}
