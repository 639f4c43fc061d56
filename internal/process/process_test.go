package process

import (
	"slices"
	"testing"
)

func TestBuildBatchCommandEscapesShellSyntax(t *testing.T) {
	const prefix = `cmd.exe /d /e:on /v:off /s /c `
	for _, c := range []struct {
		path     string
		args     []string
		expected string
	}{
		{`C:\node\node.exe`, []string{"a&b"}, ""},
		{`C:\Program Files\npx.CMD`, []string{"-y", "pg://h/db?a=1&b=%41", `say "hi"`, `dir x\`, ""},
			prefix + `""C:\Program Files\npx.CMD" -y "pg://h/db?a=1&b=%%cd:~,%41" "say ""hi""" "dir x\\" """`},
		{`C:\Windows\cmd.exe`, []string{"/c", "npx", "a|b"}, prefix + `"npx "a|b""`},
		{`C:\Windows\cmd.exe`, []string{"/C", "set A=1 && npx b"}, `cmd.exe /d /s /c "set A=1 && npx b"`},
	} {
		if got, _ := buildBatchCommand(c.path, c.args); got != c.expected {
			t.Errorf("%s %q:\n got %s\nexpected %s", c.path, c.args, got, c.expected)
		}
	}
}

func TestBuildEnvironmentOmitsAPIKeys(t *testing.T) {
	t.Setenv("DEEPSEEK_API_KEY", "made-up")
	t.Setenv("https_proxy", "http://127.0.0.1:1")
	env := buildEnvironment(map[string]string{"OWN": "1"})
	if slices.Contains(env, "DEEPSEEK_API_KEY=made-up") ||
		!slices.Contains(env, "https_proxy=http://127.0.0.1:1") || !slices.Contains(env, "OWN=1") {
		t.Errorf("got %q", env)
	}
}
