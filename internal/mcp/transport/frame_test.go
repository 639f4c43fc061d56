package transport

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"a"}}`,
		"{\n\"result\": {\r\n\"a\": [1.0]},\"id\":\"x\",\"jsonrpc\":\"2.0\"}",
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700}}`,
		`{"jsonrpc":"2.0","m\u0065thod":"tools\/call","id":1}`, `{"jsonrpc":"2.0","method":"a","method":"b"}`,
		`{"jsonrpc":"2.0","method":"a","Method":"b"}`, `{"jsonrpc":"2.0","id":{},"method":"a"}`,
		`{"jsonrpc":"2.0","id":1,"result":null}`, `[{"jsonrpc":"2.0","method":"n"}]`,
		`log {"jsonrpc":"2.0","method":"n"}{"jsonrpc":"2.0","id":1,"result":{}} {{{`,
	} {
		f.Add([]byte(seed))
	}
	type envelope struct {
		Method                    string
		ID, Params, Result, Error json.RawMessage
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		messages, _ := extractMessages(data)
		for _, message := range messages {
			if !json.Valid(message) || !bytes.Contains(data, message) {
				t.Fatalf("extracted %q from %q", message, data)
			}
		}
		frame, err := Decode(data)
		if err != nil {
			return
		}
		line := frame.JSON()
		var members map[string]json.RawMessage
		var got envelope
		err = errors.Join(json.Unmarshal(data, &members), json.Unmarshal(line, &got))
		if err != nil || bytes.ContainsAny(line, "\r\n") {
			t.Fatalf("%q became %q: %v", data, line, err)
		}
		var method string
		_ = json.Unmarshal(members["method"], &method)
		if got.Method != method || frame.ID != nil && !bytes.Equal(got.ID, members["id"]) {
			t.Fatalf("%q became %q", data, line)
		}
		for key, value := range map[string][]byte{"params": got.Params, "result": got.Result, "error": got.Error} {
			if value != nil &&
				string(value) != strings.NewReplacer("\n", " ", "\r", " ").Replace(string(members[key])) {
				t.Fatalf("the %s of %q became %q", key, data, value)
			}
		}
	})
}

func TestExtractMessagesSeparatesMessagesFromOtherOutput(t *testing.T) {
	const response, b = `{"jsonrpc":"2.0","id":1,"result":{}}`, `{"jsonrpc":"2.0","method":"notifications/message"}`
	const echo = `got {"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	for line, expected := range map[string][]string{
		"\ufeff" + response:                {response, "\ufeff"},
		"Loading... " + response + " done": {response, "Loading...  done"},
		response + b:                       {response, b, ""},
		"[" + response + "," + b + "]":     {response, b, ""},
		`{oops} {"level":"x"}` + response:  {response, `{oops} {"level":"x"}`},
		`{"sent":` + response + `}`:        {`{"sent":` + response + `}`},
		echo:                               {echo},
		strings.Repeat(`{"a":`, 1e5):       {strings.Repeat(`{"a":`, 1e5)},
	} {
		messages, remainder := extractMessages([]byte(line))
		var got []string
		for _, part := range append(messages, remainder) {
			got = append(got, string(part))
		}
		if !slices.Equal(got, expected) {
			t.Errorf("%.80q: got %.200q", line, got)
		}
	}
}

func TestLineReaderContinuesAfterOversizedLine(t *testing.T) {
	oversized := bytes.NewReader(make([]byte, MaxMessage+1<<20))
	lines := NewLineReader(io.MultiReader(strings.NewReader("one\r\n"), oversized, strings.NewReader("\ntwo")), 64<<10)
	for _, expected := range []struct {
		line string
		err  error
	}{{"one", nil}, {"", ErrTooLarge}, {"two", nil}, {"", io.EOF}} {
		if line, err := lines.Next(); string(line) != expected.line || !errors.Is(err, expected.err) {
			t.Fatalf("got %.20q, %v; expected %v", line, err, expected)
		}
	}
}

func TestEventStreamParsesFieldsAcrossReads(t *testing.T) {
	var s eventStream
	var got []string
	const body = ": hi\r\n\r\nid: 7\nretry: 30\ndata:\n\nevent: e\ndata: a\ndata:b\n\ndata: last"
	err := s.read(iotest.OneByteReader(strings.NewReader(body)),
		func(name string, data []byte) { got = append(got, name+"="+string(data)) })
	if err != nil || !slices.Equal(got, []string{"e=a\nb", "=last"}) || s.lastID != "7" ||
		s.retry.Milliseconds() != 30 {
		t.Errorf("got %q, %+v, %v", got, s, err)
	}
}

func TestEncodeHeaderRoundTripsUnsafeValues(t *testing.T) {
	for _, value := range []string{"plain", "世界", " padded ", "a\r\nX-Evil: 1", "=?base64?literal?="} {
		encoded := protocol.EncodeHeader(value)
		if !protocol.HeaderEquals([]string{encoded}, value) || (encoded == value) != (value == "plain") {
			t.Errorf("%q was encoded as %q", value, encoded)
		}
	}
}
