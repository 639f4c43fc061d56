//go:build bench

package bench

import (
	"os"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// BenchmarkStartup reports the time and peak memory of --version, and the size of the stripped binary.
func BenchmarkStartup(b *testing.B) {
	user := testutil.NewUser(b)
	var peakMB float64
	medians := interleave(101, func() float64 {
		command, start := user.Command("--version"), time.Now()
		result := user.RunCommand(command)
		elapsed := time.Since(start)
		testutil.AssertContains(b, result.Stdout, "patchbay ")
		peakMB = max(peakMB, testutil.PeakMB(command.ProcessState))
		return toMilliseconds(elapsed)
	})
	binary, err := os.Stat(testutil.BinaryPath(b))
	if err != nil {
		b.Fatal(err)
	}
	printMeasurement("--version", "ms", medians[0], 8)
	printMeasurement("--version, peak memory", "MB", peakMB, 25)
	printMeasurement("stripped binary", "MB", float64(binary.Size())/1e6, 48)
}
