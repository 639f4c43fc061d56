package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func FuzzAgainstEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` {"a" : [1, -0.5e+3, true, null], "b":{"c":"d\n\u00e9"}} `, `{"a":1,"a":2}`, `{"\u0061":1}`,
		`{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1e}`, `{"a":"\x"}`, `{"a":"\u12g4"}`, "{\"a\":\"\t\"}",
		"{\"\xff\":\"\xa2\xdc\x9f\"}", `{"a":1,}`, `[1,]`, `{"a"}`,
		`"0123456789abcdef\"0123456789abcdef"`, `{"a":tru}`, `{} {}`, ``, `[[[]]]`, `{"":""}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		err := Check(data)
		if errors.Is(err, ErrDepth) {
			return
		}
		if (err == nil) != json.Valid(data) {
			t.Fatalf("Check(%q) = %v, and encoding/json disagrees", data, err)
		}
		var expected map[string]json.RawMessage
		members, err := Parse(data, nil)
		if isObject := json.Unmarshal(data, &expected) == nil && expected != nil; isObject != (err == nil) {
			t.Fatalf("Parse(%q) = %v", data, err)
		}
		for key, value := range expected {
			got := members.Get(key)
			if !strings.ContainsRune(key, '\ufffd') && utf8.Valid(data) && !bytes.Equal(got, value) {
				t.Fatalf("%q of %q is %q, expected %q", key, data, got, value)
			}
		}
		if err == nil && !bytes.Equal(compactJSON(t, members.JSON()), compactJSON(t, data)) {
			t.Fatalf("%q was round-tripped to %q", data, members.JSON())
		}
	})
}

func compactJSON(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	if err := json.Compact(&out, data); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestQuoteRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := rapid.String().Draw(t, "text")
		var got string
		if err := json.Unmarshal(Quote(expected), &got); err != nil || got != expected ||
			String(Quote(expected)) != expected {
			t.Fatalf("%q was round-tripped to %q: %v", expected, got, err)
		}
	})
}

func TestSetPreservesOtherMembers(t *testing.T) {
	got := Members([]byte(`{"z":9007199254740993,"n\u0061me":"old","gone":1,"a":1.0}`)).
		Set("name", []byte(`"new"`)).Set("gone", nil).Set("added", []byte("[]")).JSON()
	if expected := `{"z":9007199254740993,"n\u0061me":"new","a":1.0,"added":[]}`; string(got) != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}

func TestCheckRejectsNestingBeyondMaxDepth(t *testing.T) {
	buildNestedArray := func(depth int) []byte {
		return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))
	}
	atLimit, beyondLimit := Check(buildNestedArray(MaxDepth)), Check(buildNestedArray(MaxDepth+1))
	if atLimit != nil || !errors.Is(beyondLimit, ErrDepth) {
		t.Errorf("got %v at the limit and %v beyond it", atLimit, beyondLimit)
	}
}

func TestRepeatedFindsEscapedAndCaseFoldedDuplicates(t *testing.T) {
	manyMembers := `"k1":0,"k2":0,"k3":0,"k4":0,"k5":0,"k6":0,"k7":0,"k8":0,`
	cases := map[string]bool{`"a":1,"b":2`: false, `"a":1,"\u0061":2`: true, `"sql":1,"ſQL":2`: true}
	for members, expected := range cases {
		for _, object := range []string{"{" + members + "}", "{" + manyMembers + members + "}"} {
			if _, got := Members([]byte(object)).FindDuplicateKey(); got != expected {
				t.Errorf("%s: repeated is %v", object, got)
			}
		}
	}
}
