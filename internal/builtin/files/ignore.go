package files

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const maxIgnoreFileBytes = 1_000_000

// An ignoreRule is a line of a .gitignore file. See gitignore(5).
type ignoreRule struct {
	glob
	negated, directoriesOnly bool
	// An entry's path is made relative to the directory of the .gitignore file by prepending pathPrefix, or by removing
	// trimLength bytes.
	pathPrefix string
	trimLength int
}

// ignoreRules are in ascending order of precedence.
type ignoreRules []ignoreRule

func (rules ignoreRules) isIgnored(e entry) bool {
	for i := len(rules) - 1; i >= 0; i-- {
		rule, subject := &rules[i], e.name
		if rule.directoriesOnly && !e.fileType.IsDir() {
			continue
		}
		if rule.byPath {
			subject = rule.pathPrefix + e.relative[rule.trimLength:]
		}
		if rule.match(subject) {
			return !rule.negated
		}
	}
	return false
}

// enterDirectory returns the rules that apply inside dir, whose entries are sorted and whose relative path is prefix.
func (rules ignoreRules) enterDirectory(dir directory, sorted []fs.DirEntry, prefix string) ignoreRules {
	find := func(name string) (int, bool) {
		return slices.BinarySearchFunc(sorted, name, func(e fs.DirEntry, name string) int {
			return strings.Compare(e.Name(), name)
		})
	}
	if _, isRepository := find(".git"); isRepository {
		rules = nil
	}
	if i, ok := find(".gitignore"); ok && sorted[i].Type().IsRegular() {
		if file, err := dir.openFile(".gitignore"); err == nil {
			return rules.appendFile(file, "", len(prefix))
		}
	}
	return rules
}

// loadAncestorRules loads the rules of the ancestors of p, up to the top of its repository or else up to its root.
func loadAncestorRules(p resolvedPath) ignoreRules {
	rootPath := p.root.resolved
	for dir := p.resolved; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			rootPath = dir
			break
		}
	}
	var rules ignoreRules
	for dir := rootPath; dir != p.resolved; {
		rest, _ := getRelativePath(dir, p.resolved)
		name := filepath.Join(dir, ".gitignore")
		if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() {
			// The file may be outside the root, but its content is never returned.
			if file, err := os.Open(name); err == nil {
				rules = rules.appendFile(file, filepath.ToSlash(rest)+"/", 0)
			}
		}
		next, _, _ := strings.Cut(rest, separator)
		dir = filepath.Join(dir, next)
	}
	return rules
}

// appendFile returns rules followed by those in file, which it closes.
func (rules ignoreRules) appendFile(file io.ReadCloser, pathPrefix string, trimLength int) ignoreRules {
	defer file.Close()
	saved, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFileBytes)) // git also ignores read errors
	content, _ := text.Decode(saved)
	rules = slices.Clip(rules)
	for line := range strings.Lines(string(content)) {
		if rule, ok := parseIgnoreRule(strings.TrimRight(line, "\r\n")); ok {
			rule.pathPrefix, rule.trimLength = pathPrefix, trimLength
			rules = append(rules, rule)
		}
	}
	return rules
}

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	pattern := strings.TrimRight(line, " ")
	if strings.HasSuffix(pattern, `\`) && pattern != line {
		pattern += " "
	}
	pattern, rule.negated = strings.CutPrefix(pattern, "!")
	pattern, rule.directoriesOnly = strings.CutSuffix(pattern, "/")
	// Braces are literal in gitignore(5).
	pattern = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(pattern)
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*" // in git, this matches the directory's content but not the directory
	}
	rule.glob = newGlob(pattern)
	return rule, pattern != "" && !strings.HasPrefix(line, "#") && doublestar.ValidatePattern(pattern)
}
