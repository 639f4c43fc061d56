//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// A firstRequestRecorder is a fake model that reports the arrival time of a request and replies when released.
type firstRequestRecorder struct {
	url          string
	arrivalTimes chan time.Time
	release      chan struct{}
}

func newFirstRequestRecorder(b *testing.B) *firstRequestRecorder {
	m := &firstRequestRecorder{arrivalTimes: make(chan time.Time), release: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.arrivalTimes <- time.Now()
		for _, tool := range []string{"read_text_file", "get-sum", "read_graph", "create_issue", "slack_post_message"} {
			if !bytes.Contains(body, []byte(tool)) {
				b.Errorf("the first request does not contain %s", tool)
			}
		}
		<-m.release
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w,
			`data: {"choices":[{"index":0,"delta":{"role":"assistant","content":"Hi"},"finish_reason":"stop"}]}`+
				"\n\ndata: [DONE]\n\n")
	}))
	b.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// measure returns the milliseconds from the launch of cmd to its first request. It calls beforeReply before replying.
func (m *firstRequestRecorder) measure(b *testing.B, cmd *exec.Cmd, beforeReply func()) float64 {
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	start, exited := time.Now(), make(chan error, 1)
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		b.Fatalf("%v exited without a model request: %v\n%s", cmd.Args, err, &out)
		return 0
	case arrivalTime := <-m.arrivalTimes:
		beforeReply()
		m.release <- struct{}{}
		if err := <-exited; err != nil {
			b.Fatalf("%v: %v\n%s", cmd.Args, err, &out)
		}
		return toMilliseconds(arrivalTime.Sub(start))
	}
}

func BenchmarkFirstRequest(b *testing.B) {
	user, model, node := testutil.NewUser(b), newFirstRequestRecorder(b), testutil.NodePath(b)
	user.Env = append(user.Env, "LANGSMITH_TRACING=false")
	newNPMEntry := func(name string, args ...string) map[string]any {
		env := map[string]string{
			"GITHUB_PERSONAL_ACCESS_TOKEN": "made-up", "SLACK_BOT_TOKEN": "made-up", "SLACK_TEAM_ID": "T0",
		}
		return map[string]any{
			"command": node, "args": append([]string{testutil.NPMPath(b, "mcp-server-"+name)}, args...), "env": env,
		}
	}
	writeConfig := func(name string, servers map[string]any) string {
		data, _ := json.Marshal(map[string]any{"mcpServers": servers})
		return user.WriteFile(name, string(data))
	}
	servers := map[string]any{
		"filesystem": newNPMEntry("filesystem", b.TempDir()), "everything": newNPMEntry("everything"),
		"memory": newNPMEntry("memory"), "github": newNPMEntry("github"), "slack": newNPMEntry("slack"),
	}
	fiveServerConfig, sixServers := writeConfig("five.json", servers), maps.Clone(servers)
	hangMarker := filepath.Join(b.TempDir(), "hang")
	sixServers["sixth"] = map[string]any{
		"command": "sh", "args": []string{
			"-c", fmt.Sprintf("test -e %q && exec sleep 600; exec %q %q", hangMarker, node,
				testutil.NPMPath(b, "mcp-server-memory")),
		},
	}
	sixServerConfig := writeConfig("six.json", sixServers)

	script, err := os.ReadFile(testutil.RepoPath("bench", "testdata", "langchain.mjs"))
	if err != nil {
		b.Fatal(err)
	}
	peer := user.WriteFile("peer/langchain.mjs", string(script))
	if err := os.Symlink(testutil.ToolPath(b, "node", "node_modules"),
		filepath.Join(user.Dir, "peer", "node_modules")); err != nil {
		b.Fatal(err)
	}
	newPatchbayCommand := func(config string) *exec.Cmd {
		return user.Command("run", "--config", config, "--model", "compat/test", "--base-url", model.url, "Hello")
	}
	coldStart := model.measure(b, newPatchbayCommand(sixServerConfig), func() {})
	if err := os.WriteFile(hangMarker, nil, 0o600); err != nil {
		b.Fatal(err)
	}
	times := interleave(7,
		func() float64 { return model.measure(b, newPatchbayCommand(fiveServerConfig), func() {}) },
		func() float64 { return model.measure(b, newPatchbayCommand(sixServerConfig), func() {}) },
		func() float64 {
			return model.measure(b, user.NewProcess(node, peer, fiveServerConfig, model.url), func() {})
		},
	)
	printComparison("launch to first model request, 5 servers", "ms", times[0], "LangChain JS", times[2], 25)
	printComparison("the same, with a sixth that hangs (patchbay only)", "ms", times[1], "LangChain JS", times[2], 25)
	printMeasurement("the same, 6 servers without cached metadata", "ms", coldStart, 0)
	cmd := newPatchbayCommand(fiveServerConfig)
	model.measure(b, cmd, func() {
		time.Sleep(3 * time.Second) // until the servers have started and listed their tools
		printMeasurement("run's own memory with the 5 servers up", "MB", readPeakRSSMB(b, cmd.Process.Pid), 60)
	})
}

// A stepModel is a fake model that calls add in each of its steps. It does not parse requests.
type stepModel struct {
	mu            sync.Mutex
	steps         int
	gapsMS        []float64 // from each reply to the next request
	lastReplyTime time.Time
}

func (m *stepModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.lastReplyTime.IsZero() {
		m.gapsMS = append(m.gapsMS, toMilliseconds(time.Since(m.lastReplyTime)))
	}
	n, delta := len(m.gapsMS), `"content":"Done"`
	if n < m.steps {
		delta = fmt.Sprintf(
			`"tool_calls":[{"index":0,"id":"step%d","function":{"name":"demo__add","arguments":"{\"a\":%d,\"b\":1}"}}]`,
			n, n)
	}
	time.Sleep(20 * time.Millisecond) // a lower bound on a real model's latency
	w.Header().Set("Content-Type", "text/event-stream")
	m.lastReplyTime = time.Now()
	_, _ = fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{%s},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n",
		delta)
}

// measureStepOverhead runs a task and returns, for each of its steps, the gap minus the tool call's duration.
func measureStepOverhead(b *testing.B, user *testutil.User, steps int, args ...string) []float64 {
	model := &stepModel{steps: steps}
	server := httptest.NewServer(model)
	defer server.Close()
	out := user.RunOK(append([]string{
		"run", "--with", "demo", "--json", "--model", "compat/test", "--base-url", server.URL, "Count",
	}, args...)...)
	overheads, step := slices.Clone(model.gapsMS), 0
	for line := range strings.Lines(out) {
		var event agent.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			b.Fatal(err)
		}
		if event.Type == agent.EventResult && event.Outcome == agent.OutcomeOK {
			overheads[step] -= event.DurationMS
			step++
		}
	}
	if step != steps {
		b.Fatalf("%d calls ran, expected %d", step, steps)
	}
	return overheads
}

// newUserWithHistory returns a user whose latest conversation contains about size bytes of calls and results.
func newUserWithHistory(b *testing.B, size int) *testutil.User {
	const callsPerStep, resultSize = 25, 4000
	user := testutil.NewUser(b)
	var page strings.Builder
	for i := 0; page.Len() < resultSize; i++ {
		fmt.Fprintf(&page, "%d\t{\"order\": %d, \"note\": \"订单已发货\", \"path\": \"/var/shop/%x\"}\n", i, i*7919,
			i*104729)
	}
	user.WriteFile("page.txt", page.String())
	model := modeltest.NewServerFunc(b, func(r *modeltest.Request) (turn modeltest.Turn) {
		if len(r.Raw) >= size {
			return modeltest.TextTurn("Read")
		}
		for i := range max(callsPerStep, size/resultSize/10) {
			turn = turn.WithCall("files__read_text_file", fmt.Sprintf(`{"path":"page.txt","head":%d}`, 1000+r.Step*1000+i))
		}
		return turn
	})
	user.RunOK(append([]string{"run", "--with", "files ."}, model.Flags("Read")...)...)
	return user
}

func BenchmarkStep(b *testing.B) {
	emptyUser := testutil.NewUser(b)
	printMeasurement("overhead of step 1", "ms",
		interleave(21, func() float64 { return measureStepOverhead(b, emptyUser, 1)[0] })[0], 2)
	printMeasurement("overhead of a step with 1 MB of history", "ms",
		computeMedian(measureStepOverhead(b, newUserWithHistory(b, 1e6), 21, "--continue")), 20)
	printMeasurement("overhead of a step with 10 MB of history", "ms",
		computeMedian(measureStepOverhead(b, newUserWithHistory(b, 10e6), 11, "--continue")), 0)
}
