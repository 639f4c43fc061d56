//go:build bench

// Package bench compares the real binary with its peers. `make bench` runs all benchmarks and prints the ratios.
package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// interleave runs measurements alternately, for one warm-up round and rounds recorded ones, and returns the medians.
func interleave(rounds int, measurements ...func() float64) []float64 {
	samples := make([][]float64, len(measurements))
	for round := range rounds + 1 {
		for i, measure := range measurements {
			if value := measure(); round > 0 {
				samples[i] = append(samples[i], value)
			}
		}
	}
	medians := make([]float64, len(measurements))
	for i := range measurements {
		medians[i] = computeMedian(samples[i])
	}
	return medians
}

func computeMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func toMilliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// measureDuration returns a measurement of the duration of run, in milliseconds.
func measureDuration(run func()) func() float64 {
	return func() float64 {
		start := time.Now()
		run()
		return toMilliseconds(time.Since(start))
	}
}

// measureCommand returns a measurement of a command's duration, in milliseconds. Its output must contain expected.
func measureCommand(b *testing.B, expected string, command func() *exec.Cmd) func() float64 {
	return measureDuration(func() {
		cmd := command()
		if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte(expected)) {
			b.Fatalf("%v: %v, and no %q in:\n%.2000s", cmd.Args, err, expected, out)
		}
	})
}

// printComparison prints value, peerValue and their ratio; lower values are better. target is the minimum ratio, or 0.
func printComparison(label, unit string, value float64, peer string, peerValue, target float64) {
	verdict := ""
	if target > 0 {
		verdict = fmt.Sprintf("  target %.3gx %s", target, formatVerdict(peerValue/value >= target))
	}
	fmt.Printf("| %-58s %9.4g %-3s  %s %.4g  %.2fx%s\n", label, value, unit, peer, peerValue, peerValue/value, verdict)
}

// printMeasurement prints a value that has no peer. limit is its upper bound, or 0.
func printMeasurement(label, unit string, value, limit float64) {
	verdict := ""
	if limit > 0 {
		verdict = fmt.Sprintf("  target under %.5g %s", limit, formatVerdict(value < limit))
	}
	fmt.Printf("| %-58s %9.4g %-3s%s\n", label, value, unit, verdict)
}

func formatVerdict(ok bool) string {
	if ok {
		return "met"
	}
	return "MISSED"
}

// readPeakRSSMB returns the peak resident set size of the running process pid.
func readPeakRSSMB(b *testing.B, pid int) float64 { return readMemoryMB(b, pid, "VmHWM:") }

// readRSSMB returns the current resident set size of the process pid.
func readRSSMB(b *testing.B, pid int) float64 { return readMemoryMB(b, pid, "VmRSS:") }

func readMemoryMB(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, found := strings.Cut(string(status), field)
	if err != nil || !found {
		b.Fatalf("cannot read the memory usage of process %d: %v", pid, err)
	}
	kb, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return kb / 1024
}
