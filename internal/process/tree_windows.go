package process

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A tree is a job object. Windows terminates its processes when its last handle is closed, including at exit.
type tree struct {
	kill func()
}

func newCommand(path string, args []string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	if line, ok := buildBatchCommand(path, args); ok {
		cmd.Path = cmp.Or(os.Getenv("COMSPEC"), `C:\Windows\System32\cmd.exe`)
		cmd.SysProcAttr.CmdLine = line
	}
	return cmd
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	t := &tree{kill: sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.kill()
		return nil, err
	}
	var joinErr error
	err = cmd.Process.WithHandle(func(handle uintptr) {
		joinErr = windows.AssignProcessToJobObject(job, windows.Handle(handle))
	})
	if cmp.Or(err, joinErr) != nil {
		// The child has exited or cannot join a job, so only the child itself can be killed.
		t.kill()
		t.kill = func() { _ = cmd.Process.Kill() }
	}
	return t, nil
}

func (t *tree) wait(cmd *exec.Cmd) {
	_ = cmd.Wait()
	t.kill()
}

func (t *tree) terminate() { t.kill() }

func (t *tree) snapshotDescendants() (kill func()) { return func() {} }
