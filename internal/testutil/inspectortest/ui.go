// Package inspectortest runs the inspector binary and a browser for tests and benchmarks.
package inspectortest

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// Token is the bearer token of every UI that this package starts.
const Token = "made-up-token-of-the-inspector-tests"

// Timeout is the timeout of every wait in this package.
const Timeout = time.Minute

// BuildFixture returns the --with value for the server in internal/inspector/testdata/fixture.
func BuildFixture(t testing.TB, args ...string) string {
	t.Helper()
	return "fixture=" +
		config.JoinCommandLine(append([]string{testutil.Build(t, "./internal/inspector/testdata/fixture")}, args...)...)
}

// A UI is a running inspector process. It is stopped when the test ends.
type UI struct {
	Origin, Link string
	Cmd          *exec.Cmd
	t            testing.TB
}

// Start runs `patchbay ui` on a free port.
func Start(t testing.TB, user *testutil.User, args ...string) *UI {
	t.Helper()
	return StartCommand(t, user.Command(append([]string{"ui", "--no-open", "--http", "127.0.0.1:0"}, args...)...))
}

// StartCommand starts cmd and waits until it prints the inspector's link.
func StartCommand(t testing.TB, cmd *exec.Cmd) *UI {
	t.Helper()
	output, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = writer
	if cmd.Stdout == nil {
		cmd.Stdout = writer
	}
	cmd.Env = append(cmd.Env, "PATCHBAY_TOKEN="+Token)
	err = cmd.Start()
	_ = writer.Close()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Wait(), output.Close() })
	defer time.AfterFunc(Timeout, func() { _ = output.Close() }).Stop()
	link := regexp.MustCompile(`(http://[^/\s]+)/#code=\w+`)
	var printed strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if found := link.FindStringSubmatch(lines.Text()); found != nil {
			go io.Copy(io.Discard, output) //nolint:errcheck // drains the pipe so that the process never blocks
			return &UI{Origin: found[1], Link: found[0], Cmd: cmd, t: t}
		}
		printed.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("no link was printed:\n%s", &printed)
	return nil
}

// OpenStream sends an authenticated request to path: POST if body is not empty, otherwise GET. header contains
// alternating names and values.
func (ui *UI) OpenStream(path, body string, header ...string) *http.Response {
	ui.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ui.t.Context(), method, ui.Origin+path, strings.NewReader(body))
	if err != nil {
		ui.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+Token)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = req.Header.Get("Host")
	response, err := (&http.Client{Timeout: Timeout}).Do(req)
	if err != nil {
		ui.t.Fatal(err)
	}
	return response
}

// Send sends an authenticated request to path, and returns the response status and body.
func (ui *UI) Send(path, body string, header ...string) (status int, responseBody string) {
	ui.t.Helper()
	response := ui.OpenStream(path, body, header...)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		ui.t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

// SendOK calls Send and fails the test unless the status is 200.
func (ui *UI) SendOK(path, body string) string {
	ui.t.Helper()
	status, responseBody := ui.Send(path, body)
	if status != http.StatusOK {
		ui.t.Fatalf("%s: status %d: %s", path, status, responseBody)
	}
	return responseBody
}

// WaitForUpdate returns the first update from /api/events that contains all texts.
func (ui *UI) WaitForUpdate(texts ...string) string {
	ui.t.Helper()
	response := ui.OpenStream("/api/events", "")
	defer response.Body.Close()
	var last string
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			ui.t.Fatalf("no update contained %q; the last was:\n%.3000s", texts, last)
		}
		containsAll := true
		for _, text := range texts {
			containsAll = containsAll && strings.Contains(line, text)
		}
		last = line
		if containsAll {
			return line
		}
	}
}
