package redact

import (
	"path/filepath"
	"strings"
	"testing"
)

// buildSecretCases returns texts with each secret between « and ». Tokens are concatenated to avoid secret scanners.
func buildSecretCases() []string {
	body := strings.Repeat("a1B2c3", 6)
	keyLine := strings.Repeat("MIIEvQ+/", 8)
	return []string{
		"login password=«hunter2» user=bob",
		"DB_PASSWORD=«p@ss&w0rd;x» next",
		"GET /a?user=bob&password=«hunter2»&page=2 HTTP/1.1",
		`{"password":"«two \"quoted\" words»","n":1}`,
		`{"log":"{\"api_key\": \"«abcdef»\"}"}`,
		`{'client_secret': '«s3cr3t»'}`,
		"password: «swordfish»",
		`password = "«a b»", userPass= «x», STRIPE_KEY=«abcd1234»`,
		"login with password «hunter2» and token «a1b2c3d4e5»",
		"the password is «Tr0ub4dor»",
		`"one\n«sk` + "-" + body + "»" + `"`,
		"next=%2F%3Ft%3D«ghs" + "_" + body + "»",
		"DB_PASS=«x9» Pwd=«y8»;Server=db",
		"mysql --password «hunter2» db",
		"curl -u bob:«hunter2» host",
		"<password>«hunter2»</password>",
		"CREATE USER a IDENTIFIED BY '«hunter2»'",
		"ALTER ROLE a PASSWORD '«hunter2»'",
		"登录失败 密码：«abc123»，用户：张三",
		"AWS_SECRET_ACCESS_KEY=«wJalr/K7MDENG+bPx»",
		"X-Api-Key: «0123456789abcdef»",
		"accessToken=«abcdefgh», user=1",
		"Authorization: Bearer «abc.def-ghi»",
		"Authorization: Basic «Ym9iOmh1bnRlcg==»",
		`"authorization":"Bearer «abc»"`,
		"sent bearer «" + body + "» twice",
		"Cookie: «a=1; session=2» then",
		"dial postgres://app:«p/s@w»@db:5432/shop failed",
		"redis://:«hunter2»@cache",
		"https://«" + body + "»@example.com/repo.git",
		"open root:«hunter2»@tcp(db:3306)/shop",
		"with «ghp" + "_" + body + "».",
		"«github_pat" + "_11A_" + body + "»",
		"(«xoxb" + "-1234-5678-" + body + "»)",
		"key «sk" + "-proj-" + body + "» refused",
		"«AKIA" + "IOSFODNN7EXAMPLE»",
		"jwt «eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0.c2ln» bad",
		"https://hooks.slack.com/services/«T000/B000/" + body + "»",
		"-----BEGIN RSA PRIVATE" + " KEY-----\n«" + keyLine + "»\r\n«QQ==»\n-----END RSA PRIVATE KEY-----\nnext",
		"-----BEGIN PRIVATE" + " KEY-----\n«12:00 app: " + keyLine +
			"»\n«12:00 app: QQ»\n«12:00 app: »-----END PRIVATE KEY-----",
		"-----BEGIN PRIVATE" + " KEY-----\n«" + keyLine + "»\nthe next entry\nand one more",
		`"-----BEGIN PRIVATE` + ` KEY-----«\n` + keyLine + `\n»-----END PRIVATE KEY-----"`,
	}
}

func TestTextRedactsSecretsAtAnyOffset(t *testing.T) {
	for _, markedText := range buildSecretCases() {
		var expected strings.Builder
		for part := range strings.SplitSeq(markedText, "»") {
			before, _, found := strings.Cut(part, "«")
			expected.WriteString(before)
			if found {
				expected.WriteString(Mark)
			}
		}
		for pad := range 9 {
			indent := strings.Repeat(" ", pad)
			got := Text(indent + strings.NewReplacer("«", "", "»", "").Replace(markedText))
			if got != indent+expected.String() {
				t.Errorf("got  %q\nexpected %q", got, indent+expected.String())
				break
			}
			if redactedTwice := Text(got); redactedTwice != got {
				t.Errorf("%q became %q", got, redactedTwice)
			}
		}
	}
}

func TestTextLeavesNonSecretsUnchanged(t *testing.T) {
	for _, text := range []string{
		"", "Failed password for root from 10.0.0.1", "invalid token: expired", "token expires 2026-01-02",
		"token 1500ms old", "password 2026-01-02", "bypass=1", "cache_key=user:12345",
		"max_tokens=4096 token_count=12345", "unexpected token: '}'", "Unexpected token '<', not valid JSON",
		"password= user=bob", `"password":null`, "(using password: YES)", "sudo: bob : PWD=/home/bob ; USER=root",
		"--- PASS: TestLogin", "task-0123456789abcdef0123 disk-usage", "npm_config_user_agent_name",
		"http://example.com:8080/@bob", "https://example.com/a?mail=bob@example.com", "ssh://git@example.com/a",
		"docker run -u 1000:1000", "Bearer token is missing", "auth=failed", "authorization: denied",
		"commit 3f786850e387550fdab836ed7e6dc881de23001b", "密码错误",
	} {
		if got := Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, markedText := range buildSecretCases() {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(markedText))
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Text(text)
		if strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("Text(%q) = %q, which has a different line count", text, got)
		}
		if redactedTwice := Text(got); redactedTwice != got {
			t.Errorf("%q became %q, then %q", text, got, redactedTwice)
		}
	})
}

func TestIsSecretFileMatchesCredentialPaths(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATCHBAY_HOME", dir)
	for file, expected := range map[string]bool{
		"/a/.env": true, ".ENV.local": true, "/a/prod.env": true, "/a/.env.gz": true, "/a/tls.key": true,
		"/a/id_ed25519": true, "/h/.ssh": true, "/h/.ssh/config": true, "/h/.aws/credentials": true,
		"/h/.docker/config.json": true, "/h/.kube/config": true, "/h/.netrc": true, "/h/.codex/auth.json": true,
		filepath.Join(dir, "state", "token"): true, filepath.Join(dir, "patchbay.json"): true,
		"/a/.env.example": false, "/a/id_rsa.pub": false, "/a/app.log": false, "/a/environment.go": false,
		"/a/keys.log": false, "/a/patchbay.json": false,
	} {
		if got := IsSecretFile(file); got != expected {
			t.Errorf("IsSecretFile(%q) = %v", file, got)
		}
	}
}
