//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A logWriter writes one entry of a synthetic shop log.
type logWriter func(out io.Writer, random *rand.Rand, timestamp time.Time)

// generateShopEvent returns a random event, which is an error with probability 1/25.
func generateShopEvent(random *rand.Rand) (level, logger, message string) {
	id, ip := random.IntN(9_000_000), fmt.Sprintf("10.%d.%d.%d", random.IntN(4), random.IntN(256), random.IntN(256))
	switch n := random.IntN(100); {
	case n < 2:
		return "ERROR", "shop.db.Pool",
			fmt.Sprintf("connection refused by %s:5432 after %d attempts", ip, random.IntN(9))
	case n < 3:
		return "ERROR", "shop.pay.Gateway",
			fmt.Sprintf("charge for order %d failed: card declined (request %016x)", id, random.Uint64())
	case n < 4:
		return "FATAL", "shop.cart.Store",
			fmt.Sprintf("cannot write /var/lib/shop/carts/%d.json: no space left on device", id)
	case n < 10:
		return "WARN", "shop.search.Index",
			fmt.Sprintf("slow query took %d ms on shard %d", random.IntN(9000), random.IntN(16))
	case n < 25:
		return "DEBUG", "shop.cache.Redis", fmt.Sprintf("cache miss for product:%d, loading from %s", id, ip)
	case n < 40:
		return "INFO", "shop.jobs.Sync", fmt.Sprintf("synced %d products with 0 errors", random.IntN(500))
	}
	return "INFO", "shop.http.Server",
		fmt.Sprintf("GET /api/orders/%d from %s status=200 bytes=%d took=%dms", id, ip, random.IntN(50_000),
			random.IntN(300))
}

func writeTextEntry(out io.Writer, random *rand.Rand, timestamp time.Time) {
	level, logger, message := generateShopEvent(random)
	_, _ = fmt.Fprintf(out, "%s %-5s [worker-%d] %s: %s\n", timestamp.Format("2006-01-02 15:04:05,000"), level,
		random.IntN(32), logger, message)
	if level == "FATAL" {
		_, _ = fmt.Fprint(
			out, "java.io.IOException: No space left on device\n\tat shop.cart.Store.write(Store.java:88)\n\tat "+
				"shop.cart.Cart.save(Cart.java:41)\n")
	}
}

func writeJSONEntry(out io.Writer, random *rand.Rand, timestamp time.Time) {
	level, logger, message := generateShopEvent(random)
	_, _ = fmt.Fprintf(out, `{"time":%q,"level":%q,"logger":%q,"msg":%q,"worker":%d}`+"\n",
		timestamp.Format("2006-01-02T15:04:05.000Z"), level, logger, message, random.IntN(32))
}

// writeUniqueError writes an error entry with a random message.
func writeUniqueError(out io.Writer, random *rand.Rand, timestamp time.Time) {
	words := make([]byte, 0, 100)
	for range 10 {
		words = append(words, ' ')
		for n := random.Uint64N(1 << 40); n > 30; n /= 26 {
			words = append(words, byte('a'+n%26))
		}
	}
	_, _ = fmt.Fprintf(out, "%s ERROR%s\n", timestamp.Format("2006-01-02 15:04:05,000"), words)
}

func generateLog(size int, write logWriter) []byte {
	log := bytes.NewBuffer(make([]byte, 0, size+1000))
	random, timestamp := rand.New(rand.NewPCG(1, 2)), time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	for log.Len() < size {
		timestamp = timestamp.Add(7 * time.Millisecond)
		write(log, random, timestamp)
	}
	return log.Bytes()
}

// Linux caches a file in pages of up to the write size, and rg, which maps the file, is twice as fast on large pages.
const (
	loggerWriteSize = 8 << 10
	copyWriteSize   = 64 << 20
)

func writeLog(b *testing.B, path string, content []byte, repeats, writeSize int) string {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	for range repeats {
		for part := range slices.Chunk(content, writeSize) {
			if _, err := file.Write(part); err != nil {
				b.Fatal(err)
			}
		}
	}
	if len(content) > 1e6 {
		_ = file.Sync() // prevents writeback during the measurement
	}
	if err := file.Close(); err != nil {
		b.Fatal(err)
	}
	return path
}

// compareWithRipgrep times a call to tool and the equivalent rg command. Both must report the same line count.
func compareWithRipgrep(b *testing.B, label, path string, maxSlowdown float64, rgArgs []string, tool ...string) {
	user := testutil.NewUser(b)
	newRipgrepCommand := func() *exec.Cmd {
		return user.NewProcess("rg", append(append([]string{"-c", "--no-filename"}, rgArgs...), path)...)
	}
	total := 0
	for count := range strings.FieldsSeq(user.RunCommand(newRipgrepCommand()).Stdout) {
		n, _ := strconv.Atoi(count)
		total += n
	}
	patchbay := measureCommand(b, strconv.Itoa(total)+" ", func() *exec.Cmd {
		return user.Command(append([]string{"call", "--with", "logs " + path}, tool...)...)
	})
	rounds, target := 3, 0.0
	if maxSlowdown > 0 {
		rounds, target = 5, 1/maxSlowdown
	}
	times := interleave(rounds, patchbay, measureCommand(b, "", newRipgrepCommand))
	printComparison("logs: "+label, "ms", times[0], "rg", times[1], target)
}

// measureSummaryPeakMB returns the server's peak resident set size after one summary, an upper bound on its heap.
func measureSummaryPeakMB(b *testing.B, path string) float64 {
	cmd := testutil.NewUser(b).Command("serve", "--with", "logs "+path)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).Connect(b.Context(),
		&mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		b.Fatal(err)
	}
	defer session.Close()
	testutil.CallOK(b, session, "summarize_logs", "{}")
	return readPeakRSSMB(b, cmd.Process.Pid)
}

func BenchmarkLogs(b *testing.B) {
	dir, errorLevels := b.TempDir(), []string{"ERROR|FATAL"}
	compareSearchAndSummary := func(label, path string, searchLimit, summaryLimit float64, flags ...string) {
		compareWithRipgrep(b, "search, "+label, path, searchLimit, append(flags, "connection refused"), "search_logs",
			"query=connection refused")
		compareWithRipgrep(b, "summary, "+label, path, summaryLimit, append(flags, errorLevels...), "summarize_logs")
	}
	path := filepath.Join(dir, "shop.log")    // reused for each log, to limit disk usage
	text := generateLog(50e6, writeTextEntry) // larger than any CPU cache
	compareSearchAndSummary("1 MB", writeLog(b, path, generateLog(1e6, writeTextEntry), 1, loggerWriteSize), 0, 0)
	compareSearchAndSummary("100 MB", writeLog(b, path, text, 2, loggerWriteSize), 0, 0)
	compareSearchAndSummary("1 GB written in 64 MB blocks", writeLog(b, path, text, 20, copyWriteSize), 1, 2)
	compareSearchAndSummary("1 GB written as a logger does", writeLog(b, path, text, 20, loggerWriteSize), 1, 2)
	compareWithRipgrep(b, "search for a short, rare text, 1 GB", path, 1, []string{"/1234"}, "search_logs",
		"query=/1234")
	compareWithRipgrep(b, "regex, 1 GB", path, 0, []string{`slow query took \d{4} ms`}, "search_logs",
		`query=slow query took \d{4} ms`, "regex=true")
	printMeasurement("logs: peak memory of a summary, 1 GB", "MB", measureSummaryPeakMB(b, path), 100)

	compareSearchAndSummary("1 GB of JSON lines",
		writeLog(b, path, generateLog(50e6, writeJSONEntry), 20, loggerWriteSize), 0, 0)

	writeLog(b, path, generateLog(1e9, writeUniqueError), 1, loggerWriteSize)
	compareWithRipgrep(b, "summary, 1 GB of errors, all different", path, 4, errorLevels, "summarize_logs")
	printMeasurement("logs: peak memory of a summary, all different", "MB", measureSummaryPeakMB(b, path), 100)

	var compressed bytes.Buffer
	compressor := gzip.NewWriter(&compressed)
	_, _ = compressor.Write(text) // writing to a Buffer cannot fail
	_ = compressor.Close()
	compareSearchAndSummary("100 MB in gzip", writeLog(b, path+".gz", compressed.Bytes(), 2, loggerWriteSize), 0, 0,
		"-z")

	manyFilesDirectory, smallLog := b.TempDir(), generateLog(10e3, writeTextEntry)
	for i := range 10_000 {
		writeLog(b, filepath.Join(manyFilesDirectory, fmt.Sprintf("pod-%d.log", i)), smallLog, 1, loggerWriteSize)
	}
	compareSearchAndSummary("10,000 files of 10 KB", manyFilesDirectory, 0, 0)
}
