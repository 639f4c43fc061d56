package testutil

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detachTerminal starts cmd without a console, so that it cannot prompt for approval.
func detachTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
}

// PeakMB returns 0, because os.ProcessState has no memory statistics on Windows.
func PeakMB(*os.ProcessState) float64 { return 0 }
