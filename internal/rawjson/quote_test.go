package rawjson

import (
	"bytes"
	"testing"
)

func TestQuoteMatchesMarshal(t *testing.T) {
	for c := range 256 {
		char := string([]byte{byte(c)})
		for _, s := range []string{"", char, char + "世界 and some more" + char + char} {
			if got, expected := Quote(s), Marshal(s); !bytes.Equal(got, expected) {
				t.Errorf("%q: got %s, expected %s", s, got, expected)
			}
		}
	}
}
