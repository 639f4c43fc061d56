package testutil

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/valkey-io/valkey-go"
)

// A Valkey is a Valkey or Redis server on loopback. It keeps its data across Stop and Start.
type Valkey struct {
	URL string

	t         testing.TB
	addr, dir string
	cmd       *exec.Cmd
}

// StartValkey starts the server that scripts/peers.sh installed. The process is killed when the test ends.
func StartValkey(t testing.TB) *Valkey {
	t.Helper()
	v := &Valkey{t: t, addr: FreeAddr(t), dir: t.TempDir()}
	v.URL = "redis://:made-up-store-password@" + v.addr
	v.Start()
	return v
}

// Start starts the server again after Stop.
func (v *Valkey) Start() {
	v.t.Helper()
	program := RepoPath(".tools", "valkey", "bin", "valkey-server")
	if _, err := os.Stat(program); err != nil {
		program = "redis-server"
	}
	host, port, _ := net.SplitHostPort(v.addr)
	//nolint:gosec,noctx // StartListener kills it
	v.cmd = exec.Command(program, "--bind", host, "--port", port, "--dir", v.dir,
		"--requirepass", "made-up-store-password", "--appendonly", "yes", "--appendfsync", "no")
	StartListener(v.t, v.cmd, v.addr)
}

// CountCommands returns the number of scripts, deletions and publications that clients have sent.
func (v *Valkey) CountCommands() (count int) {
	v.t.Helper()
	client, err := valkey.NewClient(valkey.MustParseURL(v.URL))
	if err != nil {
		v.t.Fatal(err)
	}
	defer client.Close()
	statistics, _ := client.Do(v.t.Context(), client.B().Info().Section("commandstats").Build()).ToString()
	pattern := regexp.MustCompile(`cmdstat_(?:eval|del|publish):calls=(\d+)`)
	for _, match := range pattern.FindAllStringSubmatch(statistics, -1) {
		calls, _ := strconv.Atoi(match[1])
		count += calls
	}
	return count
}

// Stop kills the server.
func (v *Valkey) Stop() { _, _ = v.cmd.Process.Kill(), v.cmd.Wait() }
