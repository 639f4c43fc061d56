package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

// BackupFile returns the path at which Install saves the original content of path.
func BackupFile(path string) string { return path + ".patchbay.bak" }

// isGateway reports whether the entry runs `patchbay serve`.
func (s Server) isGateway() bool {
	words := strings.Fields(strings.Join(append([]string{s.Command}, s.Args...), " "))
	if !slices.Contains(words, "serve") {
		return false
	}
	self, _ := os.Executable()
	return s.Command == self || slices.ContainsFunc(words, func(word string) bool {
		return strings.TrimSuffix(word[strings.LastIndexAny(word, `/\`)+1:], ".exe") == clients.Patchbay
	})
}

// isSelfReferential reports whether s runs a gateway that would load the file containing s. isDefaultFile is true if
// `patchbay serve` reads that file without flags.
func (s Server) isSelfReferential(isDefaultFile bool) bool {
	if !s.isGateway() {
		return false
	}
	for i, arg := range s.Args {
		flag, value, hasInlineValue := strings.Cut(arg, "=")
		if !hasInlineValue && i+1 < len(s.Args) {
			value = s.Args[i+1]
		}
		if flag == "--config" && isSameFile(resolvePath(s.Dir, value), s.Source) {
			return true
		}
		isDefaultFile = isDefaultFile && flag != "--config" && flag != "--with"
	}
	otherHome := s.Env["PATCHBAY_HOME"] != "" && s.Env["PATCHBAY_HOME"] != os.Getenv("PATCHBAY_HOME")
	return isDefaultFile && !otherHome
}

// Install writes the gateway entry to the file at path in the dialect of c, and reports whether it wrote a backup.
func Install(c clients.Client, path string, gateway Server) (backedUp bool, err error) {
	err = editFile(path, func(d *document) error {
		existing := d.Server(gateway.Name)
		if existing != nil && !existing.isGateway() {
			return d.wrapError(errors.New(gateway.Name +
				" is a different server in this file; choose another name with --name"))
		}
		d.client = c
		if len(d.Servers) == 0 && len(d.groupPath) == 1 {
			d.groupPath = []string{c.ServersKey}
		}
		if err := d.putServer(gateway); err != nil {
			return err
		}
		// A repeated install preserves the first backup.
		backedUp = d.rawContent != nil &&
			(existing == nil || !existing.isEquivalent(gateway) && !isFile(BackupFile(path)))
		if backedUp {
			// A project could contain a symlink with this name, which the write would follow.
			if err := os.Remove(BackupFile(path)); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
			return atomicfile.WriteFile(BackupFile(path), d.rawContent)
		}
		return nil
	})
	return backedUp, err
}

// Uninstall removes the entry that Install added, and preserves all other changes to the file.
func Uninstall(path, name string) error {
	isEmpty := false
	err := editFile(path, func(d *document) error {
		existing := d.Server(name)
		if existing != nil && !existing.isGateway() {
			return d.wrapError(errors.New(name + " is a different server in this file, and is not removed"))
		}
		if err := d.removeServer(name); err != nil {
			return err
		}
		backup, err := openDocument(BackupFile(path))
		if !isTOML(path) && err == nil && len(existing.groupPath) > 0 {
			if backup.text.Get(existing.groupPath...) == nil && string(d.text.Get(existing.groupPath...)) == "{}" {
				d.text = d.text.Remove(existing.groupPath...)
			}
		}
		rest := strings.TrimSpace(string(d.text))
		isEmpty = !isFile(BackupFile(path)) && (rest == "" || rest == "{}")
		return nil
	})
	if info, statErr := os.Lstat(path); err == nil && isEmpty && statErr == nil && info.Mode().IsRegular() {
		return os.Remove(path)
	}
	return err
}

// RewriteSpecPaths replaces each relative path in a valid --with spec with rewrite of its absolute form.
func RewriteSpecPaths(spec string, builtins []string, rewrite func(absolutePath string) string) string {
	s, _ := ParseSpec(spec, builtins)
	dir, _ := os.Getwd()
	if s.URL != "" || !s.ReferencesFileIn(dir) {
		return spec
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		words = append(words, name+"="+s.Env[name])
	}
	for i, word := range append([]string{cmp.Or(s.Builtin, s.Command)}, s.Args...) {
		prefix, path := splitPathPrefix(word)
		// A bare word such as the "run" of `uv run` is a path only for a built-in.
		pathLike := strings.ContainsAny(path, `/\`) || i > 0 && (s.Builtin != "" || strings.Contains(path, "."))
		if pathLike && isRelativePathIn(dir, path) {
			word = prefix + rewrite(filepath.Join(dir, path))
		}
		words = append(words, word)
	}
	return cmp.Or(s.Name, s.DefaultName()) + "=" + JoinCommandLine(words...)
}
