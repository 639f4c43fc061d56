package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"
)

func TestStringReplacesEveryEncodingWithNamedPlaceholder(t *testing.T) {
	var r Redactor
	r.AddNamed("API_KEY", `a/b&c"密码 9`)
	r.AddNamed("LATER_NAME", `a/b&c"密码 9`)
	for _, form := range []string{
		`a/b&c"密码 9`, `a/b&c\"密码 9`, `a/b\u0026c\"密码 9`, `a\/b&c\"密码 9`, `a/b&c\"\u5bc6\u7801 9`,
		"a%2Fb%26c%22%E5%AF%86%E7%A0%81+9", "YS9iJmMi5a+G56CBIDk",
	} {
		const expected = "x [redacted:API_KEY] y"
		if actual := r.String("x " + form + " y"); actual != expected || r.String(actual) != expected {
			t.Errorf("%s became %s", form, actual)
		}
		encoded, _ := json.Marshal("x " + form + " y")
		if actual := string(r.JSON(encoded)); actual != `"`+expected+`"` {
			t.Errorf("%s became %s", encoded, actual)
		}
	}
}

func TestStringReplacesOrdinaryWordOnlyAsCredential(t *testing.T) {
	var r Redactor
	r.AddNamed("DB_LOGIN", "postgres")
	for _, markedText := range []string{
		"image: postgres:16", "POSTGRES_USER: postgres", "the password for postgres is long", "password: postgres2",
		"token=postgres://db", "postgres://postgres:«»@db/postgres", "POSTGRES_PASSWORD: «»\n", `"password": "«»"`,
		`{\"apiKey\":\"«»\"}`, "psql --password «» postgres", "PASSWORD '«»'", "export DB_LOGIN='«»'", "密码：«»",
	} {
		expected := strings.ReplaceAll(markedText, "«»", "[redacted:DB_LOGIN]")
		if actual := r.String(strings.ReplaceAll(markedText, "«»", "postgres")); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestJSONRedactsKeyedWordsAndTextBlobs(t *testing.T) {
	var r Redactor
	r.AddNamed("PIN", "123456")
	r.AddNamed("TOKEN", "t0ken-value")
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	for data, expected := range map[string]string{
		`{"password":"123456"}`:                      `{"password":"[redacted:PIN]"}`,
		`{"id":"123456","token":123456}`:             `{"id":"123456","token":123456}`,
		`{"blob":"` + encode("A=t0ken-value") + `"}`: `{"blob":"` + encode("A=[redacted:TOKEN]") + `"}`,
	} {
		if actual := string(r.JSON([]byte(data))); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

func TestFindPlaceholderMatchesOnlyNamedPlaceholders(t *testing.T) {
	for data, expected := range map[string]string{
		`{"edits":[{"newText":"a \u005bredacted:crm.X-Key] b"}]}`: "[redacted:crm.X-Key]",
		`{"body":"[REDACTED], [redacted] or [redacted: a name]"}`: "",
	} {
		if actual := FindPlaceholder([]byte(data)); actual != expected {
			t.Errorf("%s: got %q", data, actual)
		}
	}
}

func TestJSONRedactsTruncatedAndHexTokens(t *testing.T) {
	const token = "tok_Ab3dEf6hIj9lMn2pQr5tUv8xYz1bCd4f"
	var r Redactor
	r.AddNamed("T", token)
	r.AddNamed("DEPLOY_KEY", "my-project-deploy-key-2030")
	for text, expected := range map[string]string{
		"a=" + token[:20]: "a=[redacted:T]",
		token[3:] + " b":  "[redacted:T] b",
		"1:…" + token[9:] + token[:30] + "… rest": "1:…[redacted:T][redacted:T]… rest",
		hex.EncodeToString([]byte(token)):         "[redacted:T]",
		token[:20] + "AnotherToken":               token[:20] + "AnotherToken",
		"my-project-deploy":                       "my-project-deploy",
	} {
		if actual := string(r.JSON([]byte(`"` + text + `"`))); actual != `"`+expected+`"` {
			t.Errorf("%s became %s, expected %s", text, actual, expected)
		}
	}
}
