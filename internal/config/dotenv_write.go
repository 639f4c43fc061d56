package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// StoreSecrets appends values, by variable name, to the user's .env, and restricts that file to its owner.
// A later assignment overrides an earlier one.
func StoreSecrets(ctx context.Context, values map[string]string) error {
	path := UserDotenv()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	unlock, err := atomicfile.Lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	content, err := text.ReadFile(path)
	if err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(content) > 0 && content[len(content)-1] != '\n' {
		content = append(content, '\n')
	}
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "${", `\${`)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		content = fmt.Appendf(content, "%s=\"%s\"\n", name, escaper.Replace(values[name]))
	}
	return atomicfile.WriteFile(path, content)
}
