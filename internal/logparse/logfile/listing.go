package logfile

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// A Listing is a snapshot of the existing files, in which each rotated file precedes its successor.
type Listing struct {
	Files    []*File
	skipped  []skippedFile
	dirs     []*os.Root
	seen     map[string]bool
	stdinErr error // why standard input is incomplete
}

type skippedFile struct {
	file   *File
	reason string
	target string // the target of a symlink that escapes its root
}

const escapingSymlinkReason = "it is a symlink to a file outside the given paths; to read it, also pass the " +
	"target's directory " +
	"to the logs server (for /var/log/containers, that is /var/log/pods)"

// Close closes the root directories of the files.
func (l *Listing) Close() {
	for _, dir := range l.dirs {
		_ = dir.Close()
	}
}

// Warnings returns one warning for each skipped file.
func (l *Listing) Warnings() []string {
	var warnings []string
	if l.stdinErr != nil {
		warnings = append(warnings, StdinName+": not read to its end: "+l.stdinErr.Error())
	}
	for _, s := range l.skipped {
		warnings = append(warnings, s.file.Name+": not read: "+s.reason)
	}
	return warnings
}

func (l *Listing) addRoot(r root, options *Options) error {
	base, err := filepath.EvalSymlinks(r.dir)
	if err != nil {
		return err
	}
	info, err := os.Stat(base)
	if err != nil {
		return err
	}
	fileName := ""
	if !info.IsDir() {
		base, fileName = filepath.Dir(base), filepath.Base(base)
	}
	dir, err := os.OpenRoot(base)
	if err != nil {
		return err
	}
	l.dirs = append(l.dirs, dir)
	if fileName != "" {
		l.addFile(&File{r.displayName, dir, fileName, r.dir, options, nil}, base, info.Mode())
		return nil
	}
	return l.walk(r, base, func(name string) *File {
		relativePath := filepath.FromSlash(name)
		return &File{path.Join(r.displayName, name), dir, relativePath, filepath.Join(r.dir, relativePath), options,
			nil}
	})
}

func (l *Listing) walk(r root, base string, newFile func(name string) *File) error {
	var links []*File
	err := fs.WalkDir(os.DirFS(base), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			l.skipped = append(l.skipped, skippedFile{file: newFile(name), reason: unwrapPathError(err).Error()})
		case d.IsDir():
			tooDeep := r.pattern != "" && !strings.Contains(r.pattern, "**") &&
				strings.Count(name, "/") >= strings.Count(r.pattern, "/")
			if name != "." && (tooDeep || d.Name() == ".git" || d.Name() == "node_modules") {
				return fs.SkipDir
			}
		case r.pattern != "" && !doublestar.MatchUnvalidated(r.pattern, name):
		case d.Type()&fs.ModeSymlink != 0:
			links = append(links, newFile(name))
		default:
			l.addFile(newFile(name), base, d.Type())
		}
		return nil
	})
	for _, link := range links { // symlinks come last, so that a file is listed under its real name if possible
		l.addSymlink(link, base)
	}
	return err
}

func (l *Listing) addSymlink(link *File, base string) {
	target, err := filepath.EvalSymlinks(link.absolute)
	if err == nil {
		link.relativePath, err = filepath.Rel(base, target)
	}
	if err != nil {
		l.skipped = append(l.skipped, skippedFile{file: link, reason: "it is a broken symlink"})
	} else if !filepath.IsLocal(link.relativePath) {
		l.skipped = append(l.skipped, skippedFile{link, escapingSymlinkReason, target})
	} else if info, err := link.Stat(); err == nil && !info.IsDir() {
		l.addFile(link, base, info.Mode())
	}
}

func (l *Listing) addFile(f *File, base string, mode fs.FileMode) {
	target := filepath.Join(base, f.relativePath)
	if l.seen[target] || redact.IsSecretFile(target) || f.absolute != target && redact.IsSecretFile(f.absolute) {
		return
	}
	l.seen[target] = true
	if mode.IsRegular() {
		l.Files = append(l.Files, f)
	} else {
		l.skipped = append(l.skipped, skippedFile{file: f, reason: "it is not a regular file"})
	}
}

// filter removes the files that selector does not match. It never adds one, so selector cannot escape the roots.
func (l *Listing) filter(selector string) {
	selector = filepath.ToSlash(filepath.Clean(selector))
	switch selector {
	case ".":
		return
	case "-":
		selector = StdinName
	}
	matches := func(name string) bool {
		matched, _ := doublestar.Match(selector, name)
		return matched || name == selector || strings.HasPrefix(name, strings.TrimSuffix(selector, "/")+"/")
	}
	selects := func(f *File) bool { return matches(f.Name) || matches(filepath.ToSlash(f.absolute)) }
	if !slices.ContainsFunc(l.Files, selects) {
		selects = func(f *File) bool { // match a path suffix, such as "app.log" for "logs/app.log"
			for tail, hasMore := f.Name, true; hasMore; _, tail, hasMore = strings.Cut(tail, "/") {
				if matches(tail) {
					return true
				}
			}
			return false
		}
	}
	l.Files = slices.DeleteFunc(l.Files, func(f *File) bool { return !selects(f) })
	l.skipped = slices.DeleteFunc(l.skipped, func(s skippedFile) bool { return !selects(s.file) })
}

// TruncateWarnings returns the first ten warnings and the count of the rest.
func TruncateWarnings(warnings []string) []string {
	const maxWarnings = 10
	if len(warnings) <= maxWarnings {
		return warnings
	}
	return append(warnings[:maxWarnings:maxWarnings],
		fmt.Sprintf("and %d more warnings; narrow path to see them", len(warnings)-maxWarnings))
}
