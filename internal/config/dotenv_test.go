package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestParseDotenvReturnsValueOrLocatedError(t *testing.T) {
	for content, expected := range map[string]string{
		"A=b":                       "b",
		"\ufeff  export A = b \r\n": "b",
		"set A=b":                   "b",
		`$env:A = "b"`:              "b",
		"A: b":                      "b",
		"A=b # note # more":         "b",
		"A= # note":                 "",
		"A=b#c=d":                   "b#c=d",
		"A=pa$SWORD${X}":            "pa$SWORD${X}",
		"B=1\nA=${B}/x":             "1/x",
		"B=1\nA='${B} \\n' # note":  `${B} \n`,
		`A="say \"hi\"\n"`:          "say \"hi\"\n",
		"A=\"one\r\n two\"\r\nB=c":  "one\n two",
		`A="C:\new\tools\"`:         `C:\new\tools\`,
		`A="C:\\new"`:               `C:\new`,
		"A=中文　":                     "中文",
		"A=it's\nB=it's":            "it's",
	} {
		values, err := parseDotenv(".env", []byte(content), lookupNothing)
		if actual, set := values["A"]; err != nil || !set || actual != expected {
			t.Errorf("%q gave %q, %v; expected %q", content, actual, err, expected)
		}
	}
	for content, expected := range map[string]string{
		"\nSECRET":              ".env:2: expected NAME=value",
		"A＝SECRET":              "full-width",
		"A=“SECRET”":            "curly quotes",
		"A=\"SECRET\nB=c":       ".env:1: the value's quote is not closed",
		"A=\"SECRET\nB=\"c\"":   ".env:1: unexpected text after",
		"A=b\nB=\xd6\xd0SECRET": ".env:2: the text is not in the UTF-8",
	} {
		_, err := parseDotenv(".env", []byte(content), lookupNothing)
		testutil.AssertContains(t, fmt.Sprint(err), expected)
		testutil.AssertNotContains(t, fmt.Sprint(err), "SECRET")
	}
}

func TestParseDotenvRejectsExponentialExpansion(t *testing.T) {
	_, err := parseDotenv(".env", []byte("A=xx\n"+strings.Repeat("A=${A}${A}\n", 200)), lookupNothing)
	testutil.AssertContains(t, fmt.Sprint(err), "more than 1 MiB")
}

func FuzzDotenv(f *testing.F) {
	f.Add("A=b\nexport B=\"c\\\"\n${A}\" # d\nC='e'")
	f.Fuzz(func(t *testing.T, content string) {
		values, _ := parseDotenv(".env", []byte(content), lookupNothing)
		for name := range values {
			if !variableNamePattern().MatchString(name) {
				t.Errorf("set %q", name)
			}
		}
	})
}
