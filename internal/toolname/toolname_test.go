package toolname_test

import (
	"slices"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

func TestSplitChoosesLongestServer(t *testing.T) {
	servers := []string{"a__b", "a"}
	for qualified, expected := range map[string][2]string{
		toolname.Join("a", "x"):       {"a", "x"},
		toolname.Join("a", "c__x"):    {"a", "c__x"},
		toolname.Join("a__b", "x"):    {"a__b", "x"},
		toolname.Join("ab", "x"):      {},
		toolname.JoinDotted("a", "x"): {},
	} {
		server, name, ok := toolname.Split(qualified, servers)
		if [2]string{server, name} != expected || ok != (expected[0] != "") {
			t.Errorf("Split(%q) = %q, %q, %v; expected %q", qualified, server, name, ok, expected)
		}
	}
}

func TestCutServerAcceptsBothSeparators(t *testing.T) {
	for qualified, expected := range map[string]string{"a.x": "x", "a__x": "x", "ab.x": "ab.x", "__x": "__x"} {
		name, found := toolname.CutServer(qualified, "a")
		if name != expected || found != (expected == "x") {
			t.Errorf("CutServer(%q) = %q, %v; expected %q", qualified, name, found, expected)
		}
	}
}

func TestSplitsYieldsEveryPair(t *testing.T) {
	var pairs []string
	for server, name := range toolname.Splits("a.b___c") {
		pairs = append(pairs, server+" "+name)
	}
	expected := []string{"a b___c", "a.b _c", "a.b_ c"}
	if !slices.Equal(pairs, expected) {
		t.Errorf("got %q, expected %q", pairs, expected)
	}
}
