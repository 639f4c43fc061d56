package group

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSkipPlainWordsPassesOnlyConstantWords(t *testing.T) {
	plainWords := []string{"x", "timed", "connection", "unavailability", "facet"}
	other := []string{"", "a", "deadbeef", "facadefacadefacade", "true", "false", "localhost", "user", "Cart", "a1",
		"é", "x,"}
	rapid.Check(t, func(t *rapid.T) {
		prefix := "the " + strings.Join(append(rapid.SliceOf(rapid.SampledFrom(plainWords)).Draw(t, "words"), ""), " ")
		text := prefix + rapid.SampledFrom(other).Draw(t, "stop") + " and some more text"
		if got := skipPlainWords([]byte(text), len("the ")); got != len(prefix) {
			t.Fatalf("%q: got %d, expected %d", text, got, len(prefix))
		}
	})
}
