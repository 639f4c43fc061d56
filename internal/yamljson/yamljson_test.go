package yamljson

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

const maxTestBytes = 100 << 20

const splittableYAML = `%YAML 1.1
---
# comment: with a colon
shared: &shared
  a: 1
  b: &number 2
list:
- x: 1
- *number
"quoted: key":
  # comment
  text: |
    not: a key
    # not a comment

  merged:
    <<: *shared
    a: 3
  flow: {
    a: 1
  }
  empty:
  nested:
    deeper:
      one: *number
      two: &number 4
      three: [*number, *shared]
last: *number
---
second: document
`

// assertChunkSizeHasNoEffect checks that chunked conversion yields the same JSON as one parse of a valid document.
func assertChunkSizeHasNoEffect(t rapid.TB, source string, chunkBytes int) {
	t.Helper()
	expected, err := convertYAMLInChunks([]byte(source), maxTestBytes, len(source))
	if err != nil {
		t.Fatal(err)
	}
	actual, err := convertYAMLInChunks([]byte(source), maxTestBytes, chunkBytes)
	if err != nil || string(actual) != string(expected) {
		t.Fatalf("chunks of %d bytes: got %s, %v; expected %s", chunkBytes, actual, err, expected)
	}
}

func TestConvertYAMLYieldsSameJSONForEveryChunkSize(t *testing.T) {
	shop, err := os.ReadFile("../builtin/openapi/testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{string(shop), splittableYAML, strings.ReplaceAll(splittableYAML, "\n", "\r\n")} {
		for chunkBytes := 1; chunkBytes < len(source); chunkBytes += 7 {
			assertChunkSizeHasNoEffect(t, source, chunkBytes)
		}
	}
}

func TestConvertYAMLYieldsSameJSONForAnyValidLineSequence(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat("  ", rapid.IntRange(0, 2).Draw(t, "depth")) + rapid.SampledFrom([]string{
			"a:", "b:", "c:", "d: 1", "e: |+", "f: >", "g: &x", "h: *x", "<<: *x", "- i: 1", "-", "# j: k", "",
			`l: "m`, `n: o"`, "p: {", "}", "? q", ": r", "text", "---",
		}).Draw(t, "content") + "\n"
	})
	rapid.Check(t, func(t *rapid.T) {
		// Lines that would make the document invalid are dropped.
		source := "first: &x {z: 0}\n"
		for _, next := range rapid.SliceOfN(line, 20, 60).Draw(t, "lines") {
			if _, err := Convert([]byte(source+next), maxTestBytes); err == nil {
				source += next
			}
		}
		assertChunkSizeHasNoEffect(t, source, rapid.IntRange(1, 60).Draw(t, "chunkBytes"))
	})
}

func FuzzConvertYAMLInChunks(f *testing.F) {
	f.Add(splittableYAML, uint8(40))
	f.Fuzz(func(t *testing.T, source string, chunkBytes uint8) {
		_, err := convertYAMLInChunks([]byte(source), maxTestBytes, len(source))
		if err == nil && utf8.ValidString(source) {
			assertChunkSizeHasNoEffect(t, source, int(chunkBytes))
		}
	})
}

func TestConvertYAMLReportsFileLineOfErrorInLaterChunk(t *testing.T) {
	source := "a: &x 1\nb:\n" + strings.Repeat("  c: 1\n", 50) + "  d: [*x, @]\n"
	_, err := convertYAMLInChunks([]byte(source), maxTestBytes, 30)
	if err == nil || !strings.Contains(err.Error(), "53") {
		t.Errorf("got %v, expected an error in line 53", err)
	}
}
