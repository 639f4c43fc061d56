package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// killGroupOnExit makes the kernel kill the process group when this process exits for any reason.
//
// Closing one end of a pipe signals the owner of the other end. This process keeps both ends open, with group
// as their owner and SIGKILL as their signal. Pdeathsig would reach only the direct child, such as npx or uvx.
func killGroupOnExit(group int) (closeExitPipe func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {}
	}
	for _, end := range ends {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
	return func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) }
}

// awaitExit waits for the child's exit without reaping it.
func awaitExit(pid int) bool {
	for {
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

// findDescendants returns process handles, which are safe from PID reuse.
func findDescendants(pid int) (found []*os.Process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, err := strconv.Atoi(field)
			if err != nil {
				continue
			}
			if process, err := os.FindProcess(child); err == nil {
				found = append(append(found, process), findDescendants(child)...)
			}
		}
	}
	return found
}
