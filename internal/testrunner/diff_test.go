package testrunner

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestDiffReportsOnlySemanticDifferences(t *testing.T) {
	ignore := Ignore{
		Fields: []string{"time", "user.id", "rows[].at", "*_ms"},
		Text:   []*regexp.Regexp{regexp.MustCompile(`\d\d:\d\d`)},
	}
	for _, c := range []struct{ expected, actual, differences string }{
		{`{"a":1,"b":"世"}`, `{ "b":"\u4e16", "a":1.0 }`, ""},
		{`{"n":9007199254740992}`, `{"n":9007199254740993}`, "n: 9007199254740992 > 9007199254740993"},
		{`{"n":0.1}`, `{"n":0.10000000000000000001}`, "n: 0.1 > 0.10000000000000000001"},
		{`{"n":1}`, `{"n":"1"}`, `n: 1 > "1"`},
		{`{"a":null,"b":[1]}`, `{"b":[1,2],"c":{}}`, "a: null > ; b.1:  > 2; c:  > {}"},
		{`{"x":{"time":1,"took_ms":2},"user":{"id":1},"id":1}`, `{"x":{"took_ms":3},"user":{"id":2},"id":2}`,
			"id: 1 > 2"},
		{`{"rows":[{"at":1}],"uptime":1}`, `{"rows":[{"at":2}],"uptime":2}`, "uptime: 1 > 2"},
		{`{"text":"{\"time\":1,\"v\":1}"}`, `{"text":"{\"time\":2,\"v\":2}"}`, "text.v: 1 > 2"},
		{`{"text":"at 10:15"}`, `{"text":"at 11:20"}`, ""},
		{`{"text":"a\nb\nc"}`, `{"text":"a\nnew\nb\nc"}`, `text, line 2:  > "new"`},
		{`{"text":"a"}`, `{"text":"a\n"}`, `text, line 2:  > ""`},
	} {
		var got []string
		for _, d := range ignore.diff(nil, []byte(c.expected), []byte(c.actual)) {
			got = append(got, fmt.Sprintf("%s: %s > %s", d.Location(), d.Expected, d.Actual))
		}
		if strings.Join(got, "; ") != c.differences {
			t.Errorf("%s against %s: got %q, expected %q", c.expected, c.actual, got, c.differences)
		}
	}
}
