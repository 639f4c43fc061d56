// Package process runs child processes whose process trees terminate when this process exits.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// terminateGracePeriod is the time between SIGTERM and SIGKILL.
	terminateGracePeriod = 1500 * time.Millisecond
	// drainTimeout limits the wait for a stderr pipe that a descendant outside the process group keeps open.
	drainTimeout = time.Second
)

// A Spec describes a process to start.
type Spec struct {
	Command string
	Args    []string
	Dir     string
	// Env overrides the allowlisted variables that the child inherits.
	Env map[string]string
	// Stderr receives the child's stderr. If it is nil, stderr is discarded.
	Stderr io.Writer
	// Prepare, if set, may modify the command before it starts.
	Prepare func(cmd *exec.Cmd)
}

// A Process is a running child process. The caller must read Stdout and call Stop.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	tree     *tree
	done     chan struct{}
	state    *os.ProcessState
	stopOnce sync.Once
}

// Start starts the process that spec describes.
func Start(spec Spec) (*Process, error) {
	if info, err := os.Stat(spec.Dir); spec.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("its working directory %s does not exist", spec.Dir)
	}
	path, err := Find(spec)
	if err != nil {
		return nil, err
	}
	cmd := newCommand(path, spec.Args)
	cmd.Dir, cmd.Env = spec.Dir, buildEnvironment(spec.Env)
	cmd.Stderr, cmd.WaitDelay = spec.Stderr, drainTimeout
	if spec.Prepare != nil {
		spec.Prepare(cmd)
	}

	// os/exec closes the pipes that it creates when the child exits, which could discard the last response.
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	defer childIn.Close()
	defer childOut.Close()
	cmd.Stdin, cmd.Stdout = childIn, childOut
	p := &Process{Stdin: stdin, Stdout: stdout, done: make(chan struct{})}
	err = errors.Join(inErr, outErr)
	if err == nil {
		p.tree, err = startTree(cmd)
	}
	if err != nil {
		_, _ = stdin.Close(), stdout.Close()
		return nil, err
	}
	go func() {
		p.tree.wait(cmd)
		p.state = cmd.ProcessState
		close(p.done)
	}()
	return p, nil
}

// Done is closed when the child has exited and its stderr has been read.
func (p *Process) Done() <-chan struct{} { return p.done }

// Succeeded reports whether the child exited with status 0. It must be called after Done is closed.
func (p *Process) Succeeded() bool { return p.state.Success() }

// DescribeExit describes the child's exit status. It must be called after Done is closed.
func (p *Process) DescribeExit() string {
	if p.state.Exited() {
		return fmt.Sprintf("exited with status %d", p.state.ExitCode())
	}
	return fmt.Sprintf("was terminated (%s)", p.state)
}

// Stop closes the child's stdin, waits gracePeriod for it to exit, and then terminates its process tree.
func (p *Process) Stop(gracePeriod time.Duration) {
	p.stopOnce.Do(func() {
		killDescendants := p.tree.snapshotDescendants()
		_ = p.Stdin.Close()
		if !p.Wait(gracePeriod) {
			p.tree.terminate()
			if !p.Wait(terminateGracePeriod) {
				p.tree.kill()
				<-p.done
			}
		}
		killDescendants()
		_ = p.Stdout.Close()
	})
}

// Wait reports whether the child exits within timeout.
func (p *Process) Wait(timeout time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(timeout):
		return false
	}
}
