//go:build unix

// Package sqltest runs private PostgreSQL and MariaDB servers for tests and benchmarks.
package sqltest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Password is the password of the superuser account in every Server's URL.
const Password = "made-up-pa55"

// A Server listens on loopback, stores its data in a temporary directory, and stops when the test ends.
type Server struct {
	URL string
	Dir string // a directory that the server can write to

	t            testing.TB
	owner        *syscall.Credential
	port         string
	serveCommand []string
	readyCommand []string
	stopSignal   os.Signal
	process      *exec.Cmd
	exited       chan struct{}
}

// Postgres starts a PostgreSQL server.
func Postgres(t testing.TB) *Server {
	t.Helper()
	s := newStoppedServer(t)
	data, passwordFile := filepath.Join(s.Dir, "data"), s.writeFile("password", Password)
	s.run(findProgram(t, "initdb"), "-D", data, "-U", "tester", "--pwfile", passwordFile,
		"-A", "scram-sha-256", "-E", "UTF8", "--locale", "C", "--no-sync")
	s.URL = fmt.Sprintf("postgres://tester:%s@127.0.0.1:%s/postgres", Password, s.port)
	s.serveCommand = []string{findProgram(t, "postgres"), "-D", data, "-h", "127.0.0.1", "-p", s.port, "-k", "", "-F"}
	s.readyCommand = []string{findProgram(t, "pg_isready"), "-h", "127.0.0.1", "-p", s.port, "-U", "tester"}
	s.stopSignal = syscall.SIGINT
	s.Start()
	return s
}

// MariaDB starts a MariaDB server.
func MariaDB(t testing.TB) *Server {
	t.Helper()
	s := newStoppedServer(t)
	commonArgs := []string{
		"--no-defaults", "--datadir=" + filepath.Join(s.Dir, "data"), "--tmpdir=" + s.Dir, "--innodb-log-file-size=8M",
	}
	s.run(append(append([]string{findProgram(t, "mariadb-install-db")}, commonArgs...), "--skip-test-db")...)
	initFile := s.writeFile("init.sql", "CREATE DATABASE IF NOT EXISTS shop;\n"+
		"GRANT ALL ON *.* TO tester@'127.0.0.1' IDENTIFIED BY '"+Password+"';\n")
	s.URL = fmt.Sprintf("mysql://tester:%s@127.0.0.1:%s/shop", Password, s.port)
	s.serveCommand = append(append([]string{findProgram(t, "mariadbd")}, commonArgs...),
		"--bind-address=127.0.0.1", "--port="+s.port, "--skip-name-resolve",
		"--socket="+filepath.Join(s.Dir, "socket"), "--init-file="+initFile,
		"--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0")
	s.readyCommand = []string{
		findProgram(t, "mariadb-admin"), "--no-defaults",
		"-h", "127.0.0.1", "-P", s.port, "-u", "tester", "-p" + Password, "status",
	}
	s.stopSignal = syscall.SIGTERM
	s.Start()
	return s
}

func newStoppedServer(t testing.TB) *Server {
	t.Helper()
	dir, err := os.MkdirTemp("", "patchbay-db-") // the server's user cannot enter t.TempDir
	assertNoError(t, err)
	s := &Server{t: t, Dir: dir}
	t.Cleanup(func() {
		s.Stop()
		assertNoError(t, os.RemoveAll(dir))
	})
	if os.Getuid() == 0 { // both servers refuse to run as root
		nobody, err := user.Lookup("nobody")
		assertNoError(t, err)
		s.owner = &syscall.Credential{}
		_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &s.owner.Uid, &s.owner.Gid)
		assertNoError(t, err)
		assertNoError(t, os.Chown(dir, int(s.owner.Uid), int(s.owner.Gid)))
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	assertNoError(t, err)
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	assertNoError(t, listener.Close())
	return s
}

// Start starts a stopped server, and waits until it accepts connections.
func (s *Server) Start() {
	s.t.Helper()
	var log bytes.Buffer
	cmd, exited := s.newCommand(s.serveCommand...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &log, &log
	assertNoError(s.t, cmd.Start())
	s.process, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	timeout := time.After(2 * time.Minute)
	for s.newCommand(s.readyCommand...).Run() != nil {
		select {
		case <-exited:
			s.t.Fatalf("%s exited:\n%s", s.serveCommand[0], &log)
		case <-timeout:
			s.t.Fatalf("%s did not accept connections within 2 minutes", s.serveCommand[0])
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop shuts the server down, with its clients still connected.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Signal(s.stopSignal)
		<-s.exited
		s.process = nil
	}
}

func (s *Server) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...) //nolint:gosec // our own arguments
	cmd.Dir, cmd.Env = s.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

func (s *Server) run(args ...string) {
	s.t.Helper()
	if out, err := s.newCommand(args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", args[0], err, out)
	}
}

func (s *Server) writeFile(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	assertNoError(s.t, os.WriteFile(path, []byte(content), 0o644)) // the server runs as another user
	return path
}

// findProgram searches for the executable name in PATH and in Debian's server directories.
func findProgram(t testing.TB, name string) string {
	t.Helper()
	candidates, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	for _, candidate := range append(candidates, name, "/usr/sbin/"+name) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Fatalf("%s is missing: install the packages postgresql and mariadb-server", name)
	return ""
}

func assertNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
