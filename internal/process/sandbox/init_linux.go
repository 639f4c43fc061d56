package sandbox

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"
)

// parentDescriptor is the init process's socket to its parent.
const parentDescriptor = 3

// RunInitIfRequested returns immediately unless this process was started as the init process of a sandbox.
// It then runs the sandboxed command, and exits with its status.
func RunInitIfRequested() {
	if len(os.Args) < 3 || os.Args[0] != initProgramName || os.Getpid() != 1 {
		return
	}
	runtime.LockOSThread() // keeps startRestricted off the main thread, which cannot exit
	// The command is in this process group, so it receives these signals itself.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	pid, err := setUpAndStart(os.Args[1], os.Args[2:])
	if err != nil {
		_, _ = unix.Write(parentDescriptor, []byte(err.Error()))
		os.Exit(1)
	}
	// The parent must see EOF when the command closes its streams.
	for _, descriptor := range []int{unix.Stdin, unix.Stdout, parentDescriptor} {
		_ = unix.Close(descriptor)
	}
	os.Exit(reapUntilExit(pid))
}

// setUpAndStart configures the namespaces for encodedPlan, starts command, and sends readyMessage.
func setUpAndStart(encodedPlan string, command []string) (pid int, err error) {
	var plan initPlan
	if err := json.Unmarshal([]byte(encodedPlan), &plan); err != nil {
		return 0, err
	}
	// A descriptor that Patchbay inherited from its own parent would bypass every restriction.
	if err := unix.CloseRange(parentDescriptor, ^uint(0)>>1, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return 0, fmt.Errorf("close_range: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("prctl: %w", err)
	}
	if err := enableLoopback(); err != nil {
		return 0, fmt.Errorf("configuring its network: %w; %s", err, namespaceAdvice)
	}
	if err := setUpMounts(plan.Layout); err != nil {
		return 0, err
	}
	// The last listener is the proxy's.
	var descriptors []int
	var proxyAddress string
	for _, port := range append(plan.LoopbackPorts, 0) {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
		if err != nil {
			return 0, err
		}
		defer listener.Close()
		rawConn, err := listener.SyscallConn()
		if err != nil {
			return 0, err
		}
		_ = rawConn.Control(func(descriptor uintptr) { descriptors = append(descriptors, int(descriptor)) })
		proxyAddress = listener.Addr().String()
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = plan.Dir, append(os.Environ(), buildProxyEnvironment(proxyAddress)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := startRestricted(cmd, plan.Layout); err != nil {
		return 0, err
	}
	go maintainMasks(plan.Layout)
	err = unix.Sendmsg(parentDescriptor, []byte(readyMessage), unix.UnixRights(descriptors...), nil, 0)
	return cmd.Process.Pid, err
}

func enableLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// reapUntilExit reaps every child until pid exits, and returns its status as a shell would report it.
func reapUntilExit(pid int) int {
	for {
		var status unix.WaitStatus
		exitedPID, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 1
		case exitedPID == pid && status.Signaled():
			return 128 + int(status.Signal())
		case exitedPID == pid:
			return status.ExitStatus()
		}
	}
}
