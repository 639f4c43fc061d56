//go:build integration

package interop

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const clientCount = 16

// startLoadBalancer starts nginx with the configuration file name from examples/gateway, and returns its URL.
func startLoadBalancer(t *testing.T, user *testutil.User, name string, replicas ...*testutil.Gateway) string {
	exampleConfig, err := os.ReadFile(testutil.RepoPath("examples", "gateway", name))
	if err != nil {
		t.Fatal(err)
	}
	addr, host := testutil.FreeAddr(t), strings.NewReplacer("http://", "", "/mcp", "")
	replacements := []string{"127.0.0.1:8080", addr}
	for i, replica := range replicas {
		replacements = append(replacements, fmt.Sprint("127.0.0.1:", 8081+i), host.Replace(replica.URL))
	}
	site := strings.NewReplacer(replacements...).Replace(string(exampleConfig))
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		site += kind + "_temp_path temp;\n"
	}
	conf := user.WriteFile("nginx.conf",
		"daemon off; master_process off; pid nginx.pid; events {} http { access_log off;\n"+site+"}")
	testutil.StartListener(t, user.NewProcess("/usr/sbin/nginx", "-p", user.Dir, "-e", "error.log", "-c", conf), addr)
	return "http://" + addr + "/mcp"
}

// PATCHBAY_SOAK sets the number of calls; docs/performance.md has the figures for a million.
func TestReplicasRespondUnderLoadWhileProcessesAreKilled(t *testing.T) {
	total, _ := strconv.ParseInt(os.Getenv("PATCHBAY_SOAK"), 10, 64)
	total = max(total, 40_000)
	user, floorBinary := testutil.NewUser(t), testutil.Build(t, "./bench/tools/floor")
	var tokens []string
	for i := range clientCount {
		tokens = append(tokens, fmt.Sprintf(`{"name":"c%d","token":"made-up-%d"}`, i, i))
	}
	// The shell records each upstream's PID, so that the test kills only its own processes.
	entry := fmt.Sprintf(`{"command":"sh","args":["-c","echo $$ >> pids; exec %s"]}`, floorBinary)
	config := user.WriteFile("c.json", `{"mcpServers":{"floor":`+entry+`},"tokens":[`+strings.Join(tokens, ",")+`]}`)
	survivingReplica, killed := user.Serve("--config", config), user.Serve("--config", config)
	url := startLoadBalancer(t, user, "nginx.conf", survivingReplica, killed)

	var sent, correctCount, failed atomic.Int64
	var workers sync.WaitGroup
	for i := range clientCount {
		workers.Go(func() {
			c := &loadClient{
				url: url, token: fmt.Sprint("made-up-", i), isModern: i%2 == 0,
				http: &http.Client{Transport: &http.Transport{}, Timeout: time.Minute},
			}
			for n := sent.Add(1); n <= total; n = sent.Add(1) {
				if ok, err := c.callAdd(n); err != nil {
					t.Error(err)
					return
				} else if ok {
					correctCount.Add(1)
				} else {
					failed.Add(1)
				}
			}
		})
	}
	var memory []int
	for progressStep := int64(1); progressStep <= 10 && !t.Failed(); progressStep++ {
		for sent.Load() < total*progressStep/10 && !t.Failed() {
			time.Sleep(5 * time.Millisecond)
		}
		memory = append(memory, readResidentMB(survivingReplica))
		switch progressStep {
		case 2, 6:
			pids, _ := os.ReadFile(user.Dir + "/pids")
			user.WriteFile("pids", "")
			for field := range strings.FieldsSeq(string(pids)) {
				pid, _ := strconv.Atoi(field)
				command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				if strings.HasPrefix(string(command), floorBinary) {
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
		case 4:
			_ = killed.Cmd.Process.Kill()
		}
	}
	workers.Wait()
	t.Logf("%d correct results and %d errors; resident MB at each tenth: %v", correctCount.Load(), failed.Load(),
		memory)
	if correctCount.Load()+failed.Load() != total || failed.Load() == 0 || failed.Load() > 50*clientCount {
		t.Errorf("expected %d responses, with 1 to %d errors", total, 50*clientCount)
	}
	if memory[9] > memory[5]+15 {
		t.Error("resident memory grew by more than 15 MB")
	}
}

func readResidentMB(g *testutil.Gateway) int {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", g.Cmd.Process.Pid))
	pages, _ := strconv.Atoi(strings.Fields(string(statm))[1])
	return pages * os.Getpagesize() >> 20
}

type loadClient struct {
	url, token, session string
	isModern            bool
	http                *http.Client
}

// callAdd reports whether the call returned the correct sum. Only an incorrect or missing response is a failure.
func (c *loadClient) callAdd(n int64) (ok bool, failure error) {
	if !c.isModern && c.session == "" {
		const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`
		if _, _, err := c.post(initialize); err != nil || c.session == "" {
			return false, err
		}
	}
	meta := ""
	if c.isModern {
		meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
			`"io.modelcontextprotocol/clientCapabilities":{}}`
	}
	params := fmt.Sprintf(`{"name":"add","arguments":{"a":%d,"b":1}%s}`, n, meta)
	status, body, err := c.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s}`, n, params))
	switch reply := gjson.Parse(body); {
	case err != nil, status == http.StatusBadGateway:
		return false, err
	case !gjson.Valid(body) || reply.Get("id").Int() != n:
	case reply.Get("error").Exists():
		if status == http.StatusNotFound {
			c.session = ""
		}
		return false, nil
	case reply.Get("result.content.0.text").Str == fmt.Sprint(n+1):
		return true, nil
	}
	return false, fmt.Errorf("call %d got %d %s", n, status, body)
}

func (c *loadClient) post(body string) (status int, reply string, err error) {
	req, _ := http.NewRequest(http.MethodPost, c.url, strings.NewReader(body))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + c.token}}
	if c.isModern {
		req.Header.Set("Mcp-Protocol-Version", "2026-07-28")
		req.Header.Set("Mcp-Method", "tools/call")
		req.Header.Set("Mcp-Name", "add")
	} else if c.session != "" {
		req.Header.Set("Mcp-Session-Id", c.session)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	if id := resp.Header.Get("Mcp-Session-Id"); id != "" {
		c.session = id
	}
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}
