package testutil

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// BuildEverythingServer builds the Go SDK's conformance server, which serves both eras on stdio, or HTTP with -http.
func BuildEverythingServer(t testing.TB) string {
	t.Helper()
	return Build(t, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
}

// A FaultyServer is the command of a fault-injecting stdio server, and its state directory.
type FaultyServer struct {
	Command        string
	Args           []string
	stateDirectory string
}

// NewFaultyServer builds the server and configures it to inject the fault that mode names.
func NewFaultyServer(t testing.TB, mode string) *FaultyServer {
	t.Helper()
	stateDirectory := t.TempDir()
	return &FaultyServer{Build(t, "./internal/testutil/faultyserver"), []string{mode, stateDirectory}, stateDirectory}
}

// With returns the server as a value for --with.
func (s *FaultyServer) With(name string) string {
	return fmt.Sprintf("%s='%s' %s '%s'", name, s.Command, s.Args[0], s.stateDirectory)
}

// Entry returns the server's config entry as JSON, with extraMembers appended.
func (s *FaultyServer) Entry(extraMembers ...string) string {
	members := strings.Join(append([]string{""}, extraMembers...), ",")
	return fmt.Sprintf(`{"command":%q,"args":[%q,%q]%s}`, s.Command, s.Args[0], s.stateDirectory, members)
}

// Journal returns every message that the server has read.
func (s *FaultyServer) Journal() string {
	data, _ := os.ReadFile(filepath.Join(s.stateDirectory, "journal"))
	return string(data)
}

// ProcessIDs returns the ID of every server process that has been started.
func (s *FaultyServer) ProcessIDs() (pids []int) {
	data, _ := os.ReadFile(filepath.Join(s.stateDirectory, "pids"))
	for field := range strings.FieldsSeq(string(data)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

// RunningProcessIDs returns the IDs of the server processes that are still running. It works on Linux only.
func (s *FaultyServer) RunningProcessIDs() (pids []int) {
	for _, pid := range s.ProcessIDs() {
		commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		if bytes.Contains(commandLine, []byte(s.Command)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// WaitUntil polls condition, and fails the test if it is not true within one minute.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return l.Addr().String()
}

// StartListener starts cmd and waits until it listens on addr. The process is killed when the test ends.
func StartListener(t testing.TB, cmd *exec.Cmd, addr string) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	WaitUntil(t, cmd.Path+" listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
}

// Token is the bearer token of a gateway that Serve starts.
const Token = "made-up-gateway-token"

// A Gateway is a running `patchbay serve --http`.
type Gateway struct {
	URL string
	Cmd *exec.Cmd

	mu  sync.Mutex
	log strings.Builder
}

// Serve starts a gateway on a free port. The process is killed when the test ends.
func (u *User) Serve(args ...string) *Gateway {
	u.t.Helper()
	g := &Gateway{Cmd: u.Command(append([]string{"serve", "--http", "127.0.0.1:0"}, args...)...)}
	g.Cmd.Env = append([]string{"PATCHBAY_TOKEN=" + Token}, g.Cmd.Env...)
	stderr, err := g.Cmd.StderrPipe()
	if err == nil {
		err = g.Cmd.Start()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { _, _ = g.Cmd.Process.Kill(), g.Cmd.Wait() })
	address := make(chan string, 1)
	go func() {
		defer close(address)
		lines := bufio.NewScanner(stderr)
		lines.Buffer(nil, 64<<20)
		for lines.Scan() {
			if _, url, found := strings.Cut(lines.Text(), "serving on "); found {
				url, _, _ = strings.Cut(url, `"`) // the end of the message in a JSON record
				address <- url
			}
			g.mu.Lock()
			g.log.WriteString(lines.Text() + "\n")
			g.mu.Unlock()
		}
	}()
	g.URL = <-address
	if g.URL == "" {
		u.t.Fatalf("the gateway did not start:\n%s", g.Log())
	}
	return g
}

// Log returns what the gateway has written to stderr.
func (g *Gateway) Log() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.String()
}
