package metacache

import (
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

type toolCount int

// newCache returns a cache for path, and a counter of its file writes.
func newCache(path, fingerprint string) (*Cache[toolCount], *atomic.Int32) {
	writeCount := new(atomic.Int32)
	return New(Options[toolCount]{
		Locate:     func() (string, string) { return path, fingerprint },
		ParseTools: func(definitions [][]byte) *toolCount { return new(toolCount(len(definitions))) },
		Spawn: func(task func()) bool {
			writeCount.Add(1)
			go task()
			return true
		},
	}), writeCount
}

func newMetadata() Metadata[toolCount] {
	return Metadata[toolCount]{
		Era: EraModern, Capabilities: []byte(`{"tools":{}}`), Instructions: "Use add.", ListTimedOut: true,
		Tools: new(toolCount(1)), Definitions: [][]byte{[]byte(`{"name":"add","max":9007199254740993}`)},
	}
}

func TestGetReadsReleasedFormatOnlyIfVersionAndFingerprintMatch(t *testing.T) {
	const fields = `"era":"modern","lagged":true,"capabilities":{"tools":{}},"instructions":"Use add.",` +
		`"tools":[{"name":"add","max":9007199254740993}]}`
	for content, expected := range map[string]Metadata[toolCount]{
		`{"version":1,"stamp":"a",` + fields: newMetadata(),
		`{"version":1,"stamp":"b",` + fields: {},
		`{"version":2,"stamp":"a",` + fields: {},
		`{"version":1,"stamp":"a","era":`:    {},
	} {
		path := filepath.Join(t.TempDir(), "server.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		cache, _ := newCache(path, "a")
		if actual := cache.Get(); !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: got %+v, expected %+v", content, actual, expected)
		}
	}
}

func TestUpdateWritesOnlyChangedStoredFields(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, writeCount := newCache(filepath.Join(t.TempDir(), "server.json"), "a")
		cache.Update(func(m *Metadata[toolCount]) { *m = newMetadata() })
		cache.Update(func(m *Metadata[toolCount]) { m.IsLive, m.LegacyRejected = true, true })
		cache.SetStale(true)
		synctest.Wait()
		if writeCount.Load() != 1 || !cache.Get().IsStale {
			t.Errorf("got %d writes and %+v", writeCount.Load(), cache.Get())
		}
		cache.Reset()
		if actual := cache.Get(); !reflect.DeepEqual(actual, newMetadata()) {
			t.Errorf("got %+v after Reset, expected only the stored fields", actual)
		}
	})
}

func TestConcurrentUpdatesStoreLastValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "server.json")
		cache, _ := newCache(path, "a")
		for i := range 8 {
			go cache.Update(func(m *Metadata[toolCount]) { m.Era = Era(strconv.Itoa(i)) })
		}
		synctest.Wait()
		reopened, _ := newCache(path, "a")
		if actual, expected := reopened.Get().Era, cache.Get().Era; actual != expected {
			t.Errorf("the file has era %q, expected %q", actual, expected)
		}
	})
}

func TestUpdateWithoutPathWritesNoFile(t *testing.T) {
	cache, writeCount := newCache("", "")
	cache.Update(func(m *Metadata[toolCount]) { m.Era = EraLegacyOnly })
	if writeCount.Load() != 0 || cache.Get().Era != EraLegacyOnly {
		t.Errorf("got %d writes and %+v", writeCount.Load(), cache.Get())
	}
}
