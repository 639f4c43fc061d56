package sql

import (
	"net/url"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

func FuzzParseURLPreservesEncodedPassword(f *testing.F) {
	for _, seed := range []string{"plain", "p@ss/w?r#d", "100%", "a:b=c&d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, password string) {
		address, err := parseURL("//"+url.UserPassword("me", password).String()+"@127.0.0.1:1/db?application_name=a@b",
			"", builtin.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := address.User.Password(); got != password || address.Host != "127.0.0.1:1" {
			t.Errorf("got %q at %s", got, address.Host)
		}
	})
}

func FuzzGetFirstKeywordSkipsComments(f *testing.F) {
	f.Add("select", "select")
	f.Add("* /", "-- ;")
	f.Fuzz(func(t *testing.T, block, line string) {
		if strings.Contains(block, "*/") || strings.Contains(line, "\n") {
			t.Skip()
		}
		if got := getFirstKeyword("/* " + block + " */ -- " + line + "\nDELETE FROM t"); got != "delete" {
			t.Errorf("got %q", got)
		}
	})
}
