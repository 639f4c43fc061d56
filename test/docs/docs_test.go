//go:build unix

// Package docs checks the manual against the binary.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func forEachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	top, _ := filepath.Glob(testutil.RepoPath("*.md"))
	pages, _ := filepath.Glob(testutil.RepoPath("docs", "*.md"))
	for _, path := range append(top, pages...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			check(t, path, string(text))
		})
	}
}

func findCodeBlocks(text, language string) (found []string) {
	fence := regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```")
	for _, match := range fence.FindAllStringSubmatch(text, -1) {
		found = append(found, strings.ReplaceAll(match[1], "\\\n", ""))
	}
	return found
}

// Each command in a console block must print the output that the block shows, where … matches any text.
func TestConsoleBlocksMatchActualOutput(t *testing.T) {
	forEachPage(t, func(t *testing.T, _, text string) {
		user := testutil.NewUser(t)
		if err := os.CopyFS(filepath.Join(user.Dir, "examples"), os.DirFS(testutil.RepoPath("examples"))); err != nil {
			t.Fatal(err)
		}
		for _, block := range findCodeBlocks(text, "console") {
			for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
				command, expected, _ := strings.Cut(step, "\n")
				wildcards := strings.NewReplacer(`\n…\n`, `(\n.*)?\n`, "…", ".*")
				pattern := wildcards.Replace(regexp.QuoteMeta(strings.TrimSpace(expected)))
				got := user.RunCommand(user.NewProcess("sh", "-c", "exec 2>&1; "+command)).Stdout
				if !regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(strings.TrimSpace(got)) {
					t.Errorf("$ %s\ngot:\n%s\nexpected:\n%s", command, got, expected)
				}
			}
		}
	})
}

// An sh block needs keys or services, so its commands and flags are only parsed.
func TestShellBlocksUseValidCommandsAndFlags(t *testing.T) {
	invocation := regexp.MustCompile(`(?m)(?:^|\| |=\S+ |bin/)patchbay ((?:"[^"]*"|'[^']*'|[^\n|#>"'])+)`)
	forEachPage(t, func(t *testing.T, _, text string) {
		user := testutil.NewUser(t)
		for _, block := range findCodeBlocks(text, "sh") {
			for _, match := range invocation.FindAllStringSubmatch(block, -1) {
				words, err := config.SplitCommandLine(match[1])
				if err != nil {
					t.Fatalf("%s: %v", match[0], err)
				}
				if r := user.Run(slices.Insert(words, min(1, len(words)), "--help")...); r.Status != 0 {
					t.Errorf("%s: %s", match[0], r.Stderr)
				}
			}
		}
	})
}

func TestRelativeLinksResolve(t *testing.T) {
	forEachPage(t, func(t *testing.T, path, text string) {
		for _, match := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", match[0], err)
				continue
			}
			content, _ := os.ReadFile(target)
			if match[2] != "" && !slices.Contains(listAnchors(string(content)), match[2]) {
				t.Errorf("%s: no such heading", match[0])
			}
		}
	})
}

func listAnchors(text string) (all []string) {
	punctuation := regexp.MustCompile(`[^\pL\d _-]`)
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryCommandHelpHasExample(t *testing.T) {
	user := testutil.NewUser(t)
	completions := user.RunOK("__complete", "")
	for _, match := range regexp.MustCompile(`(?m)^([a-z]+)\t`).FindAllStringSubmatch(completions, -1) {
		if name := match[1]; name != "help" && name != "completion" {
			testutil.AssertContains(t, user.RunOK(name, "--help"), "Examples:", "patchbay "+name)
		}
	}
}
