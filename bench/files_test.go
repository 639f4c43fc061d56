//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A stdioClient is a minimal MCP client, so that measurements reflect the server's time.
type stdioClient struct {
	b      *testing.B
	pid    int
	in     io.Writer
	out    *bufio.Reader
	lastID int
}

func startStdioClient(b *testing.B, server *exec.Cmd) *stdioClient {
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = server.Wait() }) // the benchmark's context has killed the process
	c := &stdioClient{b: b, pid: server.Process.Pid, in: in, out: bufio.NewReaderSize(out, 64<<20)}
	c.request(
		"initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	_, _ = fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

// request returns the response, which is valid until the next request, and its latency.
func (c *stdioClient) request(method, params string) ([]byte, time.Duration) {
	c.lastID++
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params)
	start := time.Now()
	_, _ = c.in.Write(message)
	for {
		line, err := c.out.ReadSlice('\n')
		elapsed := time.Since(start)
		if err != nil {
			c.b.Fatalf("%s: %v", method, err)
		}
		if bytes.Contains(line, fmt.Appendf(nil, `"id":%d`, c.lastID)) {
			return line, elapsed
		}
	}
}

// measureCalls returns a measurement of a call's mean latency in milliseconds. Each response must contain expected.
func (c *stdioClient) measureCalls(times int, tool string, arguments map[string]any, expected string) func() float64 {
	params, _ := json.Marshal(map[string]any{"name": tool, "arguments": arguments})
	return func() float64 {
		var total time.Duration
		for range times {
			response, elapsed := c.request("tools/call", string(params))
			total += elapsed
			if !bytes.Contains(response, []byte(expected)) {
				c.b.Fatalf("%s: no %q in %.1000s", params, expected, response)
			}
		}
		return toMilliseconds(total) / float64(times)
	}
}

// writeSourceTree writes files of about 2 KB, 50 per directory. The last file contains NeedleMarker.
func writeSourceTree(b *testing.B, root string, files int) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(
		"func return value request handler error config user order cache index buffer stream token parse write status")
	write := func(name string, content []byte) {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, content, 0o600)); err != nil {
			b.Fatal(err)
		}
	}
	generateLines := func(count int) (text []byte) {
		for range count {
			for range 7 {
				text = append(append(text, words[random.IntN(len(words))]...), ' ')
			}
			text = fmt.Appendf(text, "%d\n", random.IntN(10_000))
		}
		return text
	}
	for n := range files {
		write(fmt.Sprintf("pkg%03d/mod%02d/file%02d.go", n/2500, n/50%50, n%50), generateLines(40))
	}
	write("large.txt", append(generateLines(3000), "the end"...))
	write("zz/last.md", []byte("NeedleMarker error AB-123456\n"))
}

func BenchmarkFiles(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		u := testutil.NewUser(b)
		writeSourceTree(b, u.Dir, files)
		// The reference server does not truncate results, so --max-bytes is raised to fit the entire tree.
		patchbay := startStdioClient(b, u.Command("serve", "--with", "files . --max-bytes 50000000"))
		reference := startStdioClient(b,
			u.NewProcess(testutil.NodePath(b), testutil.NPMPath(b, "mcp-server-filesystem"), u.Dir))
		formatLabel := func(label string) string { return fmt.Sprintf("files, %d files: %s", files, label) }
		buildPathArgument := func(name string) map[string]any {
			return map[string]any{"path": filepath.Join(u.Dir, name)}
		}

		for _, c := range []struct {
			label, tool   string
			arguments     map[string]any
			expected      string
			rounds, times int
		}{
			{"read 2 KB", "read_text_file", buildPathArgument("pkg001/mod01/file01.go"), "error", 9, 300},
			{"read 150 KB", "read_text_file", buildPathArgument("large.txt"), "the end", 9, 30},
			{"list 50 entries", "list_directory", buildPathArgument("pkg001/mod01"), "file49.go", 9, 300},
			{
				"list 50 entries with sizes", "list_directory_with_sizes", buildPathArgument("pkg001/mod01"),
				"file49.go", 9,
				100,
			},
			{"list the whole tree", "directory_tree", buildPathArgument("."), "last.md", 3, 1},
			{"search by name", "search_files", map[string]any{"path": u.Dir, "pattern": "**/*.md"}, "last.md", 1, 1},
		} {
			times := interleave(c.rounds, patchbay.measureCalls(c.times, c.tool, c.arguments, c.expected),
				reference.measureCalls(c.times, c.tool, c.arguments, c.expected))
			printComparison(formatLabel(c.label), "ms", times[0], "server-filesystem", times[1], 3)
		}
		for _, pattern := range []string{"NeedleMarker", "(?i)needlemarker", `error.*\d{6}`, `[A-Z]{2}\W\d{6}`} {
			times := interleave(3,
				patchbay.measureCalls(1, "search_content", map[string]any{"path": u.Dir, "pattern": pattern},
					"last.md"),
				measureCommand(b, "last.md",
					func() *exec.Cmd { return u.NewProcess("rg", "--line-number", pattern, u.Dir) }))
			printComparison(formatLabel("search for "+pattern), "ms", times[0], "ripgrep", times[1], 0.5)
		}
		printComparison(formatLabel("peak memory"), "MB", readPeakRSSMB(b, patchbay.pid), "server-filesystem",
			readPeakRSSMB(b, reference.pid), 4)
	}
}
