package sandbox

import (
	"net"
	"os/exec"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/process"
)

const sandboxExecPath = "/usr/bin/sandbox-exec"

// RunInitIfRequested does nothing, because only Linux uses an init process.
func RunInitIfRequested() {}

func checkSupport() error {
	_, err := exec.LookPath(sandboxExecPath)
	return err
}

// startConfined starts spec under sandbox-exec, and serves networkProxy on a loopback port.
func startConfined(spec process.Spec, _ string, paths *layout, networkProxy *proxy) (*process.Process, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, newEnforcementError(err)
	}
	go networkProxy.serveHTTP(listener)
	ports := append(networkProxy.rules.listLoopbackPorts(), uint16(listener.Addr().(*net.TCPAddr).Port))
	spec.Prepare = func(cmd *exec.Cmd) {
		cmd.Path = sandboxExecPath
		cmd.Args = slices.Concat([]string{sandboxExecPath}, buildSeatbeltArgs(paths, ports), cmd.Args)
		cmd.Env = append(cmd.Env, buildProxyEnvironment(listener.Addr().String())...)
	}
	return process.Start(spec)
}
