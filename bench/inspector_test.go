//go:build bench

package bench

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
)

// BenchmarkInspectorStart measures the time from launch until the page is served, and the process tree's memory.
func BenchmarkInspectorStart(b *testing.B) {
	user := testutil.NewUser(b)
	var patchbayMB, peerMB []float64
	times := interleave(5,
		func() float64 {
			return measureUntilServed(b, &patchbayMB,
				func(port string) *exec.Cmd { return user.Command("ui", "--no-open", "--http", port) })
		},
		func() float64 {
			return measureUntilServed(b, &peerMB, func(port string) *exec.Cmd {
				cmd := user.NewProcess(testutil.NPMPath(b, "mcp-inspector"))
				cmd.Env = append(cmd.Env, "HOST=127.0.0.1", "CLIENT_PORT="+port, "MCP_AUTO_OPEN_ENABLED=false",
					"MCP_INSPECTOR_SECRET_STORE=memory")
				return cmd
			})
		})
	printComparison("ui: launch to page served", "ms", times[0], "MCP Inspector", times[1], 10)
	printComparison("ui: memory when ready", "MB", computeMedian(patchbayMB), "MCP Inspector", computeMedian(peerMB), 2)
}

func measureUntilServed(b *testing.B, memory *[]float64, command func(port string) *exec.Cmd) float64 {
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	_ = listener.Close()
	cmd, start := command(port), time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	}()
	req, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, "http://127.0.0.1:"+port+"/", nil)
	for ; time.Since(start) < inspectortest.Timeout; time.Sleep(2 * time.Millisecond) {
		if response, err := http.DefaultClient.Do(req); err == nil {
			elapsed := time.Since(start)
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				*memory = append(*memory, readProcessTreeRSSMB(b, cmd.Process.Pid))
				return toMilliseconds(elapsed)
			}
		}
	}
	b.Fatalf("%v never served its page", cmd.Args)
	return 0
}

func readProcessTreeRSSMB(b *testing.B, pid int) float64 {
	total := readRSSMB(b, pid)
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
	for child := range strings.FieldsSeq(string(children)) {
		id, _ := strconv.Atoi(child)
		total += readProcessTreeRSSMB(b, id)
	}
	return total
}

// paintTimerScript runs SCRIPT and returns the milliseconds until the browser has painted its changes.
const paintTimerScript = `(async () => {
	const began = performance.now();
	SCRIPT;
	await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
	return performance.now() - began;
})()`

// BenchmarkInspectorPage measures the page in Chromium, with typical and with large inputs.
func BenchmarkInspectorPage(b *testing.B) {
	browser := inspectortest.StartBrowser(b)
	for _, size := range []struct{ tools, frames, rows int }{{50, 500, 1000}, {5000, 50_000, 100_000}} {
		ui := inspectortest.Start(b, testutil.NewUser(b), "--with",
			inspectortest.BuildFixture(b, "-tools", strconv.Itoa(size.tools)))
		p := inspectortest.OpenPage(browser, b, ui.Link)
		measurePaint := func(script string, literals ...string) float64 {
			ms, _ := strconv.ParseFloat(p.Eval(strings.Replace(paintTimerScript, "SCRIPT", script, 1), literals...), 64)
			return ms
		}
		measureTyping := func(selector, text string) float64 {
			var keys []float64
			for n := range len(text) + 1 {
				keys = append(
					keys, measurePaint(
						`const box = document.querySelector(%s); box.value = %s; box.dispatchEvent(new Event("input"))`,
						selector, text[:(n+1)%(len(text)+1)]))
			}
			return computeMedian(keys)
		}
		measureScroll := func() float64 {
			return interleave(20, func() float64 {
				return measurePaint(
					`const list = document.querySelector("main .rows"); list.scrollTop = (list.scrollTop + 997) %% ` +
						`(list.scrollHeight - list.clientHeight)`)
			})[0]
		}
		p.WaitForText(".badge", "running")

		label := fmt.Sprintf("ui: %d tools, ", size.tools)
		printMeasurement(label+"open the list", "ms",
			measureDuration(func() { p.Click("#tab-tools", ""); p.WaitForText(".item", "order") })(), 0)
		printMeasurement(label+"a keystroke in the search", "ms", measureTyping("aside [type=search]", "tool_42"), 100)
		printMeasurement(label+"a scroll step", "ms", measureScroll(), 50)

		p.Eval(`document.querySelector("main .rows").scrollTop = 0`)
		p.OpenItem("tools", "rows")
		p.Type("[name=n]", strconv.Itoa(size.rows))
		label = fmt.Sprintf("ui: %.1f MB result, ", float64(size.rows)*106/1e6)
		printMeasurement(label+"run to shown", "ms",
			measureDuration(func() { p.Click("#run", ""); p.WaitForText(".result", "customer 1") })(), 0)
		printMeasurement(label+"as a table", "ms",
			measurePaint(`document.querySelector(".outcome [value=table]").click()`), 0)
		printMeasurement(label+"a keystroke in the form", "ms", measureTyping("[name=n]", "12345"), 100)

		p.Click("#tab-timeline", "")
		label = fmt.Sprintf("ui: %d frames, ", size.frames)
		printMeasurement(label+"sent to shown", "ms", measureDuration(func() {
			ui.SendOK("/api/call", fmt.Sprintf(`{"server":"fixture","tool":"flood","arguments":{"n":%d}}`, size.frames))
			p.WaitForText("main .entry", fmt.Sprint("message ", size.frames-1))
		})(), 0)
		printMeasurement(label+"a scroll step", "ms", measureScroll(), 50)
		printMeasurement(label+"a keystroke in the filter", "ms",
			measureTyping(".timeline [type=search]", "message 42"), 100)
		printMeasurement(label+"final peak memory", "MB", readPeakRSSMB(b, ui.Cmd.Process.Pid), 0)
	}
}
