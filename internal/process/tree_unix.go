//go:build unix

package process

import (
	"os/exec"
	"sync"
	"syscall"
)

// A tree is a child process and the process group that it leads.
type tree struct {
	mu            sync.Mutex
	pid           int // 0 after the group has exited, since the PID may be reused
	closeExitPipe func()
}

func newCommand(path string, args []string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	// A new session also detaches the child from the terminal on which approvals are prompted.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &tree{pid: cmd.Process.Pid, closeExitPipe: killGroupOnExit(cmd.Process.Pid)}, nil
}

// wait blocks until the child has exited, and kills the rest of its process group.
func (t *tree) wait(cmd *exec.Cmd) {
	if awaitExit(cmd.Process.Pid) {
		t.kill() // before Wait, which would block while a descendant keeps stderr open
	}
	_ = cmd.Wait()
	t.kill()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pid = 0
	t.closeExitPipe()
}

func (t *tree) terminate() { t.signal(syscall.SIGTERM) }

func (t *tree) kill() { t.signal(syscall.SIGKILL) }

func (t *tree) signal(signal syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pid != 0 {
		_ = syscall.Kill(-t.pid, signal)
	}
}

// snapshotDescendants returns a function that kills the current descendants, including those outside the group.
func (t *tree) snapshotDescendants() (kill func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := findDescendants(t.pid)
	return func() {
		for _, process := range found {
			_ = process.Kill()
			_ = process.Release()
		}
	}
}
