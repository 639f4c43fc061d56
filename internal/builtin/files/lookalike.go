package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// foldName maps names that are displayed identically to one string. macOS stores accents decomposed, and puts a
// narrow no-break space in the names of screenshots; users and models type neither.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, norm.NFC.String(name))
}

// mayHaveLookalike reports whether another string could have the same foldName as name.
func mayHaveLookalike(name string) bool {
	folded := foldName(name)
	return folded != name || strings.Contains(folded, " ") || !norm.NFD.IsNormalString(folded)
}

// correctLookalikes returns the absolute path of p in which each missing element is replaced by the existing entry
// that is displayed identically, if there is one.
func correctLookalikes(p resolvedPath) (string, error) {
	corrected, isInside := p.root.resolved, true // no directory outside the root is listed
	for name := range strings.SplitSeq(p.relative, separator) {
		_, err := os.Lstat(filepath.Join(corrected, name))
		if isInside && errors.Is(err, fs.ErrNotExist) && mayHaveLookalike(name) {
			switch matches := findLookalikes(corrected, name); len(matches) {
			case 0:
			case 1:
				name = matches[0]
			default:
				return "", fmt.Errorf("%s does not exist, and several names look the same: %+q", p.requested, matches)
			}
		}
		corrected = filepath.Join(corrected, name)
		if target, err := filepath.EvalSymlinks(corrected); err == nil {
			_, isInside = getRelativePath(p.root.resolved, target)
		}
	}
	return corrected, nil
}

func findLookalikes(dir, name string) (matches []string) {
	entries, _ := os.ReadDir(dir) // the caller reports a missing or unreadable directory
	folded := foldName(name)
	for _, candidate := range entries {
		if foldName(candidate.Name()) == folded {
			matches = append(matches, candidate.Name())
		}
	}
	return matches
}
