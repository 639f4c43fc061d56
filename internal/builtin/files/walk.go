package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// maxDepth keeps the number of open directories far below the file descriptor limit.
const maxDepth = 200

// walkArgs are common to the tools that walk a tree.
type walkArgs struct {
	Path            string   `json:"path"`
	ExcludePatterns []string `json:"excludePatterns,omitempty" jsonschema:"globs for files and directories to exclude"`
	IncludeIgnored  bool     `json:"includeIgnored,omitempty" jsonschema:"include what .gitignore ignores"`
}

// An entry is a file or directory that a walker visits.
type entry struct {
	parent   directory // open until the visit returns
	name     string
	relative string // relative to the walk's base directory, with slashes
	fileType fs.FileMode
	depth    int // 1 for a child of the base directory
}

// A walker visits a tree in pre-order, sorted by name. It does not follow symlinks.
type walker struct {
	visit          func(entry) error // returning fs.SkipDir skips a directory's entries
	exclude        globs
	includeIgnored bool
	includeGit     bool

	ignoredCount, unreadableCount int
	firstIgnored                  string
}

func newWalker(args walkArgs) (*walker, error) {
	exclude, err := compileGlobs(args.ExcludePatterns...)
	return &walker{exclude: exclude, includeIgnored: args.IncludeIgnored}, err
}

// walkTree walks the tree at p until it ends or visit returns errPageFull.
func (w *walker) walkTree(ctx context.Context, p resolvedPath) error {
	baseDirectory, err := openDirectory(p)
	if err != nil {
		return wrapPathError(p.requested, err)
	}
	defer baseDirectory.close()
	var rules ignoreRules
	if !w.includeIgnored {
		rules = loadAncestorRules(p)
	}
	if err := w.walkDirectory(ctx, baseDirectory, "", 1, rules); !errors.Is(err, errPageFull) {
		return err
	}
	return nil
}

func (w *walker) walkDirectory(ctx context.Context, dir directory, prefix string, depth int, rules ignoreRules) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := readSortedEntries(dir)
	if err != nil {
		w.unreadableCount++
	}
	if !w.includeIgnored {
		rules = rules.enterDirectory(dir, entries, prefix)
	}
	for _, found := range entries {
		relativePath := prefix + found.Name()
		e := entry{dir, relativePath[len(prefix):], relativePath, found.Type(), depth}
		if w.shouldSkip(e, rules) {
			continue
		}
		err := w.visit(e)
		if err == nil && e.fileType.IsDir() {
			err = w.descend(ctx, e, rules)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

func (w *walker) shouldSkip(e entry, rules ignoreRules) bool {
	if w.exclude.match(e) {
		return true
	}
	if e.name == ".git" && !w.includeGit || rules.isIgnored(e) {
		w.ignoredCount++
		if w.firstIgnored == "" || w.firstIgnored == ".git" {
			w.firstIgnored = e.relative
		}
		return true
	}
	return false
}

func (w *walker) descend(ctx context.Context, e entry, rules ignoreRules) error {
	if e.depth == maxDepth {
		return fmt.Errorf("%s is at the maximum depth of %d directories; exclude it with excludePatterns",
			e.relative, maxDepth)
	}
	sub, err := e.parent.openSubdirectory(e.name)
	if err != nil {
		w.unreadableCount++
		return nil //nolint:nilerr // the note counts it
	}
	defer sub.close()
	return w.walkDirectory(ctx, sub, e.relative+"/", e.depth+1, rules)
}

func readSortedEntries(dir directory) ([]fs.DirEntry, error) {
	entries, err := dir.readEntries()
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func (w *walker) formatNotes() []string {
	notes := []string{formatSkipNote(w.unreadableCount, "could not be read")}
	if w.ignoredCount > 0 && w.includeIgnored {
		notes = append(notes, "Skipped .git.")
	} else if w.ignoredCount > 0 {
		notes = append(notes, fmt.Sprintf(
			"Skipped %d that .gitignore or git ignores, such as %s; includeIgnored=true includes them.",
			w.ignoredCount, quoteIfNeeded(w.firstIgnored)))
	}
	return notes
}

func formatSkipNote(count int, reason string) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("Skipped %d that %s.", count, reason)
}
