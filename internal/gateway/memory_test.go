//go:build integration && linux

package gateway_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const blobSize, maxResidentMB = 16_000_000, 400

func assertPeakMemory(t *testing.T, pid int) {
	t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil || kilobytes > maxResidentMB*1000 {
		t.Errorf("got %d kB, %v; expected at most %d MB", kilobytes, err, maxResidentMB)
	}
	t.Logf("peak resident memory: %d MB", kilobytes/1000)
}

func TestUnreadHTTPResponsesStayWithinMemoryBudget(t *testing.T) {
	stdioServer := testutil.NewFaultyServer(t, "ok").Entry()
	remote := serveConfig(t, `"mcpServers":{"u":`+stdioServer+`}`, "--no-auth")
	for name, entry := range map[string]string{"stdio": stdioServer, "HTTP": `{"url":"` + remote.URL + `"}`} {
		t.Run(name+" upstream", func(t *testing.T) {
			g := serveConfig(t, `"mcpServers":{"u":`+entry+`},`+twoTokens)
			a, b := connect(t, g, modern, "made-up-a"), connect(t, g, modern, "made-up-b")
			var calls sync.WaitGroup
			for range 100 {
				calls.Go(func() {
					resp := a.postBlobCall(blobSize)
					t.Cleanup(func() { resp.Body.Close() })
				})
			}
			calls.Wait()
			testutil.AssertContains(t, b.callToolText("add", `{"a":2,"b":3}`), "5")
			assertPeakMemory(t, g.Cmd.Process.Pid)
		})
	}
}

func TestChunkedUploadsStayWithinMemoryBudget(t *testing.T) {
	g := serveFaultyServer(t, "ok")
	c := connect(t, g, legacy, testutil.Token)
	padding := strings.Repeat(" ", blobSize)
	var uploads sync.WaitGroup
	for range 40 {
		uploads.Go(func() {
			body := io.MultiReader(strings.NewReader(padding), strings.NewReader(c.buildRequest("ping", "{}")))
			resp := c.postChunked(body)
			defer resp.Body.Close()
			if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusTooManyRequests {
				t.Error(resp.Status)
			}
		})
	}
	uploads.Wait()
	assertPeakMemory(t, g.Cmd.Process.Pid)
}

func TestUnreadStdioResponsesStayWithinMemoryBudget(t *testing.T) {
	const count = 60
	user := testutil.NewUser(t)
	auditPath := user.WriteFile("audit.jsonl", "")
	cmd := user.Command("serve", "--with", testutil.NewFaultyServer(t, "ok").With("u"), "--audit", auditPath)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer cmd.Wait() //nolint:errcheck // the responses are checked
	defer stdin.Close()
	c := &client{}
	for range count {
		_, _ = io.WriteString(stdin,
			c.buildRequest("tools/call", fmt.Sprintf(`{"name":"blob","arguments":{"bytes":%d}}`, blobSize))+"\n")
	}
	testutil.WaitUntil(t, "most calls have run", func() bool {
		audit, _ := os.ReadFile(auditPath)
		return strings.Count(string(audit), "\n") >= count/2
	})
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 2*blobSize), 2*blobSize)
	for range count {
		if !lines.Scan() || len(lines.Bytes()) < blobSize {
			t.Fatalf("got %.200s, %v", lines.Bytes(), lines.Err())
		}
	}
	assertPeakMemory(t, cmd.Process.Pid)
}
