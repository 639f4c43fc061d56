package history_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/llm"
)

func sampleEvents() []agent.Event {
	result := agent.Event{
		Type: agent.EventResult, Server: "s", Tool: "t",
		Result: json.RawMessage(`{"n":9007199254740993,"x":1.10}`), Definition: json.RawMessage(`{"name":"t"}`),
	}
	prompt := agent.Event{Type: agent.EventPrompt, Message: &llm.Message{Role: llm.RoleUser, Text: "你好\n<b>"}}
	return []agent.Event{prompt, result, result}
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func saveConversation(t testing.TB, store history.Store, header history.Header) []byte {
	t.Helper()
	w, err := store.Create(header)
	requireNoError(t, err)
	for _, event := range append(sampleEvents(), agent.Event{Type: agent.EventText, Text: "a delta"}) {
		requireNoError(t, w.Write(event))
	}
	requireNoError(t, w.Close())
	data, err := os.ReadFile(store.Path(header.ID))
	requireNoError(t, err)
	return data
}

func TestLoadReturnsWrittenEvents(t *testing.T) {
	store := history.NewStore(t.TempDir())
	data := saveConversation(t, store, history.Header{ID: "a"})
	saved, err := history.Load(store.Path("a"))
	requireNoError(t, err)
	if !reflect.DeepEqual(saved.Events, sampleEvents()) || bytes.Count(data, []byte("definition")) != 1 {
		t.Errorf("got %+v from\n%s", saved.Events, data)
	}
	if info, _ := os.Stat(store.Path("a")); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestOpenTruncatedFileKeepsCompleteLines(t *testing.T) {
	store := history.NewStore(t.TempDir())
	data := saveConversation(t, store, history.Header{ID: "a"})
	for offset := bytes.IndexByte(data, '\n'); offset < len(data); offset++ {
		requireNoError(t, os.WriteFile(store.Path("a"), data[:offset], 0o600))
		w, _, err := store.Open("a")
		requireNoError(t, err)
		requireNoError(t, errors.Join(w.Write(agent.Event{Type: agent.EventDone}), w.Close()))
		saved, err := history.Load(store.Path("a"))
		requireNoError(t, err)
		if expected := bytes.Count(data[:offset+1], []byte("\n")); len(saved.Events) != expected || saved.Truncated {
			t.Fatalf("truncated at %d: %d events, expected %d", offset, len(saved.Events), expected)
		}
	}
}

func TestOpenAcceptsBOMAndCRLFAndUTF16(t *testing.T) {
	store := history.NewStore(t.TempDir())
	originalContent := string(saveConversation(t, store, history.Header{ID: "a", Title: "标题"}))
	encodeUTF16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(originalContent)
		requireNoError(t, err)
		return encoded
	}
	for name, content := range map[string]string{
		"BOM":         "\ufeff" + originalContent,
		"CRLF":        strings.ReplaceAll(originalContent, "\n", "\r\n"),
		"blank lines": "\n" + strings.ReplaceAll(originalContent, "\n", " \n\n"),
		"UTF-16LE":    encodeUTF16(unicode.LittleEndian),
		"UTF-16BE":    encodeUTF16(unicode.BigEndian),
	} {
		requireNoError(t, os.WriteFile(store.Path("a"), []byte(content), 0o600))
		if entries, _ := store.List(); entries[0].Title != "标题" {
			t.Errorf("%s: listed as %+v", name, entries[0])
		}
		w, _, err := store.Open("a")
		requireNoError(t, err)
		requireNoError(t, errors.Join(w.Write(sampleEvents()[0]), w.Close()))
		saved, err := history.Load(store.Path("a"))
		if err != nil || !reflect.DeepEqual(saved.Events, append(sampleEvents(), sampleEvents()[0])) {
			t.Errorf("%s: %+v, %v", name, saved, err)
		}
	}
}

func TestOpenRejectsInvalidFileWithoutModifyingIt(t *testing.T) {
	store := history.NewStore(t.TempDir())
	originalContent := string(saveConversation(t, store, history.Header{ID: "a"}))
	for content, expected := range map[string]string{
		strings.Replace(originalContent, `"version":1`, `"version":2`, 1):  "newer Patchbay",
		strings.Replace(originalContent, `{"type":"prompt"`, `{"type"`, 1): "a.jsonl:2:",
		strings.Replace(originalContent, "你好", "\xc4\xe3\xba\xc3", 1):      "a.jsonl:2: not UTF-8",
		originalContent + originalContent:                                  "a.jsonl:5:",
		`{"mcpServers":{}}`:                                                "not a saved conversation",
	} {
		requireNoError(t, os.WriteFile(store.Path("a"), []byte(content), 0o600))
		_, _, err := store.Open("a")
		testutil.AssertContains(t, fmt.Sprint(err), expected)
		if data, _ := os.ReadFile(store.Path("a")); string(data) != content {
			t.Errorf("%s: the file was changed", expected)
		}
	}
}

func TestOpenAndDeleteFailWhileWriterIsOpen(t *testing.T) {
	store := history.NewStore(t.TempDir())
	w, err := store.Create(history.Header{ID: "a"})
	requireNoError(t, err)
	if _, _, err := store.Open("a"); !errors.Is(err, history.ErrInUse) {
		t.Errorf("open: %v", err)
	}
	if err := store.Delete("a"); !errors.Is(err, history.ErrInUse) {
		t.Errorf("delete: %v", err)
	}
	requireNoError(t, errors.Join(w.Close(), store.Delete("a")))
	if remaining, _ := os.ReadDir(store.Dir); len(remaining) > 0 {
		t.Errorf("remaining files: %v", remaining)
	}
}

func TestFindMatchesPrefixAndLatestStaysInDirectory(t *testing.T) {
	store := history.NewStore(t.TempDir())
	headers := []history.Header{{ID: "abc", Dir: "/one"}, {ID: "abd", Dir: "/one"}, {ID: "xyz", Dir: "/two"}}
	for i, header := range headers {
		saveConversation(t, store, header)
		requireNoError(t, os.Chtimes(store.Path(header.ID), time.Time{}, time.Unix(int64(1000+i), 0)))
	}
	for dir, expected := range map[string]string{"/one": "abd", "/three": ""} {
		if got, err := store.FindLatest(dir); got != expected {
			t.Errorf("latest in %s: %q, %v", dir, got, err)
		}
	}
	for prefix, expected := range map[string]string{
		"x": "xyz", "abc": "abc", "ab": "", "": "", "q": "", "../conversations/abc": "",
	} {
		if got, err := store.Find(prefix); got != expected || (expected == "") != errors.Is(err, history.ErrNotFound) {
			t.Errorf("find %q: %q, %v", prefix, got, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(saveConversation(f, history.NewStore(f.TempDir()), history.Header{ID: "a"}))
	path := filepath.Join(f.TempDir(), "fuzz.jsonl")
	f.Fuzz(func(t *testing.T, data []byte) {
		requireNoError(t, os.WriteFile(path, data, 0o600))
		if saved, err := history.Load(path); err == nil {
			agent.Restore(saved.Events)
			if saved.Version != 1 {
				t.Errorf("version %d was accepted", saved.Version)
			}
		}
	})
}
