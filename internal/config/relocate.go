package config

import (
	"bytes"
	"path/filepath"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

// isEquivalent reports whether s and other are equal apart from their names and source files.
func (s Server) isEquivalent(other Server) bool {
	s, other = s.Unexpanded(), other.Unexpanded()
	return bytes.Equal(encodeEntry(clients.Client{}, s), encodeEntry(clients.Client{}, other))
}

// relocate returns s rewritten so that it has the same meaning in a file whose origin is target.
func (s Server) relocate(target origin) Server {
	s = s.Unexpanded()
	if !target.isUserLevel && target.baseDir == s.baseDir {
		return s
	}
	s.mapStrings(func(text string) string {
		return referencePattern().ReplaceAllStringFunc(text, func(match string) string {
			name := strings.TrimSuffix(match[2:], "}")
			if file, ok := strings.CutPrefix(name, "file:"); ok {
				return "${file:" + resolvePath(s.baseDir, file) + "}"
			}
			if value, ok := s.lookupPredefined(name); ok && !s.isUserLevel &&
				(strings.HasPrefix(name, "workspace") || name == "CLAUDE_PROJECT_DIR") {
				return EscapeReferences(value)
			}
			return match
		})
	})
	makeAbsolute := func(path string) string {
		if strings.HasPrefix(path, "${") || strings.HasPrefix(path, "~") || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(EscapeReferences(s.baseDir), path)
	}
	if s.EnvFile != "" {
		s.EnvFile = makeAbsolute(s.EnvFile)
	}
	if s.Dir != "" || s.URL == "" && (!s.isUserLevel || s.ReferencesFileIn(s.baseDir) && !s.startsInWorkingDir()) {
		s.Dir = makeAbsolute(s.Dir)
	}
	return s
}

// ReferencesFileIn reports whether the command or an argument is a path relative to dir.
func (s Server) ReferencesFileIn(dir string) bool {
	for i, word := range append([]string{s.Command}, s.Args...) {
		_, path := splitPathPrefix(word)
		if (i > 0 || strings.ContainsAny(path, `/\`)) &&
			(isRelativePathIn(dir, path) || isFile(filepath.Join(dir, path)+".py")) {
			return true
		}
	}
	return false
}

// splitPathPrefix splits word into a "--flag=" or "sqlite:" prefix and the potential path after it.
func splitPathPrefix(word string) (prefix, path string) {
	path = strings.TrimPrefix(word[strings.Index(word, "=")+1:], "sqlite:")
	return word[:len(word)-len(path)], path
}

func isRelativePathIn(dir, path string) bool {
	if path == "" || filepath.IsAbs(path) {
		return false
	}
	matches, _ := filepath.Glob(filepath.Join(dir, path))
	return len(matches) > 0 || isFile(filepath.Join(dir, path)) || startsWithDotSegment(path)
}

func startsWithDotSegment(path string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	return first == "." || first == ".."
}
