package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// listEncodings returns the forms in which secret appears in text: literally, in a URL, in base64, in the hex
// of a SQL blob, and in the JSON strings of common encoders.
func listEncodings(secret string) []string {
	unquote := func(quoted []byte) string { return string(quoted[1 : len(quoted)-1]) }
	inJSON := unquote(rawjson.Quote(secret))
	withHTMLEscapes, _ := json.Marshal(secret) // a string cannot fail
	forms := []string{
		secret, url.QueryEscape(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
		inJSON, unquote(withHTMLEscapes), escapeNonASCII(inJSON), strings.ReplaceAll(inJSON, "/", `\/`),
		base64.RawStdEncoding.EncodeToString([]byte(secret)), hex.EncodeToString([]byte(secret)),
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

func escapeNonASCII(s string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit < utf8.RuneSelf {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// findAnchors returns texts of which one occurs in any JSON encoding of form. Encoders leave ASCII letters and digits
// as they are, and may escape any other character.
func findAnchors(form string) [][]byte {
	longestMatch := ""
	isEscapable := func(r rune) bool { return r >= utf8.RuneSelf || !isToken(byte(r)) }
	for run := range strings.FieldsFuncSeq(form, isEscapable) {
		if len(run) > len(longestMatch) {
			longestMatch = run
		}
	}
	if longestMatch == "" {
		return [][]byte{[]byte(form), []byte(`\`)}
	}
	return [][]byte{[]byte(longestMatch)}
}
