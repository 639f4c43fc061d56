package limiter_test

import (
	"bytes"
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/gateway/limiter"
)

func TestBudgetEnforcesShareTotalAndGuarantee(t *testing.T) {
	budget := limiter.NewBudget(100, 40, 5)
	for i, step := range []struct {
		principal string
		size      int
		expected  bool
	}{
		{"a", 30, true}, {"a", 11, false}, {"b", 70, true}, {"b", 1, false}, {"c", 6, false}, {"c", 5, true},
	} {
		if got := budget.TryReserve(step.principal, step.size); got != step.expected {
			t.Errorf("step %d: got %v", i, got)
		}
	}
}

func TestReserveWaitsForReleaseOrTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := limiter.NewBudget(100, 40, 0)
		budget.TryReserve("a", 40)
		time.AfterFunc(3*time.Second, func() { budget.Release("a", 40) })
		if budget.Reserve(t.Context(), "a", 10, 2*time.Second) {
			t.Error("the reservation exceeded the share")
		}
		if !budget.Reserve(t.Context(), "a", 10, 2*time.Second) || budget.Used() != 10 {
			t.Errorf("%d bytes are reserved after the release, expected 10", budget.Used())
		}
	})
}

func TestSpoolUsesMemoryThenFilesThenFails(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	data := bytes.Repeat([]byte("0123456789"), 10_000)
	spool := &limiter.Spool{Memory: limiter.NewBudget(len(data), 0, 0), Files: limiter.NewBudget(len(data), 0, 0)}
	inMemory, _ := spool.Add("a", data)
	inFile, _ := spool.Add("a", data)
	_, err := spool.Add("a", data)
	if err == nil || spool.Memory.Used() != len(data) || spool.Files.Used() != len(data) {
		t.Errorf("got %v, with %d bytes in memory and %d in files", err, spool.Memory.Used(), spool.Files.Used())
	}
	for _, payload := range []*limiter.Payload{inMemory, inFile} {
		if content, err := io.ReadAll(payload); !bytes.Equal(content, data) {
			t.Errorf("read %d bytes, %v", len(content), err)
		}
		payload.Close()
	}
	if files, _ := os.ReadDir(directory); len(files) > 0 || spool.Memory.Used()+spool.Files.Used() > 0 {
		t.Errorf("files or reservations remain: %v", files)
	}
}
