package store_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/gateway/store"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// runContract tests two clients of one store, which stand for two replicas.
func runContract(t *testing.T, a, b store.Store) {
	for name, test := range map[string]func(*testing.T, store.Store, store.Store){
		"records are merged and deleted":     testRecordsMerge,
		"records expire":                     testRecordsExpire,
		"blobs are evicted within one group": testBlobQuota,
		"blobs are deleted by prefix":        testBlobDeletion,
		"a limit admits exactly its count":   testConcurrentAdmission,
		"a rejected call is not counted":     testRejectionIsNotCounted,
		"messages reach subscribers":         testPublish,
	} {
		t.Run(name, func(t *testing.T) { test(t, a, b) })
	}
}

func TestMemoryMeetsContract(t *testing.T) {
	memory := store.NewMemory()
	runContract(t, memory, memory)
}

func assertNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testRecordsMerge(t *testing.T, a, b store.Store) {
	ctx := t.Context()
	assertNoError(t, a.SaveRecord(ctx, "merge", map[string]string{"x": "1", "y": "2"}, time.Hour))
	assertNoError(t, b.SaveRecord(ctx, "merge", map[string]string{"y": "", "世界": "\x00\xff\n"}, time.Hour))
	fields, err := a.LoadRecord(ctx, "merge", time.Hour)
	if expected := map[string]string{"x": "1", "世界": "\x00\xff\n"}; err != nil || !maps.Equal(fields, expected) {
		t.Errorf("got %q, %v; expected %q", fields, err, expected)
	}
	assertNoError(t, b.DeleteRecord(ctx, "merge"))
	if fields, err := a.LoadRecord(ctx, "merge", time.Hour); err != nil || len(fields) > 0 {
		t.Errorf("after deletion: got %q, %v", fields, err)
	}
}

func testRecordsExpire(t *testing.T, a, b store.Store) {
	assertNoError(t, a.SaveRecord(t.Context(), "expire", map[string]string{"x": "1"}, time.Hour))
	testutil.WaitUntil(t, "the TTL that LoadRecord set has passed", func() bool {
		fields, err := b.LoadRecord(t.Context(), "expire", time.Millisecond)
		return err == nil && len(fields) == 0
	})
}

// listBlobs returns the concatenation of the one-letter keys that exist in group.
func listBlobs(t *testing.T, s store.Store, group, keys string) (found string) {
	for _, key := range strings.Split(keys, "") {
		_, exists, err := s.GetBlob(t.Context(), group, key)
		assertNoError(t, err)
		if exists {
			found += key
		}
	}
	return found
}

func testBlobQuota(t *testing.T, a, b store.Store) {
	put := func(group, key string, size int) {
		assertNoError(t,
			a.PutBlob(t.Context(), group, key, strings.Repeat("x", size), store.Quota{Bytes: 100, Count: 3}))
	}
	put("other", "o", 10)
	put("own", "a", 40)
	put("own", "b", 40)
	listBlobs(t, b, "own", "a") // b becomes the least recently used
	for _, step := range []struct {
		key      string
		size     int
		expected string
	}{{"c", 40, "ac"}, {"d", 1, "acd"}, {"e", 1, "cde"}, {"f", 500, "f"}} {
		put("own", step.key, step.size)
		if got := listBlobs(t, b, "own", "abcdefo"); got != step.expected {
			t.Errorf("after %s: got %q, expected %q", step.key, got, step.expected)
		}
	}
	if value, _, _ := b.GetBlob(t.Context(), "other", "o"); value != "xxxxxxxxxx" {
		t.Errorf("the other group's blob is %q", value)
	}
}

func testBlobDeletion(t *testing.T, a, b store.Store) {
	for _, key := range []string{"a", "ab", "b"} {
		assertNoError(t, a.PutBlob(t.Context(), "delete", key, "x", store.Quota{Bytes: 100, Count: 10}))
	}
	assertNoError(t, b.DeleteBlobs(t.Context(), "delete", "a"))
	_, exists, _ := a.GetBlob(t.Context(), "delete", "ab")
	if got := listBlobs(t, a, "delete", "ab"); got != "b" || exists {
		t.Errorf("got %q, and ab exists: %v", got, exists)
	}
}

func testConcurrentAdmission(t *testing.T, a, b store.Store) {
	var admitted atomic.Int64
	var calls sync.WaitGroup
	for i := range 300 {
		calls.Go(func() {
			key, wait, err := []store.Store{a, b}[i%2].Admit(t.Context(), map[string]int{"concurrent": 100})
			if err != nil || wait > time.Minute || (key == "") != (wait == 0) {
				t.Errorf("got %q, %v, %v", key, wait, err)
			} else if key == "" {
				admitted.Add(1)
			}
		})
	}
	calls.Wait()
	if admitted.Load() != 100 {
		t.Errorf("%d calls were admitted, expected 100", admitted.Load())
	}
}

func testRejectionIsNotCounted(t *testing.T, a, b store.Store) {
	bothCounts, wideCounts := map[string]int{"narrow": 1, "wide": 2}, map[string]int{"wide": 2}
	var exceeded []string
	for i, limits := range []map[string]int{bothCounts, bothCounts, wideCounts, wideCounts} {
		key, _, err := []store.Store{a, b}[i%2].Admit(t.Context(), limits)
		assertNoError(t, err)
		exceeded = append(exceeded, key)
	}
	if got := strings.Join(exceeded, ","); got != ",narrow,,wide" {
		t.Errorf("got %q", got)
	}
}

func testPublish(t *testing.T, a, b store.Store) {
	received := make(chan string, 10)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.Subscribe(ctx, []string{"one", "two"}, func(message string) { received <- message })
	for i, channel := range []string{"one", "three", "two"} {
		delivered, err := a.Publish(t.Context(), channel, fmt.Sprint(i))
		if err != nil || delivered != (channel != "three") {
			t.Errorf("%s: got %v, %v", channel, delivered, err)
		}
	}
	if got := <-received + <-received; got != "02" {
		t.Errorf("received %q", got)
	}
}

func TestMemoryEvictsFromLargestGroupWhenFull(t *testing.T) {
	memory, quota := store.NewMemory(), store.Quota{Bytes: 1 << 30, Count: 1000}
	largeValue := strings.Repeat("x", 10_000_000)
	assertNoError(t, memory.PutBlob(t.Context(), "small", "a", largeValue, quota))
	for i := range 30 {
		assertNoError(t, memory.PutBlob(t.Context(), "large", string(rune('A'+i)), largeValue, quota))
	}
	if got := listBlobs(t, memory, "small", "a") + listBlobs(t, memory, "large", "AZ"); got != "aZ" {
		t.Errorf("got %q", got)
	}
}
