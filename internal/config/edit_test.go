package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
	"github.com/patchbay-mcp/patchbay/internal/config/edit"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestEditsPreserveCommentsAndFormatting(t *testing.T) {
	setUpProject(t)
	writeFile(t, UserFile(), `// mine
{
	"mcpServers": {
		// first
		"a": {"command": "x"}, // beside a
		"b": {"command": "y"} // beside b
	}
}`)
	requireNoError(t, AddServer(UserFile(), Server{Name: "c", Command: "z", Args: []string{"<1>", "2"}}, false))
	requireNoError(t, RemoveServer(UserFile(), "a"))
	for range 2 {
		requireNoError(t, AddRule(policy.Rule{Allow: "c.*"}))
	}
	assertEqual(t, readTestFile(t, UserFile()), `// mine
{
	"mcpServers": {
		// first
		 // beside a
		"b": {"command": "y"}, // beside b
		"c": {
			"command": "z",
			"args": ["<1>", "2"]
		}
	},
	"rules": [
		{
			"allow": "c.*"
		}
	]
}`)
	assertEqual(t, errors.Is(AddServer(UserFile(), Server{Name: "b", Command: "z"}, false), ErrExists), true)
	assertEqual(t, errors.Is(RemoveServer(UserFile(), "a"), ErrNotFound), true)
}

func TestAddThenRemoveRestoresOriginalBytes(t *testing.T) {
	for _, c := range listDialectCases() {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.content)
		for _, content := range []string{c.content, utf16, "\ufeff" + strings.ReplaceAll(c.content, "\n", "\r\n")} {
			dir := setUpProject(t)
			path := writeFile(t, filepath.Join(dir, c.file), content)
			added := Server{Name: "新 one", Command: `C:\x`, Args: []string{`"y"`}, Env: map[string]string{"A.B": "c"}}
			requireNoError(t, AddServer(path, added, false))
			file, err := ReadFile(path, dir)
			requireNoError(t, err)
			assertEqual(t, file.Server(added.Name).isEquivalent(added), true)
			requireNoError(t, RemoveServer(path, added.Name))
			assertEqual(t, readTestFile(t, path), content)
		}
	}
}

func TestRandomEditsPreserveCommentsAndValidity(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		comments := 0
		drawTrivia := func() string {
			trivia := rapid.SampledFrom([]string{"", " ", "\n  ", "\r\n\t", " // c, }\n", "/* c, { */"}).Draw(t, "gap")
			comments += strings.Count(trivia, " c,")
			return trivia
		}
		var members []string
		presentNames := map[string]bool{}
		for i := range rapid.IntRange(0, 3).Draw(t, "members") {
			presentNames[fmt.Sprint(i)] = true
			members = append(members, fmt.Sprintf(`%s"%d": {"command": "x"}%s`, drawTrivia(), i, drawTrivia()))
		}
		if len(members) > 0 && rapid.Bool().Draw(t, "trailing comma") {
			members = append(members, "")
		}
		text := edit.JSON(drawTrivia() + `{"servers": {` + strings.Join(members, ",") + drawTrivia() + "}" +
			drawTrivia() + "}")
		for range 4 {
			name := fmt.Sprint(rapid.IntRange(0, 4).Draw(t, "name"))
			if presentNames[name] {
				text = text.Remove("servers", name)
				delete(presentNames, name)
			} else {
				text, presentNames[name] = text.Set([]byte(`{"command":"x"}`), "servers", name), true
			}
			file, err := Parse("a.json", text, "")
			if err != nil || len(file.Servers) != len(presentNames) ||
				(file.Server(name) != nil) != presentNames[name] ||
				strings.Count(string(text), " c,") != comments {
				t.Fatalf("%v in:\n%s", err, text)
			}
		}
	})
}

func TestRemoveServerRejectsUnsupportedLayout(t *testing.T) {
	dir := setUpProject(t)
	for name, content := range map[string]string{
		"broken.json": `{"mcpServers": {`,
		"list.json":   `{"mcpServers": [{"name": "a", "command": "x"}]}`,
		"inline.toml": "[mcp_servers]\na = { command = 'x' }\n",
		"string.toml": "note = '''\n[mcp_servers.a]\n'''\n[mcp_servers.a]\ncommand = 'x'\n",
	} {
		path := writeFile(t, filepath.Join(dir, name), content)
		testutil.AssertContains(t, fmt.Sprint(RemoveServer(path, "a")), name)
		assertEqual(t, readTestFile(t, path), content)
	}
}

func TestConcurrentAddServerLosesNoEntry(t *testing.T) {
	dir := setUpProject(t)
	var edits sync.WaitGroup
	for i := range 8 {
		edits.Go(func() {
			if err := AddServer(UserFile(), Server{Name: fmt.Sprint("s", i), Builtin: "demo"}, false); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	assertEqual(t, len(loadConfig(t, Options{Dir: dir}).Servers), 8)
}

func TestUninstallRevertsInstallForEveryClient(t *testing.T) {
	gateway := Server{Name: "patchbay", Command: "/opt/my tools/patchbay", Args: []string{"serve"}}
	for _, client := range clients.List() {
		setUpProject(t)
		if len(client.UserFiles()) == 0 || isYAML(client.UserFiles()[0]) {
			continue
		}
		path := client.UserFiles()[0]
		settings := "{\n  // mine\n  \"theme\": 1.10\n}\n"
		if isTOML(path) {
			settings = "# mine\ntheme = 1.10\n"
		}
		for _, before := range []string{"", settings} {
			if before != "" {
				writeFile(t, path, before)
			}
			for range 2 {
				_, err := Install(client, path, gateway)
				requireNoError(t, err)
			}
			file, err := ReadFile(path, "")
			requireNoError(t, err)
			assertEqual(t, fmt.Sprint(file.groupPath, file.Server("patchbay").isEquivalent(gateway)),
				"["+client.ServersKey+"] true")
			requireNoError(t, Uninstall(path, "patchbay"))
			if _, err := os.Stat(path); before == "" {
				assertEqual(t, errors.Is(err, os.ErrNotExist), true)
			} else {
				assertEqual(t, readTestFile(t, path), before)
				assertEqual(t, readTestFile(t, BackupFile(path)), before)
			}
		}
	}
}

func TestInstallBackupDoesNotFollowSymlink(t *testing.T) {
	dir := setUpProject(t)
	path, other := writeFile(t, filepath.Join(dir, "mcp.json"), "{}"), writeFile(t, filepath.Join(dir, "other"), "kept")
	if err := os.Symlink(other, BackupFile(path)); err != nil {
		t.Skip(err)
	}
	_, err := Install(clients.List()[0], path, Server{Name: "patchbay", Command: "patchbay", Args: []string{"serve"}})
	requireNoError(t, err)
	assertEqual(t, readTestFile(t, other)+readTestFile(t, BackupFile(path)), "kept{}")
}
