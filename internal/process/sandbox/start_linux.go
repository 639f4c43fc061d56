package sandbox

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/patchbay-mcp/patchbay/internal/process"
)

const (
	// initProgramName is argv[0] of the init process. argv[1] is an initPlan, and the rest is the command.
	initProgramName = "patchbay-sandbox-init"
	// readyMessage is what the init process sends, with its listeners, after it has started the command.
	// Any other message is an error.
	readyMessage = "ready"
	setupTimeout = time.Minute

	// minLandlockABI is the first version that allows renames between directories.
	minLandlockABI = 2
	// unixSocketLandlockABI is the first version that restricts connections to Unix sockets by path.
	unixSocketLandlockABI = 9

	namespaceAdvice = "it needs unprivileged user namespaces, which a container, AppArmor or a sysctl can disable"
)

// An initPlan is the input of the init process.
type initPlan struct {
	Layout        *layout
	Dir           string
	LoopbackPorts []uint16
}

func checkSupport() error {
	if getAuditArchitecture() == 0 {
		return fmt.Errorf("the architecture %s is not supported", runtime.GOARCH)
	}
	if version, err := landlocksys.LandlockGetABIVersion(); err != nil || version < minLandlockABI {
		return errors.New("it needs Linux 5.19 or later, with Landlock enabled")
	}
	return nil
}

// startConfined starts executable as the init process of new namespaces, and serves its listeners with networkProxy.
func startConfined(spec process.Spec, executable string, paths *layout, networkProxy *proxy) (*process.Process, error) {
	executable, err := exec.LookPath(cmp.Or(executable, "patchbay"))
	if err != nil {
		return nil, newEnforcementError(err)
	}
	ports := networkProxy.rules.listLoopbackPorts()
	plan, err := json.Marshal(initPlan{Layout: paths, Dir: spec.Dir, LoopbackPorts: ports})
	if err != nil {
		return nil, newEnforcementError(err)
	}
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	parentSocket, childSocket := os.NewFile(uintptr(sockets[0]), "parent"), os.NewFile(uintptr(sockets[1]), "child")
	defer parentSocket.Close()
	spec.Prepare = func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = executable, append([]string{initProgramName, string(plan)}, cmd.Args...)
		cmd.ExtraFiles = []*os.File{childSocket}
		requestNamespaces(cmd.SysProcAttr)
	}
	child, err := process.Start(spec)
	_ = childSocket.Close()
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, newEnforcementError(fmt.Errorf("%w; %s", errno, namespaceAdvice))
	} else if err != nil {
		return nil, err
	}
	listeners, err := receiveListeners(parentSocket, len(ports)+1)
	if err != nil {
		child.Stop(0)
		return nil, newEnforcementError(err)
	}
	for i, port := range ports {
		go networkProxy.forwardPort(listeners[i], port)
	}
	go networkProxy.serveHTTP(listeners[len(ports)])
	return child, nil
}

func requestNamespaces(attributes *syscall.SysProcAttr) {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID |
		unix.CLONE_NEWIPC
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP,
	}
}

// receiveListeners waits for the message of the init process on socket, and returns its count listeners.
func receiveListeners(socket *os.File, count int) ([]net.Listener, error) {
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(setupTimeout))
	message, control := make([]byte, 8192), make([]byte, unix.CmsgSpace(4*count))
	messageLength, controlLength, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(message, control)
	if err != nil {
		return nil, fmt.Errorf("its init process did not respond: %w", err)
	}
	if text := string(message[:messageLength]); text != readyMessage {
		return nil, errors.New(text)
	}
	var descriptors []int
	if controls, _ := unix.ParseSocketControlMessage(control[:controlLength]); len(controls) == 1 {
		descriptors, _ = unix.ParseUnixRights(&controls[0])
	}
	var listeners []net.Listener
	for _, descriptor := range descriptors {
		file := os.NewFile(uintptr(descriptor), "listener")
		if listener, err := net.FileListener(file); err == nil {
			listeners = append(listeners, listener)
		}
		_ = file.Close()
	}
	if len(listeners) != count {
		for _, listener := range listeners {
			_ = listener.Close()
		}
		return nil, fmt.Errorf("received %d of its %d listeners", len(listeners), count)
	}
	return listeners, nil
}
