package policy

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEvaluateNeverAllowsAmbiguousCondition(t *testing.T) {
	for _, c := range []struct {
		conditionsJSON, arguments string
		expected                  matchResult
	}{
		{`{"channel":"#ops"}`, `{"channel":"#ops"}`, matched},
		{`{"channel":"#ops"}`, `{"ch\u0061nnel":"\u0023ops"}`, matched},
		{`{"channel":"#ops"}`, `{"channel":"#all"}`, mismatched},
		{`{"channel":"#ops"}`, `{"channel":"#OPS "}`, ambiguous},
		{`{"channel":"#ops"}`, `{}`, ambiguous},
		{`{"channel":"#ops"}`, `"broken`, ambiguous},
		{`{"channel":"#ops"}`, `{"channel":"#all","channel":"#ops"}`, ambiguous},
		{`{"channel":"#ops"}`, `{"channel":"#ops","Channel":"#all"}`, ambiguous},
		{`{"channel":"#ops"}`, `{"channel":["#ops","#all"]}`, ambiguous},
		{`{"channel":"#ops"}`, `{"channel":["#ops"]}`, matched},
		{`{"channel":["#ops","#dev"]}`, `{"channel":"#dev"}`, matched},
		{`{"path":"docs/*"}`, `{"path":"docs/a/b.md"}`, matched},
		{`{"path":"docs/*"}`, `{"path":"docs/../.env"}`, ambiguous},
		{`{"path":"/etc/*"}`, `{"path":"//etc/./passwd"}`, ambiguous},
		{`{"id":1}`, `{"id":1.0}`, matched},
		{`{"id":1}`, `{"id":"1"}`, ambiguous},
		{`{"id":1}`, `{"id":2}`, mismatched},
		{`{"id":9007199254740992}`, `{"id":9007199254740993}`, ambiguous},
		{`{"body.draft":true}`, `{"body":{"draft":true}}`, matched},
		{`{"body.draft":true}`, `{"body":{"draft":false},"body.draft":true}`, ambiguous},
		{`{"a":1,"b":2}`, `{"a":1,"b":3}`, mismatched},
	} {
		var conditions map[string]json.RawMessage
		if err := json.Unmarshal([]byte(c.conditionsJSON), &conditions); err != nil {
			t.Fatal(err)
		}
		allows := Rule{Allow: "*", When: conditions}.Evaluate("s", "t", []byte(c.arguments), nil) == Allow
		denies := Rule{Deny: "*", When: conditions}.Evaluate("s", "t", []byte(c.arguments), nil) == Deny
		if allows != (c.expected == matched) || denies != (c.expected != mismatched) {
			t.Errorf("%s on %s: allows %v, denies %v", c.conditionsJSON, c.arguments, allows, denies)
		}
	}
}

func TestNamesMatchesQualifiedAndBarePatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, server, tool string
		expected              bool
	}{
		{"files.write_*", "files", "write_file", true},
		{"files__write_file", "files", "write_file", true},
		{"*.write_file", "files", "write_file", true},
		{"write_*", "files", "write_file", true},
		{"files", "files", "write_file", true},
		{"*", "files", "fs.read", true},
		{"files.fs.read", "files", "fs.read", true},
		{"files.*", "other", "files.read", false},
		{"files.*", "files2", "read", false},
	} {
		if got := MatchTool(c.pattern, c.server, c.tool); got != c.expected {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestGlobMatchesLikeRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab*]{0,6}`).Draw(t, "pattern")
		text := rapid.StringMatching(`[ab]{0,8}`).Draw(t, "text")
		expected := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(text)
		if MatchGlob(pattern, text) != expected {
			t.Fatalf("expected %v", expected)
		}
	})
}

func TestValidateRejectsMalformedRules(t *testing.T) {
	compound := map[string]json.RawMessage{"x": []byte(`{"gt":1}`)}
	for _, rule := range []Rule{{}, {Allow: "a", Deny: "b"}, {Allow: "a", When: compound}} {
		if rule.Validate() == nil {
			t.Errorf("Validate accepted %+v", rule)
		}
	}
}
