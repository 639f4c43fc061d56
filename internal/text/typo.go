package text

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// IsLikelyTypo reports whether input is probably a misspelling or an abbreviation of name.
func IsLikelyTypo(input, name string) bool {
	removeSeparators := strings.NewReplacer("_", "", "-", "", " ", "").Replace
	input, name = removeSeparators(strings.ToLower(input)), removeSeparators(strings.ToLower(name))
	const maxLength = 200
	if len(input) > maxLength || len(name) > maxLength {
		return false
	}
	return len(input) >= 3 && strings.Contains(name, input) ||
		levenshtein.ComputeDistance(input, name) <= min(2, (len(name)+1)/2, len(name)-1)
}
